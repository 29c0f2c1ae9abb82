"""Whether two sets of scores differ by more than the luck of their seeds."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from math import erfc, fsum, sqrt

import numpy as np

_EXACT_WORK = 12_000_000  # enough for 40 seeds against 40, or 5 against 450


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
