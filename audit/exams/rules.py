"""The rules of evidence, by version: what is examined, on which seeds, and how it is graded.

A run is held and recounted under the version that it began with, so a released version never
changes. Holding a sitting and recounting a stored one both go through `conduct`, so they cannot
disagree about which attempts there should be.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from audit.base.errors import EvidenceError
from audit.base.hashing import derive_seed
from audit.declare.declaration import ExamSettings
from audit.envs.spec import EnvironmentSpec
from audit.exams.controls import PLAYERS, Player
from audit.exams.grades import Grade
from audit.exams.results import POLICY, Attempt, Skill
from audit.exams.statistics import fisher, holm
from audit.exams.tasks import Task, chain_task, chain_to, skill_task

Sit = Callable[[Task], Iterable[Attempt]]
"""Gives every player's attempts at a task."""


@dataclass(frozen=True)
class Exam:
    """One sitting, as the rules lay it down."""

    run_seed: int
    kind: str
    series: str
    """With the run's seed, decides the attempts' seeds."""
    attempts: int
    """By each player at each task."""
    pass_mark: int
    players: tuple[type[Player], ...]
    max_idle: int

    def draw(self, task: Task, number: int) -> tuple[int, int]:
        """An attempt's seed and idle frames. All chains share theirs, so none gets a second try."""
        name = task.skill if task.kind == "skill" else None
        seed = derive_seed("exam", self.run_seed, self.series, name, number)
        return seed, seed % (self.max_idle + 1)


class Rules:
    """Version 1. A later one is a subclass that overrides what it changes."""

    version = 1

    def series(self, kind: str, number: int, forks: int) -> str:
        """Sittings during training repeat their seeds. Every other sitting has seeds of its own."""
        return kind if kind == "training" else f"{kind}.{forks}.{number}"

    def exam(
        self, run_seed: int, kind: str, series: str, settings: ExamSettings, spec: EnvironmentSpec
    ) -> Exam:
        """Final and further sittings have twice the attempts, and every control."""
        training = kind == "training"
        factor = 1 if training else 2
        players = tuple(
            player
            for player in PLAYERS.values()
            if player.since <= self.version and (player.in_training or not training)
        )
        attempts, pass_mark = factor * settings.attempts, factor * settings.pass_mark
        return Exam(run_seed, kind, series, attempts, pass_mark, players, spec.max_idle)

    def conduct(self, skills: Sequence[Skill], exam: Exam, sit: Sit) -> tuple[Attempt, ...]:
        """Calls `sit` for each skill whose prerequisite proved competent, then for each chain."""
        attempts: list[Attempt] = []
        open_gates: set[str | None] = {None}
        for skill in skills:
            if skill.prerequisite in open_gates:
                rows = list(sit(skill_task(skill)))
                attempts += rows
                if sum(row.counts for row in rows if row.player == POLICY) >= exam.pass_mark:
                    open_gates.add(skill.key)
        if exam.kind != "training":
            earned = [grade.skill for grade in self.grade(skills, exam, attempts) if grade.earned]
            chains = [chain_to(key, skills) for key in earned]
            # The longest first: an attempt at a chain is also one at each chain that begins it.
            for chain in sorted(chains, key=len, reverse=True):
                if sum(skill.key in earned for skill in chain) >= 2:
                    attempts += sit(chain_task(chain))
        return tuple(attempts)

    def grade(
        self, skills: Sequence[Skill], exam: Exam, attempts: Iterable[Attempt]
    ) -> list[Grade]:
        """A grade for every skill, locked ones too, and then for each chain that was examined."""
        tallies: dict[tuple[str, str], dict[str, int]] = {}
        for attempt in attempts:
            passes = tallies.setdefault((attempt.kind, attempt.skill), {})
            passes[attempt.player] = passes.get(attempt.player, 0) + attempt.counts
        to_beat = [player.name for player in exam.players if player.must_be_beaten]
        grades = []
        for kind in ("skill", "chain"):
            keys = [s.key for s in skills if kind == "skill" or (kind, s.key) in tallies]
            counts = [tallies.get((kind, key), {}) for key in keys]
            p_values = [
                max(
                    fisher(passes.get(POLICY, 0), passes.get(name, 0), exam.attempts)
                    for name in to_beat
                )
                for passes in counts
            ]
            grades += [
                Grade(kind, key, exam.attempts if passes else 0, exam.pass_mark, passes, p_value)
                for key, passes, p_value in zip(keys, counts, holm(p_values), strict=True)
            ]
        return grades


VERSIONS = {rules.version: rules for rules in (Rules(),)}


def current_version() -> int:
    """The version under which a new run begins."""
    return max(VERSIONS)


def rules_of(version: int) -> Rules:
    if version not in VERSIONS:
        message = f"it was judged by rules of version {version}"
        raise EvidenceError(message, "a newer playaudit may know them: upgrade")
    return VERSIONS[version]
