"""Metric points, gathered into curves that stay short however many there are."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

BUCKETS = 128
MAX_CURVES = 24
"""For each run. The table holds every metric; the report draws those that were logged first."""
TRAINING_RETURN = "episode_return"

_HELD_POINTS = 1 << 12
_DRAWABLE = 1e100  # so that neither a sum nor an axis overflows

Floats = NDArray[np.float64]


class Outline(NamedTuple):
    """A line, and a band around it."""

    steps: Floats
    low: Floats
    mean: Floats
    high: Floats


class Curve:
    """One metric in a fixed number of buckets, which double in width as the steps spread."""

    def __init__(self, buckets: int = BUCKETS) -> None:
        self.points = 0
        self.not_finite = 0
        self.last = float("nan")
        self._most, self._shift = buckets, 0
        self._keys = np.zeros(0, np.int64)
        self._buckets = np.zeros((5, 0))  # sums of ones, steps and values; the least, the greatest
        self._new: list[tuple[NDArray[np.int64], Floats]] = []
        self._gathered = 0

    def add(self, steps: ArrayLike, values: ArrayLike) -> None:
        self._new.append((np.asarray(steps, np.int64), np.asarray(values, np.float64)))
        self.points += len(self._new[-1][1])
        self.last = float(self._new[-1][1][-1])
        self.not_finite += int((~np.isfinite(self._new[-1][1])).sum())
        if self.points - self._gathered >= _HELD_POINTS:
            self._gather()

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest finite value; NaN if there is none."""
        self._gather()
        if self.points == self.not_finite:
            return np.nan, np.nan
        # Processors disagree on whether -0.0 is below 0.0, and adding zero drops that sign.
        return float(self._buckets[3].min()) + 0.0, float(self._buckets[4].max()) + 0.0

    def outline(self) -> Outline:
        """The mean step and the least, mean and greatest value of each bucket that has any."""
        self._gather()
        counts, steps, values = self._buckets[:3]
        low, high = self._buckets[3:].clip(-_DRAWABLE, _DRAWABLE)
        return Outline(steps / counts, low, values / counts, high)

    def _gather(self) -> None:
        if not self._new:
            return
        steps, values = map(np.concatenate, zip(*self._new, strict=True))
        self._new, self._gathered = [], self.points
        finite = np.isfinite(values)
        steps, values = steps[finite].clip(0), values[finite]
        keys = np.concatenate([self._keys, steps >> self._shift])
        while len(keys) and keys.max() - keys.min() >= self._most:
            keys, self._shift = keys >> 1, self._shift + 1
        points = [np.ones(len(steps)), steps, values.clip(-_DRAWABLE, _DRAWABLE), values, values]
        every = np.hstack([self._buckets, points])
        self._keys, places = np.unique(keys, return_inverse=True)
        least, greatest = np.full(len(self._keys), np.inf), np.full(len(self._keys), -np.inf)
        np.minimum.at(least, places, every[3])
        np.maximum.at(greatest, places, every[4])
        sums = [np.bincount(places, terms, len(self._keys)) for terms in every[:3]]
        self._buckets = np.array([*sums, least, greatest])


def over_seeds(ended: Sequence[Outline], going: Sequence[Outline] = ()) -> Outline:
    """The mean of runs, with a band of one standard deviation that stays within their range.

    A run that has ended keeps its last value, so that a failure does not lift the mean.
    """
    runs = [*ended, *going]
    first, last = min(each.steps[0] for each in runs), max(each.steps[-1] for each in runs)
    steps = np.unique(np.linspace(first, last, max(len(each.steps) for each in runs)))
    values = np.array(
        [np.interp(steps, each.steps, each.mean) for each in ended]
        + [np.interp(steps, each.steps, each.mean, right=np.nan) for each in going]
    )
    mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    low = np.maximum(mean - spread, np.nanmin(values, axis=0))
    return Outline(steps, low, mean, np.minimum(mean + spread, np.nanmax(values, axis=0)))


Points = tuple[str, ArrayLike, ArrayLike]
"""Some of a metric's: its name, steps and values."""


def gather(points: Iterable[Points], buckets: int = BUCKETS) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    for name, steps, values in points:
        if name not in curves:
            curves[name] = Curve(buckets)
        curves[name].add(steps, values)
    return curves


def outlines(curves: dict[str, Curve]) -> dict[str, Outline]:
    """Of those that have a finite value."""
    return {name: each.outline() for name, each in curves.items() if each.points > each.not_finite}


@dataclass
class Metrics:
    """What one run logged. The curves hold sealed points only."""

    points: int = 0
    sealed: int = 0
    curves: dict[str, Curve] = field(default_factory=dict)


def read_curves(
    bundle: Path, runs: Collection[str], names: Collection[str] | None = None
) -> dict[str, Metrics]:
    """What each of a bundle's runs logged: these metrics, or the first and the training return."""
    from audit.bundle.tables import read_metrics

    found = {run: Metrics() for run in runs}
    for batch in read_metrics(bundle, found):
        owners, metric_names = (batch[key].indices.to_numpy() for key in ("run", "name"))
        steps, values = batch["step"].to_numpy(), batch["value"].to_numpy()
        sealed = batch["sealed"].to_numpy(zero_copy_only=False)
        for rows in _groups(owners.astype(np.int64) << 32 | metric_names):
            run, name = batch["run"][rows[0]].as_py(), batch["name"][rows[0]].as_py()
            metrics, kept = found[run], rows[sealed[rows]]
            metrics.points += len(rows)
            metrics.sealed += len(kept)
            early = len(metrics.curves) < MAX_CURVES or name in (TRAINING_RETURN, *metrics.curves)
            if len(kept) and (early if names is None else name in names):
                metrics.curves.setdefault(name, Curve()).add(steps[kept], values[kept])
    return found


def _groups(keys: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """The rows of each key, in the order in which the keys first appear."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return sorted(filter(len, groups), key=lambda rows: int(rows[0]))
