"""The rules of a sitting, with no emulator: what is examined, on which seeds, and how it is graded.

Holding a sitting and recounting a stored one both go through `conduct`, so they cannot disagree
about which attempts there should be.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from audit.base.hashing import derive_seed
from audit.declare.declaration import ExamRules
from audit.envs.gameboy.steps import MAX_IDLE, length
from audit.exams.results import PLAYERS, Attempt, Skill
from audit.exams.statistics import ALPHA, fisher, holm, wilson

MIN_ALLOWED = 64
DEFAULT_ATTEMPTS, DEFAULT_PASS_MARK, DEFAULT_SHORTEN = 10, 8, 20_000


@dataclass(frozen=True)
class Task:
    """One skill, or the chain from power-on to its end."""

    kind: str
    skill: str
    start: str
    goals: frozenset[str]
    rote: str

    @cached_property
    def allowed(self) -> int:
        return max(MIN_ALLOWED, 2 * length(self.rote))


@dataclass(frozen=True)
class Terms:
    """The terms of one sitting."""

    run_seed: int
    kind: str
    series: str
    rules: ExamRules
    max_idle: int = MAX_IDLE

    @property
    def full(self) -> bool:
        """Final and further sittings have twice the attempts, the blind control and chains."""
        return self.kind != "training"

    @property
    def attempts(self) -> int:
        return self.rules.attempts * (2 if self.full else 1)

    @property
    def pass_mark(self) -> int:
        return self.rules.pass_mark * (2 if self.full else 1)

    @property
    def players(self) -> tuple[str, ...]:
        return PLAYERS if self.full else PLAYERS[:-1]

    def draw(self, task: Task, number: int) -> tuple[int, int]:
        """An attempt's seed and idle frames. All chains share theirs, so none gets a second try."""
        name = task.skill if task.kind == "skill" else None
        seed = derive_seed("exam", self.run_seed, self.series, name, number)
        return seed, seed % (self.max_idle + 1)


def series_of(kind: str, number: int, forks: int) -> str:
    """Sittings during training repeat their seeds. Every other sitting has seeds of its own."""
    return kind if kind == "training" else f"{kind}.{forks}.{number}"


def player_seed(attempt_seed: int, player: str) -> int:
    return derive_seed(attempt_seed, player)


@dataclass(frozen=True)
class Grade:
    """How one task went in one sitting."""

    kind: str
    skill: str
    attempts: int
    """By each player. 0 means locked: a prerequisite was not competent."""
    pass_mark: int
    passes: Mapping[str, int]
    p_value: float
    """Against chance, corrected across the run's skills, or across its chains."""

    @property
    def competent(self) -> bool:
        return self.passes.get("policy", 0) >= self.pass_mark

    @property
    def beats_chance(self) -> bool:
        return self.p_value <= ALPHA

    @property
    def earned(self) -> bool:
        """Competent and better than chance. After activity, such a skill is retained."""
        return self.competent and self.beats_chance

    @property
    def trivial(self) -> bool:
        return self.competent and not self.beats_chance

    @property
    def needs_no_sight(self) -> bool:
        best = max(self.passes.get("rote", 0), self.passes.get("blind", 0))
        return self.competent and best >= self.pass_mark

    @property
    def standing(self) -> str:
        if not self.competent:
            return "not competent" if self.attempts else "locked"
        marks = ["trivial" if self.trivial else "beats chance"]
        return ", ".join(["competent", *marks, *["needs no sight"] * self.needs_no_sight])

    def interval(self, player: str = "policy") -> tuple[float, float]:
        return wilson(self.passes.get(player, 0), self.attempts)


def skill_task(skill: Skill) -> Task:
    return Task("skill", skill.key, skill.start, frozenset(skill.milestones), skill.shortened)


def chain_to(key: str, skills: Iterable[Skill]) -> list[Skill]:
    """The skills from power-on to this one, in order."""
    by_key = {skill.key: skill for skill in skills}
    chain = [by_key[key]]
    while chain[-1].prerequisite is not None:
        chain.append(by_key[chain[-1].prerequisite])
    return chain[::-1]


def chain_task(chain: Sequence[Skill]) -> Task:
    goals = frozenset(key for skill in chain for key in skill.milestones)
    rote = " ".join(skill.shortened for skill in chain)
    return Task("chain", chain[-1].key, "", goals, rote)


def task_of(attempt: Attempt, skills: Iterable[Skill]) -> Task:
    chain = chain_to(attempt.skill, skills)
    return chain_task(chain) if attempt.kind == "chain" else skill_task(chain[-1])


def conduct(
    skills: Sequence[Skill], terms: Terms, sit: Callable[[Task], Iterable[Attempt]]
) -> tuple[Attempt, ...]:
    """Calls `sit` for each skill whose prerequisite proved competent, then for each chain."""
    attempts: list[Attempt] = []
    open_gates: set[str | None] = {None}
    for skill in skills:
        if skill.prerequisite in open_gates:
            rows = list(sit(skill_task(skill)))
            attempts += rows
            if sum(row.counts for row in rows if row.player == "policy") >= terms.pass_mark:
                open_gates.add(skill.key)
    if terms.full:
        earned = [each.skill for each in grade(skills, terms, attempts) if each.earned]
        chains = [chain_to(key, skills) for key in earned]
        # The longest first: an attempt at a chain is also one at each chain that it begins with.
        for chain in sorted(chains, key=len, reverse=True):
            if sum(skill.key in earned for skill in chain) >= 2:
                attempts += sit(chain_task(chain))
    return tuple(attempts)


def grade(skills: Sequence[Skill], terms: Terms, attempts: Iterable[Attempt]) -> list[Grade]:
    """A grade for every skill, locked ones too, and then for each chain that was examined."""
    tallies: dict[tuple[str, str], dict[str, int]] = {}
    for attempt in attempts:
        passes = tallies.setdefault((attempt.kind, attempt.skill), {})
        passes[attempt.player] = passes.get(attempt.player, 0) + attempt.counts
    grades = []
    for kind in ("skill", "chain"):
        keys = [each.key for each in skills if kind == "skill" or (kind, each.key) in tallies]
        counts = [tallies.get((kind, key), {}) for key in keys]
        p_values = [fisher(c.get("policy", 0), c.get("chance", 0), terms.attempts) for c in counts]
        grades += [
            Grade(kind, key, terms.attempts if passes else 0, terms.pass_mark, passes, p_value)
            for key, passes, p_value in zip(keys, counts, holm(p_values), strict=True)
        ]
    return grades


@dataclass
class Played:
    """What sittings add up to, in a size that does not grow with their number."""

    controls: set[Attempt] = field(default_factory=set)
    actions: int = 0
    """A cached control is counted once."""

    def add(self, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            if attempt not in self.controls:
                self.actions += length(attempt.steps)
            if attempt.player != "policy":
                self.controls.add(attempt)


def cost(sittings: Iterable[Iterable[Attempt]]) -> int:
    """The actions in these sittings' attempts."""
    played = Played()
    for attempts in sittings:
        played.add(attempts)
    return played.actions


def affordable(skills: Sequence[Skill], terms: Terms, earlier: Played, actions: int) -> bool:
    """Whether one more sitting during training keeps within the share, even at its longest."""
    cached = {attempt.skill for attempt in earlier.controls}
    spent = earlier.actions
    for task in map(skill_task, skills):
        controls = 0 if task.skill in cached else task.allowed + length(task.rote)
        spent += terms.attempts * (task.allowed + controls)
    return spent <= terms.rules.share * (spent + actions)


def looser_than_default(rules: ExamRules) -> list[str]:
    loose = []
    if rules.attempts < DEFAULT_ATTEMPTS:
        attempts = f"{rules.attempts} attempt{'s' * (rules.attempts != 1)}"
        loose.append(f"{attempts}, where the default is {DEFAULT_ATTEMPTS}")
    if rules.pass_mark * DEFAULT_ATTEMPTS < DEFAULT_PASS_MARK * rules.attempts:
        default = f"{DEFAULT_PASS_MARK} of {DEFAULT_ATTEMPTS}"
        loose.append(f"a pass mark of {rules.pass_mark} of {rules.attempts}, below {default}")
    if rules.shorten < DEFAULT_SHORTEN:
        loose.append(
            f"less shortening than {DEFAULT_SHORTEN:,} actions, which allows longer attempts"
        )
    return loose
