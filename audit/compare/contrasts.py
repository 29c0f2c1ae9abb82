"""Setting the groups of one game against each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

from audit.compare.estimates import Estimate, improvement
from audit.compare.fairness import unequal
from audit.compare.groups import Group
from audit.compare.ranks import rank_test
from audit.exams.statistics import ALPHA, holm

ALL_PAIRS = 6
"""Up to this many groups, each meets every other. Beyond it, each meets the leader."""

BETTER, WORSE = "better", "worse"
NOT_DISTINGUISHABLE, NOT_INDEPENDENT = "not distinguishable", "not independent"


@dataclass(frozen=True)
class Contrast:
    first: str
    second: str
    improvement: Estimate
    """The probability that a run of the first outscores one of the second."""
    p_value: float | None
    """Corrected across pairs. None if a run of one is a fork of a run of the other."""
    unequal: tuple[str, ...]
    """The terms on which they did not meet as equals."""

    @property
    def verdict(self) -> str:
        """On the first. The test and the interval must both see a difference."""
        if self.p_value is None:
            return NOT_INDEPENDENT
        _, low, high = self.improvement
        if self.p_value > ALPHA or low is None or high is None or low <= 0.5 <= high:
            return NOT_DISTINGUISHABLE
        return BETTER if low > 0.5 else WORSE


def contrast(ranked: Sequence[Group], baseline: str | None, seed: int) -> list[Contrast]:
    """The leader is chosen by its results, so its pairs are corrected as if all had been tested."""
    family = comb(len(ranked), 2)
    if base := next((group for group in ranked if group.name == baseline), None):
        pairs = [(group, base) for group in ranked if group is not base]
        family = len(pairs)
    elif len(ranked) <= ALL_PAIRS:
        pairs = list(combinations(ranked, 2))
    else:
        pairs = [(ranked[0], group) for group in ranked[1:]]
    related = [_related(*pair) for pair in pairs]
    raw = [
        1.0 if kin else rank_test(first.scores, second.scores)
        for (first, second), kin in zip(pairs, related, strict=True)
    ]
    corrected = holm(raw + [1.0] * (family - len(pairs)))
    return [
        Contrast(
            first.name,
            second.name,
            improvement(first.scores, second.scores, seed),
            None if kin else p_value,
            unequal([first, second]),
        )
        for (first, second), kin, p_value in zip(pairs, related, corrected, strict=False)
    ]


def _related(first: Group, second: Group) -> bool:
    lineages = {each.lineage for each in first.outcomes}
    return any(each.lineage in lineages for each in second.outcomes)
