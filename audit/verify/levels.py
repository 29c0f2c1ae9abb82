"""The levels of verification: what was asked for, and how each stands."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from audit.base.findings import Finding

LEVELS = ("intact", "signed", "replayed", "re-examined")
NOT_CHECKED, PASSED, INCONCLUSIVE, FAILED = STANDINGS = (
    "not checked",
    "passed",
    "inconclusive",
    "failed",
)
CONFIRMED, NOT_VOUCHED_FOR = "confirmed", "not vouched for"
"""With `NOT_CHECKED` and `FAILED`, how a bundle's views can stand."""


@dataclass(frozen=True)
class Options:
    replay: bool = False
    training: bool = False
    """Replay the whole of training too. Only a run has it."""
    reexamine: bool = False
    rom: Path | None = None
    key: Path | None = None
    """The public key that must have signed."""
    on_phase: Callable[[str], None] = lambda phase: None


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

    def record(self, level: str, standing: str, detail: str = "") -> None:
        """Adds one result to a level, which keeps the gravest standing that it was given."""
        known = self.levels[level]
        known.standing = max(known.standing, standing, key=STANDINGS.index)
        if detail and detail not in known.details:
            known.details.append(detail)

    def settle(self, level: str, findings: list[Finding], detail: str = "") -> bool:
        """Records a check that passes unless it has findings, and returns whether it passed."""
        self.findings += findings
        self.record(level, FAILED if findings else PASSED, "" if findings else detail)
        return not findings
