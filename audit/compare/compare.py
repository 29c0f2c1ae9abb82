"""From outcomes to a comparison. It reads no file and no clock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.bundle.accounting import Account
from audit.compare import cautions
from audit.compare.aggregate import Aggregate, aggregate
from audit.compare.cautions import Caution
from audit.compare.contrasts import Contrast, contrast
from audit.compare.groups import Group, form_groups
from audit.compare.outcome import Game, Outcome
from audit.compare.references import Reference
from audit.compare.summary import Summary, mean_of
from audit.tracker.curves import TRAINING_RETURN


@dataclass(frozen=True)
class Ranking:
    """The groups of one game."""

    game: Game
    summaries: Sequence[Summary]
    """The best first. Imported ones follow, and those with no score come last."""
    contrasts: Sequence[Contrast]
    cautions: Sequence[Caution]

    @property
    def scored(self) -> list[Summary]:
        return [each for each in self.summaries if each.group.scores]

    @property
    def ranked(self) -> list[Summary]:
        return [each for each in self.scored if not each.group.imported]

    @property
    def chance(self) -> float | None:
        """Its mean return, over all final sittings."""
        return mean_of(x for each in self.summaries for x in each.group.control("chance"))


@dataclass(frozen=True)
class Comparison:
    rankings: Sequence[Ranking]
    aggregate: Aggregate | None
    cautions: Sequence[Caution]
    metrics: Sequence[str]
    """Those whose curves are drawn."""
    seed: int

    @property
    def groups(self) -> list[Group]:
        return [each.group for ranking in self.rankings for each in ranking.summaries]


def compare(
    outcomes: Iterable[Outcome],
    accounts: Sequence[Account] = (),
    baseline: str | None = None,
    seed: int = 0,
    references: Mapping[str, Reference] | None = None,
) -> Comparison:
    """The order of the outcomes does not matter. `seed` is the bootstrap's."""
    groups = form_groups(outcomes, accounts)
    examined = dict.fromkeys(g.name for g in groups if g.examined and not g.imported)
    if baseline is not None and baseline not in examined:
        raise InputError(f"no group with exams is called {baseline!r}", suggest(baseline, examined))
    by_game = defaultdict(list)
    for group in groups:
        by_game[group.design.game].append(group)
    games = sorted(by_game, key=lambda game: game.title)
    rankings = [_rank(game, by_game[game], baseline, seed) for game in games]
    across = aggregate(groups, references, baseline, seed)
    logged = {name for group in groups for each in group.outcomes for name in each.curves}
    metrics = sorted(logged, key=lambda name: (name != TRAINING_RETURN, name))
    warnings = list(cautions.overall(groups, across, accounts))
    return Comparison(rankings, across, warnings, metrics, seed)


def _rank(game: Game, groups: Sequence[Group], baseline: str | None, seed: int) -> Ranking:
    def place(each: Summary) -> tuple[int, float, float]:
        if each.headline is None or each.mean is None:
            return 2, 0, 0
        return each.group.imported, -each.headline.value, -each.mean.value

    summaries = sorted((Summary(group, seed) for group in groups), key=place)
    scored = [[each.group] for each in summaries if each.group.scores]
    warnings = list(cautions.within_game([each.group for each in summaries]))
    return Ranking(game, summaries, contrast(scored, baseline, seed), warnings)
