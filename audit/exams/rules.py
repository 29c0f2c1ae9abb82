"""The rules of evidence, by version: what is examined, on which seeds, and how it is graded.

A run is held and recounted under the version that it began with, so a released version never
changes. Holding a sitting and recounting a stored one both go through `conduct`, so they cannot
disagree about which attempts there should be.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from audit.base.errors import EvidenceError
from audit.base.hashing import derive_seed, json_sha256
from audit.declare.declaration import ExamSettings
from audit.envs.gymnasium.spec import GymnasiumSpec
from audit.envs.spec import EnvironmentSpec
from audit.exams.controls import PLAYERS, Player
from audit.exams.episodes import final_attempts, grade_episodes
from audit.exams.grades import Grade
from audit.exams.results import POLICY, Attempt, Skill
from audit.exams.statistics import fisher, holm
from audit.exams.tasks import Task, chain_task, chain_to, episode_task, skill_task

Sit = Callable[[Task], Iterable[Attempt]]
"""Gives every player's attempts at a task."""


@dataclass(frozen=True)
class ExamInputs:
    """All that the rules need to know of a run, to lay a sitting down."""

    seed: int
    settings: ExamSettings
    spec: EnvironmentSpec
    forks: int
    has_model: bool
    checkpoint_sha256: str
    """Of what the newest checkpoint holds, which is the same if training was."""
    actions: int
    episodes: int
    """Of training."""
    policy_files: Mapping[str, str]
    """The hashes of those that play in the sitting."""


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
    episodes: Task | None = None
    """The one task, where attempts are whole episodes and not tries at discovered skills."""
    by_return: bool = False

    def draw(self, task: Task, number: int) -> tuple[int, int]:
        """An attempt's seed and idle frames. All chains share theirs, so none gets a second try."""
        name = task.skill if task.kind == "skill" else None
        seed = derive_seed("exam", self.run_seed, self.series, name, number)
        if task.whole:
            seed %= 2**31  # what every environment's `reset` takes
        return seed, seed % (self.max_idle + 1)

    def tasks(self, skills: Sequence[Skill]) -> list[Task]:
        """All but the chains."""
        return [self.episodes] if self.episodes else list(map(skill_task, skills))


class Rules:
    """Version 1. A later one is a subclass that overrides what it changes."""

    version = 1
    lacks: ClassVar[tuple[str, ...]] = (
        "no untrained control, so weights that came ready-made or a formula could earn retention",
        "final seeds that training could know, and no trace of a sitting that was abandoned",
        "attempts that ended at twice the first success, and skills locked by a weak earlier one",
        "“pixels only” for code that could have read more",
    )
    """What a reader of an old verdict should know."""
    trusts_own_code = True
    """Whether an author's own code is taken to read only what it is shown."""
    needs_updates = True
    """Whether a model that changed is activity only if updates were counted too."""
    logs_final_sitting = False
    """Whether the final sitting's start and attempts are in the ledger as they happen."""

    def series(self, kind: str, number: int, run: ExamInputs) -> str:
        """Sittings during training repeat their seeds. Every other sitting has seeds of its own."""
        return kind if kind == "training" else f"{kind}.{run.forks}.{number}"

    def exam(self, kind: str, series: str, run: ExamInputs) -> Exam:
        """Final and further sittings have twice the attempts, and every control."""
        training = kind == "training"
        factor = 1 if training else 2
        players = tuple(
            player
            for player in PLAYERS.values()
            if player.since <= self.version
            and (player.in_training or not training)
            and (run.has_model or not player.needs_model)
        )
        attempts, pass_mark = factor * run.settings.attempts, factor * run.settings.pass_mark
        return Exam(run.seed, kind, series, attempts, pass_mark, players, run.spec.max_idle)

    def conduct(self, skills: Sequence[Skill], exam: Exam, sit: Sit) -> tuple[Attempt, ...]:
        """Calls `sit` for each skill that is not locked, then for each chain."""
        attempts: list[Attempt] = []
        open_gates: set[str | None] = {None}
        for skill in skills:
            if skill.prerequisite in open_gates or not self.locks(exam):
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

    def locks(self, exam: Exam) -> bool:
        """Whether a skill is examined only if its prerequisite proved competent."""
        return True

    def grade(
        self, skills: Sequence[Skill], exam: Exam, attempts: Iterable[Attempt]
    ) -> list[Grade]:
        """A grade for every skill, locked ones too, and then for each chain that was examined."""
        tallies: dict[tuple[str, str], dict[str, int]] = {}
        for attempt in attempts:
            passes = tallies.setdefault((attempt.kind, attempt.skill), {})
            passes[attempt.player] = passes.get(attempt.player, 0) + attempt.counts
        skill_passes = {skill.key: tallies.get(("skill", skill.key), {}) for skill in skills}
        chain_passes = {
            s.key: tallies["chain", s.key] for s in skills if ("chain", s.key) in tallies
        }
        return _grades("skill", skill_passes, exam) + _grades("chain", chain_passes, exam)


class Rules2(Rules):
    """Version 2 adds the untrained control, and examines Gymnasium policies by whole episodes."""

    version = 2
    lacks = ()
    trusts_own_code = needs_updates = False
    logs_final_sitting = True

    def series(self, kind: str, number: int, run: ExamInputs) -> str:
        """Seeds after training follow from the final checkpoint and its policy files.

        So training cannot know them, and no policy file can be written to fit them.
        """
        if kind == "training":
            return kind
        final = f"final.{run.checkpoint_sha256}"
        if run.policy_files:
            final += f".{json_sha256(run.policy_files)}"
        return final if kind == "final" else f"{final}.{number}"

    def exam(self, kind: str, series: str, run: ExamInputs) -> Exam:
        exam, spec, settings = super().exam(kind, series, run), run.spec, run.settings
        if not isinstance(spec, GymnasiumSpec):
            return exam
        if kind == "training":
            exam = replace(exam, players=tuple(p for p in exam.players if not p.knows_task))
        else:
            exam = replace(exam, attempts=final_attempts(settings, run.actions, run.episodes))
        pass_mark = -(-exam.attempts * settings.pass_mark // settings.attempts)
        return replace(
            exam,
            pass_mark=pass_mark if spec.success else 0,
            episodes=episode_task(spec),
            by_return=spec.success.keys() <= {"return"},
        )

    def conduct(self, skills: Sequence[Skill], exam: Exam, sit: Sit) -> tuple[Attempt, ...]:
        return tuple(sit(exam.episodes)) if exam.episodes else super().conduct(skills, exam, sit)

    def locks(self, exam: Exam) -> bool:
        return exam.kind == "training"

    def grade(
        self, skills: Sequence[Skill], exam: Exam, attempts: Iterable[Attempt]
    ) -> list[Grade]:
        if exam.episodes is None:
            return super().grade(skills, exam, attempts)
        rows = list(attempts)
        return [grade_episodes(rows, exam.pass_mark, exam.by_return)] if rows else []


def _grades(kind: str, passes: dict[str, dict[str, int]], exam: Exam) -> list[Grade]:
    """From each task's passes by each player."""
    against = {
        player.name: [
            fisher(each.get(POLICY, 0), each.get(player.name, 0), exam.attempts)
            for each in passes.values()
        ]
        for player in exam.players
        if player.must_be_beaten
    }
    against_all = holm([max(each) for each in zip(*against.values(), strict=True)])
    against_each = {name: holm(p_values) for name, p_values in against.items()}
    grades = []
    for index, (key, counts) in enumerate(passes.items()):
        sightless = [counts.get(player.name, 0) for player in exam.players if player.sightless]
        grade = Grade(
            kind=kind,
            skill=key,
            attempts=exam.attempts if counts else 0,
            pass_mark=exam.pass_mark,
            passes=counts,
            p_value=against_all[index],
            p_values={name: p_values[index] for name, p_values in against_each.items()},
            needs_no_sight=min(counts.get(POLICY, 0), max(sightless, default=0)) >= exam.pass_mark,
        )
        grades.append(grade)
    return grades


VERSIONS = {rules.version: rules for rules in (Rules(), Rules2())}


def current_version() -> int:
    """The version under which a new run begins."""
    return max(VERSIONS)


def rules_of(version: int) -> Rules:
    if version not in VERSIONS:
        message = f"it was judged by rules of version {version}"
        raise EvidenceError(message, "a newer playaudit may know them: upgrade")
    return VERSIONS[version]
