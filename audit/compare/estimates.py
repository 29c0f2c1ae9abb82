"""Estimates and their intervals, with the seed as the unit.

Verification computes these again on another machine, so nothing here depends on a library's version
or a processor: resamples come from SHAKE-128, and sums are of integers.
"""

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from hashlib import shake_128
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from audit.base.hashing import canonical
from audit.exams.statistics import wilson

RESAMPLES = 2000
TAILS = {2: 0, 5: 1, 6: 4, 7: 8, 8: 11, 9: 14, 10: 17, 12: 21, 15: 26, 20: 31, 30: 37, 50: 42}
TAILS |= {100: 46, 300: 48}
"""From this many seeds on, the resamples that an interval leaves out at each end.

A plain 95% interval leaves out 50, and is too narrow for few seeds. These are Hesterberg's expanded
percentiles: RESAMPLES × Φ(-t × √(n / (n - 1))), where t is Student's 97.5% point for n - 1.
"""

_UNIT = 10**9  # a score of 1, as an integer

Integers = NDArray[np.int64]


class Estimate(NamedTuple):
    """A value and its 95% interval. One seed gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None


def resamples(size: int, seed: int, stratum: int = 0) -> Integers:
    """Rows of indices, drawn with replacement. Strata are drawn independently."""
    stream = shake_128(canonical(["bootstrap", seed, stratum, size])).digest(4 * RESAMPLES * size)
    draws = np.frombuffer(stream, "<u4").astype(np.int64).reshape(RESAMPLES, size)
    return draws * size >> 32


def interquartile_means(samples: Sequence[Sequence[float]], seed: int) -> list[Estimate]:
    """For each sample of the same seeds, the mean without its lowest and highest quarter."""
    size = len(samples[0])
    middle = slice(size // 4, size - size // 4)
    divisor = (middle.stop - middle.start) * _UNIT
    kept = np.sort(resamples(size, seed))[:, middle]  # sorted indices into sorted scores
    return [
        _estimate(int(scores[middle].sum()), scores[kept].sum(axis=1), divisor, size)
        for scores in map(_sorted_integers, samples)
    ]


def mean(scores: Sequence[float]) -> float:
    return int(_sorted_integers(scores).sum()) / (len(scores) * _UNIT)


def improvement(first: Sequence[float], second: Sequence[float], seed: int) -> Estimate:
    """The probability that a run of the first outscores a run of the second. Ties count half."""
    ours, theirs = _sorted_integers(first), _sorted_integers(second)
    below, through = np.searchsorted(theirs, ours, "left"), np.searchsorted(theirs, ours, "right")
    # In each resample of theirs, how many lie before each place in the sorted scores.
    width = len(theirs) + 1
    cells = resamples(len(theirs), seed, 1) + 1 + width * np.arange(RESAMPLES)[:, None]
    before = np.bincount(cells.ravel(), minlength=RESAMPLES * width).reshape(-1, width).cumsum(1)
    half_wins = before[:, below] + before[:, through]
    resampled = np.take_along_axis(half_wins, resamples(len(ours), seed), 1).sum(axis=1)
    pairs, fewest = len(ours) * len(theirs), min(len(ours), len(theirs))
    found = _estimate(int((below + through).sum()), resampled, 2 * pairs, fewest)
    if found.low is None or found.low != found.high:
        return found
    # Samples that do not overlap resample to certainty. This interval holds for any distribution.
    return Estimate(found.value, *wilson(found.value * fewest, fewest))


def rate(rates: Sequence[float]) -> Estimate:
    """The mean of each seed's rate. Its attempts share a policy, so each seed is one trial."""
    value = mean(rates)
    return Estimate(value, *wilson(value * len(rates), len(rates)))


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


def _sorted_integers(scores: Sequence[float]) -> Integers:
    return np.array(sorted(round(score * _UNIT) for score in scores), np.int64)


def _estimate(total: int, resampled: Integers, divisor: int, seeds: int) -> Estimate:
    if seeds < 2:
        return Estimate(total / divisor)
    sizes = list(TAILS)
    tail, ordered = TAILS[sizes[bisect_right(sizes, seeds) - 1]], np.sort(resampled)
    return Estimate(total / divisor, int(ordered[tail]) / divisor, int(ordered[~tail]) / divisor)
