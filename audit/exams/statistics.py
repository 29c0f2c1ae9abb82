"""The exams' arithmetic. It is done in integers, so that every machine gives the same p-values."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import shake_256
from math import comb, fsum, sqrt
from typing import Any

ALPHA = 0.05
RESAMPLES = 1999
_Z = 1.959963984540054  # the normal quantile of a 95% interval
_LEVELS = 2**40  # scores are rounded to this share of the largest, so that their sums are exact


def mean(values: Sequence[float]) -> float:
    return fsum(value / len(values) for value in values) if len(set(values)) != 1 else values[0]


def wilson(passes: float, attempts: int) -> tuple[float, float]:
    """The 95% Wilson interval of a pass rate."""
    if not attempts:
        return 0.0, 1.0
    centre = (passes + _Z**2 / 2) / (attempts + _Z**2)
    reach = _Z * sqrt(passes * (attempts - passes) / attempts + _Z**2 / 4) / (attempts + _Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def fisher(passes: int, chance_passes: int, attempts: int) -> float:
    """Fisher's one-sided exact p-value that a player passes more often than chance."""
    total = passes + chance_passes
    tail = (comb(attempts, k) * comb(attempts, total - k) for k in range(passes, total + 1))
    return sum(tail) / comb(2 * attempts, total)


def paired_permutation(scores: Sequence[float], others: Sequence[float]) -> float:
    """The one-sided p-value that `scores` have the higher mean, by swapping within each pair."""
    ours, theirs = _integers(scores, others)
    return _share_not_above_zero(_swaps(len(ours)) @ (ours - theirs))


def unpaired_permutation(scores: Sequence[float], others: Sequence[float]) -> float:
    """The same, by dealing all the values out to the two players anew."""
    ours, theirs = _integers(scores, others)
    deals = _deals(len(ours))
    return _share_not_above_zero(
        ours.sum() - deals[:, : len(ours)] @ ours - deals[:, len(ours) :] @ theirs
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: each result may be compared with ALPHA, whatever their number."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = corrected[index] = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return corrected


def _share_not_above_zero(leads: Any) -> float:
    """`leads` are how far the real outcome is ahead of each resample. It counts as one itself."""
    return (1 + int((leads <= 0).sum())) / (1 + RESAMPLES)


def _integers(*samples: Sequence[float]) -> Any:
    import numpy as np

    largest = max(abs(value) for sample in samples for value in sample) or 1.0
    return np.array([[round(v / largest * _LEVELS) for v in sample] for sample in samples], "i8")


@lru_cache(4)
def _swaps(pairs: int) -> Any:
    """For each resample, whether each pair is swapped."""
    return _random_numbers(pairs) % 2 == 1


@lru_cache(4)
def _deals(each: int) -> Any:
    """For each resample, whether each of both players' values goes to the first."""
    return _random_numbers(2 * each).argsort(kind="stable") < each


def _random_numbers(columns: int) -> Any:
    """From a hash, since a library may change what its generators draw."""
    import numpy as np

    data = shake_256(b"playaudit resamples").digest(4 * RESAMPLES * columns)
    return np.frombuffer(data, "<u4").reshape(RESAMPLES, columns)
