"""Estimates and their 95% intervals, with the seed as the unit.

A plain bootstrap knows only the seeds that it was given. If a third of a method's seeds fail, five
seeds show no failure one time in eight, and the interval is then confidently wrong. So ours draws
from the seeds and from one *unseen* seed: as bad as any for the lower limit, and as good as any for
the upper. docs/design/statistics.md has the coverage that was measured.

Verification computes these again on another machine, so nothing here depends on a library's version
or a processor: resamples come from SHAKE-128, and sums are taken in order.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from hashlib import shake_128
from itertools import groupby
from math import fsum, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from audit.base.hashing import canonical

RESAMPLES = 2000
FEWEST_SEEDS = 5
"""With fewer there is no interval, unless the environments make up for it: see `enough_seeds`."""

_TAIL = RESAMPLES // 80
"""Left out at each end. With twice as many, intervals of skewed scores cover only 92 to 94%."""

Floats = NDArray[np.float64]
Statistic = Callable[[Sequence[Floats], Sequence[Floats]], Floats]
"""From each environment's scores, and rows of their weights that add up to 1, a value a row."""


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


class Sample(NamedTuple):
    """One method's scores on one environment, and how far out an unseen seed may lie."""

    scores: Sequence[float]
    worst: float = 0.0
    best: float = 1.0

    def map(self, rising: Callable[[float], float]) -> "Sample":
        return Sample([rising(x) for x in self.scores], rising(self.worst), rising(self.best))


def mean(scores: Sequence[Floats], weights: Sequence[Floats]) -> Floats:
    return row_sums(_means(scores, weights)) / len(scores)


def median(scores: Sequence[Floats], weights: Sequence[Floats]) -> Floats:
    """Of the environments' means."""
    middle: Floats = np.median(_means(scores, weights), axis=1)
    return middle


def interquartile_mean(scores: Sequence[Floats], weights: Sequence[Floats]) -> Floats:
    """Without the lowest and the highest quarter of all runs, rounded down."""
    pooled = np.concatenate(scores)
    runs, order = len(pooled) - len(scores), pooled.argsort(kind="stable")
    cut = len(scores) * (runs // 4) / runs
    below = np.hstack(weights)[:, order].cumsum(axis=1).clip(cut, len(scores) - cut)
    return row_sums(np.diff(below, prepend=cut) * pooled[order]) / (len(scores) - 2 * cut)


def optimality_gap(scores: Sequence[Floats], weights: Sequence[Floats]) -> Floats:
    """How far a run falls short of 1, on average."""
    return 1 - mean([each.clip(max=1) for each in scores], weights)


def enough_seeds(sizes: Sequence[int]) -> bool:
    """Whether an interval from so many seeds on each environment covers as often as it says."""
    return min(sizes) >= FEWEST_SEEDS or (min(sizes) >= 3 and sum(sizes) >= 3 * FEWEST_SEEDS)


def value_of(statistic: Statistic, samples: Sequence[Sample]) -> float:
    sizes = [len(each.scores) for each in samples]
    weights = [np.array([[1 / size] * size + [0]]) for size in sizes]
    return rounded(statistic([np.array([*sorted(e.scores), 0.0]) for e in samples], weights)[0])


def estimate(statistic: Statistic, samples: Sequence[Sample], seed: int) -> Estimate:
    """By a bootstrap that is stratified by environment. Each environment weighs the same.

    There is one unseen seed in all. A median rests on single environments, so it has one in each.
    """
    value, sizes = value_of(statistic, samples), tuple(len(each.scores) for each in samples)
    if not enough_seeds(sizes):
        return Estimate(value)
    among = sizes if statistic is median else (sum(sizes),) * len(sizes)
    weights, limits = resamples(sizes, seed, among), [value]
    for unseen in ([each.worst for each in samples], [each.best for each in samples]):
        scores = [np.array([*sorted(e.scores), x]) for e, x in zip(samples, unseen, strict=True)]
        limits += percentiles(statistic(scores, weights))
    low, high = min(limits), max(limits)
    return Estimate(value, low, high) if low < high else Estimate(value)


def share_above(threshold: float, samples: Sequence[Sample], seed: int) -> Estimate:
    """A point of a performance profile."""
    above = [Sample([float(score > threshold) for score in each.scores]) for each in samples]
    return estimate(mean, above, seed)


def standard_deviation(scores: Sequence[float]) -> float | None:
    centre = fsum(scores) / len(scores)
    squares = fsum((score - centre) * (score - centre) for score in scores)
    return rounded(sqrt(squares / (len(scores) - 1))) if len(scores) > 1 else None


@lru_cache(8)
def resamples(sizes: tuple[int, ...], seed: int, among: tuple[int, ...] = ()) -> list[Floats]:
    """For each stratum, rows of weights: of its seeds, and last of an unseen one.

    That is one `among` so many others, or never drawn. Each stratum draws one seed fewer than it
    has, which makes up for the variance that a bootstrap of few seeds loses.
    """
    strata = []
    for stratum, size in enumerate(sizes):
        draws = size - 1
        picks, chances = random_numbers([seed, stratum], 2, draws)
        unseen = chances * (among[stratum] + 1) < 2**32 if among else False
        drawn = np.where(unseen, size, picks * size >> 32)
        cells = drawn + (size + 1) * np.arange(RESAMPLES)[:, None]
        counts = np.bincount(cells.ravel(), minlength=RESAMPLES * (size + 1))
        strata.append(counts.reshape(RESAMPLES, size + 1) / draws)
    return strata


def random_numbers(key: object, tables: int, columns: int) -> NDArray[np.int64]:
    """Of 32 bits, in tables that have a row for each resample."""
    stream = shake_128(canonical(["bootstrap", key])).digest(4 * tables * RESAMPLES * columns)
    return np.frombuffer(stream, "<u4").astype(np.int64).reshape(tables, RESAMPLES, columns)


def percentiles(resampled: Floats) -> tuple[float, float]:
    ordered = np.sort(resampled)
    return rounded(ordered[_TAIL]), rounded(ordered[~_TAIL])


def survival_quantile(times: Sequence[tuple[int, bool]], share: Fraction) -> int | None:
    """Kaplan and Meier's estimate of when this share of runs has arrived, if it ever has.

    Each run is its time and whether it arrived then. One that did not was seen no further.
    """
    surviving, at_risk = Fraction(1), len(times)
    for time, tied in groupby(sorted(times), key=lambda run: run[0]):
        arrivals = [arrived for _, arrived in tied]
        surviving *= 1 - Fraction(sum(arrivals), at_risk)
        if surviving <= 1 - share:
            return int(time)
        at_risk -= len(arrivals)
    return None


def _means(scores: Sequence[Floats], weights: Sequence[Floats]) -> Floats:
    return np.column_stack([row_sums(w * x) for x, w in zip(scores, weights, strict=True)])


def row_sums(rows: Floats) -> Floats:
    """Unlike `sum`, which may add in any order."""
    return rows.cumsum(axis=1)[:, -1]


def rounded(value: float) -> float:
    """So that equal scores have themselves as their mean."""
    return float(f"{value:.12g}")
