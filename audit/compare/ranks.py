"""How often one method outscores another, and whether that is more than the luck of the seeds."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import erfc, fsum, sqrt

import numpy as np
from numpy.typing import NDArray

from audit.compare.estimates import (
    RESAMPLES,
    Estimate,
    enough_seeds,
    percentiles,
    random_numbers,
    resamples,
    rounded,
    row_sums,
)
from audit.exams.statistics import wilson

_EXACT_WORK = 12_000_000  # enough for 40 seeds against 40, or 5 against 450

Pairs = Sequence[tuple[Sequence[float], Sequence[float]]]
"""For each environment, the scores of the first method and of the second."""


def improvement(pairs: Pairs, seed: int) -> Estimate:
    """The probability that a run of the first outscores a run of the second. Ties count half.

    A bootstrap is too sure of samples that hardly overlap, so the interval also holds Wilson's for
    the fewer runs, whose variance no distribution exceeds.
    """
    places = [_places(*pair) for pair in pairs]
    shares = (
        sum(a + b) / (2 * len(x) * len(y)) for (a, b), (x, y) in zip(places, pairs, strict=True)
    )
    value, fewest = rounded(fsum(shares) / len(pairs)), [min(map(len, pair)) for pair in pairs]
    if not enough_seeds(fewest):
        return Estimate(value)
    weights = resamples(tuple(len(side) for pair in pairs for side in pair), seed)
    resampled = np.zeros(RESAMPLES)
    for (below, through), ours, theirs in zip(places, weights[::2], weights[1::2], strict=True):
        before = np.hstack([np.zeros((RESAMPLES, 1)), theirs.cumsum(axis=1)])
        resampled += row_sums(ours[:, :-1] * (before[:, below] + before[:, through])) / 2
    runs = round(len(pairs) ** 2 / fsum(1 / each for each in fewest))
    limits = *percentiles(resampled / len(pairs)), *map(rounded, wilson(value * runs, runs))
    return Estimate(value, min(limits), max(limits))


def stratified_rank_test(pairs: Pairs, seed: int) -> float:
    """The two-sided p-value of `improvement`, by dealing out each environment's runs anew."""
    observed, dealt = 0.0, np.zeros(RESAMPLES)
    for stratum, (first, second) in enumerate(pairs):
        pooled = [*sorted(first), *sorted(second)]
        ranks = np.add(*_places(pooled, pooled, ordered=False)) - len(pooled)  # doubled, centred
        deals = _deals(len(pooled), stratum, seed)
        observed += ranks[: len(first)].sum() / (len(first) * len(second))
        dealt += ranks[deals[:, : len(first)]].sum(axis=1) / (len(first) * len(second))
    return (1 + int((abs(dealt) >= abs(observed) - 1e-9).sum())) / (1 + RESAMPLES)


def rank_test(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p-value of Mann and Whitney's test: exact, ties and all, unless both are large.

    It is rounded to ten digits, which hides how one C library's `erfc` differs from another's.
    """
    few, many = sorted((first, second), key=len)
    pooled = sorted([*few, *many])

    def doubled_rank(score: float) -> int:
        return bisect_left(pooled, score) + bisect_right(pooled, score) + 1

    centre = len(few) * (len(pooled) + 1)
    distance = abs(sum(map(doubled_rank, few)) - centre)
    if distance == 0:
        return 1.0
    if (len(few) * len(pooled)) ** 2 <= _EXACT_WORK:
        ways = _ways(list(map(doubled_rank, pooled)), len(few))
        extreme = (count for total, count in enumerate(ways) if abs(total - centre) >= distance)
        p_value = fsum(extreme) / fsum(ways)
    else:
        size, ties = len(pooled), sum(n**3 - n for n in Counter(pooled).values())
        variance = len(few) * len(many) * (size**3 - size - ties) / (3 * size * (size - 1))
        p_value = erfc((distance - 1) / sqrt(2 * variance))
    return float(f"{min(p_value, 1.0):.10g}")


def _ways(ranks: Sequence[int], chosen: int) -> list[float]:
    """For each total, in how many ways `chosen` of the sorted ranks add up to it."""
    ways = np.zeros((chosen + 1, sum(ranks[-chosen:]) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    counts: list[float] = ways[chosen].tolist()
    return counts


def _places(
    scores: Sequence[float], among: Sequence[float], ordered: bool = True
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each score, how many of the others are below it, and how many are not above it."""
    ours, theirs = sorted(scores) if ordered else scores, sorted(among)
    return np.searchsorted(theirs, ours, "left"), np.searchsorted(theirs, ours, "right")


@lru_cache(64)
def _deals(runs: int, stratum: int, seed: int) -> NDArray[np.intp]:
    return np.argsort(random_numbers([seed, stratum, "deals"], 1, runs)[0], kind="stable")
