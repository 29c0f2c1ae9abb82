"""The exams' arithmetic, exact and small enough to check by eye."""

from collections.abc import Sequence
from math import comb, sqrt

ALPHA = 0.05
_Z = 1.959963984540054  # the normal quantile of a 95% interval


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


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: each result may be compared with ALPHA, whatever their number."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = corrected[index] = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return corrected
