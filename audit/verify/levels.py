"""The levels of verification: what was asked for, and how each stands."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from audit.base.findings import Finding

LEVELS = ("intact", "signed", "replayed", "re-examined")
NOT_CHECKED, PASSED, PARTIAL, INCONCLUSIVE, FAILED = STANDINGS = (
    "not checked",
    "passed",
    "partial",
    "inconclusive",
    "failed",
)
"""Partial: passed for some runs, and not checked for the rest. Inconclusive: asked for in vain."""
CONFIRMED, NOT_VOUCHED_FOR = "confirmed", "not vouched for"
"""With `NOT_CHECKED` and `FAILED`, how a bundle's views can stand."""


@dataclass(frozen=True)
class Options:
    replay: bool = False
    training: bool = False
    """Replay the whole of training too. Only a run has it."""
    reexamine: bool = False
    every_level: bool = False
    """Also run the levels that are not asked for, as far as they can be run here."""
    evaluator: str = "onnxruntime"
    rom: Path | None = None
    key: Path | None = None
    """The public key that must have signed."""
    on_phase: Callable[[str], None] = lambda phase: None

    def asks_for(self, level: str) -> bool:
        return self.reexamine or (level == "replayed" and (self.replay or self.training))

    @property
    def plays(self) -> bool:
        return self.every_level or self.asks_for("replayed")


class Stored(NamedTuple):
    """Each gives the file with a SHA-256, from a run or bundle that is intact, if it is there."""

    model: Callable[[str], bytes | None]
    policy_file: Callable[[str], bytes | None]


@dataclass(frozen=True)
class Claim:
    """As it was recomputed from the record."""

    run: str
    title: str
    claim: str
    holds: bool
    checked: bool
    """Whether it was checked here. If not, it rests on the publisher's word."""
    why: str


@dataclass
class Level:
    standing: str = NOT_CHECKED
    details: list[str] = field(default_factory=list)


@dataclass
class Verification:
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Not faults, but things that a reader of the evidence should know."""
    levels: dict[str, Level] = field(default_factory=lambda: {name: Level() for name in LEVELS})
    views: Level = field(default_factory=Level)
    """A bundle's pages and charts, its routes' comments and its labels' reasons."""
    claims: list[Claim] = field(default_factory=list)

    @property
    def unanswered(self) -> list[str]:
        """The levels that were asked for and came to no answer."""
        return [name for name, level in self.levels.items() if level.standing == INCONCLUSIVE]

    def skip(self, level: str, why: str, asked: bool) -> None:
        """Records that a level cannot be run here."""
        self.record(level, INCONCLUSIVE if asked else NOT_CHECKED, why)

    def record(self, level: str, standing: str, detail: str = "") -> None:
        """Adds one result to a level, which keeps the gravest standing that it was given."""
        known = self.levels[level]
        given = {standing, known.standing} if known.details else set()
        standing = PARTIAL if given == {PASSED, NOT_CHECKED} else standing
        known.standing = max(known.standing, standing, key=STANDINGS.index)
        if detail and detail not in known.details:
            known.details.append(detail)

    def settle(self, level: str, findings: list[Finding], detail: str = "") -> bool:
        """Records a check that passes unless it has findings, and returns whether it passed."""
        self.findings += findings
        self.record(level, FAILED if findings else PASSED, "" if findings else detail)
        return not findings
