"""Setting methods against each other, on one game or across several."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

from audit.compare.estimates import Estimate
from audit.compare.fairness import unequal
from audit.compare.groups import Group
from audit.compare.ranks import improvement, rank_test, stratified_rank_test
from audit.exams.statistics import ALPHA, holm

ALL_PAIRS = 6
"""Up to this many methods, each meets every other. Beyond it, each meets the leader."""

BETTER, WORSE, NOT_DISTINGUISHABLE = "better", "worse", "not distinguishable"
NOT_INDEPENDENT, INCOMPLETE = "not independent", "incomplete"

Method = Sequence[Group]
"""Its group on each game, in the same order for all."""


@dataclass(frozen=True)
class Contrast:
    first: str
    second: str
    improvement: Estimate
    """The probability that a run of the first outscores one of the second."""
    p_value: float | None
    """Corrected across pairs. None if there is an obstacle."""
    obstacle: str | None
    """`INCOMPLETE`, or `NOT_INDEPENDENT` if runs share a model, or one is another's fork."""
    unequal: tuple[str, ...]
    """The terms on which they did not meet as equals."""

    @property
    def verdict(self) -> str:
        """On the first. The test must see a difference, and so must an interval."""
        if self.obstacle or self.p_value is None:
            return self.obstacle or NOT_DISTINGUISHABLE
        value, low, high = self.improvement
        if self.p_value > ALPHA or (low is not None and high is not None and low <= 0.5 <= high):
            return NOT_DISTINGUISHABLE
        return BETTER if value > 0.5 else WORSE


def contrast(
    ranked: Sequence[Method], baseline: str | None, seed: int, unfinished: Collection[str] = ()
) -> list[Contrast]:
    """The leader is chosen by its results, so its pairs are corrected as if all had been tested.

    Imported runs sat no exam, and are not tested. `unfinished` names methods that have seeds
    to come on other games.
    """
    ranked = [method for method in ranked if not method[0].imported]
    family = comb(len(ranked), 2)
    if base := next((method for method in ranked if method[0].name == baseline), None):
        pairs = [(method, base) for method in ranked if method is not base]
        family = len(pairs)
    elif len(ranked) <= ALL_PAIRS:
        pairs = list(combinations(ranked, 2))
    else:
        pairs = [(ranked[0], method) for method in ranked[1:]]
    obstacles = [_obstacle(*pair, unfinished) for pair in pairs]
    scores = [[(a.scores, b.scores) for a, b in zip(*pair, strict=True)] for pair in pairs]
    raw = [
        1.0 if obstacle else stratified_rank_test(each, seed) if each[1:] else rank_test(*each[0])
        for each, obstacle in zip(scores, obstacles, strict=True)
    ]
    corrected = holm(raw + [1.0] * (family - len(pairs)))
    return [
        Contrast(
            first[0].name,
            second[0].name,
            improvement(own, seed),
            None if obstacle else p_value,
            obstacle,
            tuple(
                dict.fromkeys(t for both in zip(first, second, strict=True) for t in unequal(both))
            ),
        )
        for (first, second), own, obstacle, p_value in zip(
            pairs, scores, obstacles, corrected, strict=False
        )
    ]


def _obstacle(first: Method, second: Method, unfinished: Collection[str]) -> str | None:
    if not all(group.complete and group.name not in unfinished for group in (*first, *second)):
        return INCOMPLETE
    for groups in zip(first, second, strict=True):
        runs = [each for group in groups for each in group.outcomes]
        models = [each.model_sha256 for each in runs if each.final and each.model_sha256]
        if len(set(models)) < len(models) or len({each.lineage for each in runs}) < len(runs):
            return NOT_INDEPENDENT
    return None
