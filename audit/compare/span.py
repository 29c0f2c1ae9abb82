"""How low and how high a score can lie on one game, as far as a comparison can tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from audit.compare.estimates import Sample
from audit.compare.outcome import Game, Outcome
from audit.exams.results import POLICY
from audit.tracker.imported import IMPORTED


@dataclass(frozen=True)
class Span:
    lowest: float | None
    """Of any final sitting's policy, untrained policy or chance. None if there is no sitting."""
    highest: float
    """Of any policy, or the reward threshold if that is more."""
    ceiling: float
    """What no score exceeds."""

    def sample(self, scores: Sequence[float]) -> Sample:
        """An unseen seed may fail, or outdo the best by as much as the seeds differ."""
        least, most = min(scores), max(scores)
        best = min(max(self.highest, 2 * most - least), max(self.ceiling, most))
        return Sample(scores, least if self.lowest is None else min(self.lowest, least), best)


def span_of(game: Game, outcomes: Sequence[Outcome]) -> Span:
    if not game.by_return:
        return Span(0.0, 1.0, 1.0)
    finals = [each.final for each in outcomes if each.final and each.status != IMPORTED]
    if not finals:
        return Span(None, -inf, inf)
    players = POLICY, "untrained", "chance"
    lowest = min(each.returns[name] for each in finals for name in players if name in each.returns)
    threshold = -inf if game.threshold is None else game.threshold
    highest = max(threshold, *(each.returns[POLICY] for each in finals))
    episodes = [e.returns[POLICY] if e.best_episode is None else e.best_episode for e in finals]
    best = max(episodes)
    if episodes.count(best) > 1 and best >= threshold:  # as CartPole's 500
        return Span(lowest, highest, best)
    return Span(lowest, highest, 0.0 if max(best, threshold) < 0 else inf)  # all rewards are costs
