"""The rows of discoveries and exams, the same in a ledger and in a bundle. Routes are encoded."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from operator import itemgetter
from typing import Any, Self, cast

from audit.envs.routes import Place
from audit.record.entry_types import SittingEntry, SkillEntry

POLICY = "policy"
"""The player whom a sitting is about. The others are controls."""
RETURN_TOLERANCE = 1e-6
"""How far, as a share of itself, a replayed return may be from the recorded one."""

_OPTIONAL: dict[str, Any] = {"usage": {}, "policy_files": {}}


@dataclass(frozen=True)
class Skill:
    """Getting from one discovered milestone to the next, along the route that discovered it."""

    milestones: tuple[str, ...]
    """What it discovered: more than one if they fell in the same action."""
    source: str | None
    """The milestone before it on that route. None is power-on."""
    prerequisite: str | None
    """The skill that discovered the source."""
    start: str
    """The route from power-on to the source."""
    recorded: str
    """The route on from there, as it was played."""
    shortened: str
    ram_sha256: str | None
    """Work RAM at the end of `start` and `recorded`, on a Game Boy."""
    actions: int
    """The run's count of actions at the discovery."""
    replayed: int
    """Actions spent on admitting and shortening it."""

    @property
    def key(self) -> str:
        return self.milestones[0]

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        return cls(**_own(cls, row, milestones=tuple(row["milestones"])))

    def as_entry(self, place: Place) -> SkillEntry:
        return cast(SkillEntry, {"type": "skill", "place": place, **vars(self)})


@dataclass(frozen=True)
class Attempt:
    kind: str
    """`skill`, or `chain` for the way from power-on to the end of the skill."""
    skill: str
    player: str
    number: int
    seed: int
    idle: int
    allowed: int
    steps: str
    passed: bool
    replays: bool = True
    """False if the environment did not give the same result again for the same seed and actions."""
    total: float | None = None
    """The return of a whole episode, unless it is not finite. It is stored as `return`."""

    @property
    def key(self) -> tuple[str, str, str, int]:
        """Its place in its sitting."""
        return self.kind, self.skill, self.player, self.number

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        return cls(*_attempt_cells(row))

    def as_json(self) -> dict[str, Any]:
        row = dict(vars(self))
        total = row.pop("total")
        return row if total is None else row | {"return": total}

    @property
    def counts(self) -> bool:
        """A pass that nobody could check is never held in the policy's favour."""
        return self.passed and (self.replays or self.player != POLICY)


@dataclass(frozen=True)
class Sitting:
    number: int
    kind: str
    """`training`, `final` or `further`."""
    series: str
    """With the run's seed, decides the attempts' seeds."""
    actions: int
    skills: int
    """How many had been discovered."""
    model_sha256: str | None
    platform: Mapping[str, Any]
    """What the policy's arithmetic depended on."""
    attempts: tuple[Attempt, ...]
    usage: Mapping[str, float] = field(default_factory=dict)
    """What a live agent asked of models in it, and how many of its attempts ended early."""
    policy_files: Mapping[str, str] = field(default_factory=dict)
    """By player, the hash of each stored policy file that played. Blind's is the policy's."""

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Sitting":
        return read_sittings([row])[0]

    def as_entry(self) -> SittingEntry:
        entry = {"type": "sitting", **vars(self), "attempts": [a.as_json() for a in self.attempts]}
        for optional in _OPTIONAL:
            if not entry[optional]:
                del entry[optional]
        return cast(SittingEntry, entry)


def read_sittings(rows: Iterable[Mapping[str, Any]]) -> tuple[Sitting, ...]:
    """A control that was played once and listed in many sittings is held once."""
    controls: dict[tuple[Any, ...], Attempt] = {}

    def attempts(row: Mapping[str, Any]) -> Iterator[Attempt]:
        for cells in map(_attempt_cells, row["attempts"]):
            attempt = controls.get(cells) or Attempt(*cells)
            if attempt.player != POLICY and row["kind"] == "training":
                controls[cells] = attempt
            yield attempt

    return tuple(
        Sitting(**_own(Sitting, {**_OPTIONAL, **row}, attempts=tuple(attempts(row))))
        for row in rows
    )


_FIRST_CELLS = itemgetter(*(each.name for each in fields(Attempt)[:-1]))  # attempts are many


def _attempt_cells(row: Mapping[str, Any]) -> tuple[Any, ...]:
    return *_FIRST_CELLS(row), row.get("return")


def _own(kind: Any, row: Mapping[str, Any], **converted: Any) -> dict[str, Any]:
    return {each.name: row[each.name] for each in fields(kind)} | converted
