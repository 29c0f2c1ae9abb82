"""Who descends from whom. Each birth goes to the ledger as metrics, so none stays in memory."""

from collections import defaultdict
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from audit.record.folder import one_run
from audit.record.metrics import series_of


class Birth(NamedTuple):
    """A network that has lived its life."""

    number: int
    """Counted from 1."""
    parent: int
    """Its parent's number, or 0 for a founder."""
    chance: float
    """With which each of its parent's weights was changed."""
    sigma: float
    """The standard deviation of those changes."""
    milestones: int
    reward: float
    elite: bool
    """Whether it entered the archive."""

    @property
    def fitness(self) -> tuple[int, float]:
        return self.milestones, self.reward

    def as_metrics(self) -> dict[str, float]:
        return {f"birth/{name}": value for name, value in self._asdict().items()}


def read_genealogy(run: str | PathLike[str]) -> list[Birth]:
    """Every birth in a run's sealed work, oldest first.

    Args:
        run: The folder of a run of the `evolution` agent.
    """
    folder = one_run(Path(run))
    series: dict[str, list[float]] = defaultdict(list)
    for entry, sealed in folder.entries(folder.read_history(), "metrics"):
        for name, _, values in series_of(entry) if sealed else ():
            series[name] += values
    columns = (map(kind, series[f"birth/{name}"]) for name, kind in Birth.__annotations__.items())
    return list(map(Birth._make, zip(*columns, strict=True)))
