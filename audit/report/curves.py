"""Metric points, gathered into curves that stay short however many there are."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from audit.bundle.tables import read_metrics

BUCKETS = 128
MAX_CURVES = 24
"""For each run. The table holds every metric; the report draws those that were logged first."""

Floats = NDArray[np.float64]


class Curve:
    """One metric in a fixed number of buckets, which double in width as the steps grow."""

    def __init__(self) -> None:
        self.points = 0
        self.not_finite = 0
        self.last = float("nan")
        self._shift = 0
        self._sums = np.zeros((3, BUCKETS))  # of ones, steps and values
        self._low = np.full(BUCKETS, np.inf)
        self._high = np.full(BUCKETS, -np.inf)

    def add(self, steps: NDArray[np.int64], values: Floats) -> None:
        finite = np.isfinite(values)
        self.points += len(values)
        self.not_finite += int((~finite).sum())
        self.last = float(values[-1])
        steps, values = steps[finite].clip(0), values[finite]
        while int(steps.max(initial=0)) >> self._shift >= BUCKETS:
            self._widen()
        buckets = steps >> self._shift
        drawable = values.clip(-1e100, 1e100)  # so that neither a sum nor an axis overflows
        self._sums += [np.bincount(buckets, terms, BUCKETS) for terms in (None, steps, drawable)]
        np.minimum.at(self._low, buckets, values)
        np.maximum.at(self._high, buckets, values)

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest finite value; NaN if there is none."""
        if self.points == self.not_finite:
            return np.nan, np.nan
        # Processors disagree on whether -0.0 is below 0.0, and adding zero drops that sign.
        return float(self._low.min()) + 0.0, float(self._high.max()) + 0.0

    def outline(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean step and the least, mean and greatest value of each bucket that has any."""
        used = self._sums[0] > 0
        counts, steps, values = self._sums[:, used]
        low, high = (bound[used].clip(-1e100, 1e100) for bound in (self._low, self._high))
        return steps / counts, low, values / counts, high

    def _widen(self) -> None:
        self._shift += 1
        half = BUCKETS // 2
        self._sums = np.hstack([self._sums.reshape(3, half, 2).sum(2), np.zeros((3, half))])
        self._low = np.append(self._low.reshape(half, 2).min(1), np.full(half, np.inf))
        self._high = np.append(self._high.reshape(half, 2).max(1), np.full(half, -np.inf))


@dataclass
class Metrics:
    """What one run logged. The curves hold sealed points only."""

    points: int = 0
    sealed: int = 0
    curves: dict[str, Curve] = field(default_factory=dict)


def read_curves(folder: Path, runs: Collection[str]) -> dict[str, Metrics]:
    """What each of the runs logged, from the metrics table in `folder`."""
    found = {run: Metrics() for run in runs}
    for batch in read_metrics(folder, runs):
        owners, names = (batch[key].indices.to_numpy() for key in ("run", "name"))
        steps, values = batch["step"].to_numpy(), batch["value"].to_numpy()
        sealed = batch["sealed"].to_numpy(zero_copy_only=False)
        for rows in _groups(owners.astype(np.int64) << 32 | names):
            run, name = batch["run"][rows[0]].as_py(), batch["name"][rows[0]].as_py()
            metrics, kept = found[run], rows[sealed[rows]]
            metrics.points += len(rows)
            metrics.sealed += len(kept)
            if len(kept) and (name in metrics.curves or len(metrics.curves) < MAX_CURVES):
                metrics.curves.setdefault(name, Curve()).add(steps[kept], values[kept])
    return found


def _groups(keys: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """The rows of each key, in the order in which the keys first appear."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return sorted(filter(len, groups), key=lambda rows: int(rows[0]))
