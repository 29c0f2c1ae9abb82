"""From outcomes to a comparison. It reads no file, no clock and no training reward."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.bundle.accounting import Account
from audit.compare import cautions
from audit.compare.cautions import Caution
from audit.compare.contrasts import Contrast, contrast
from audit.compare.groups import Group, form_groups
from audit.compare.outcome import Game, Outcome
from audit.compare.summary import Summary, summarise


@dataclass(frozen=True)
class Ranking:
    """The groups of one game."""

    game: Game
    summaries: Sequence[Summary]
    """By IQM and then by mean. Those that sit no exams come last."""
    contrasts: Sequence[Contrast]
    cautions: Sequence[Caution]

    @property
    def ranked(self) -> list[Summary]:
        return [each for each in self.summaries if each.iqm]


@dataclass(frozen=True)
class Comparison:
    rankings: Sequence[Ranking]
    cautions: Sequence[Caution]
    seed: int


def compare(
    outcomes: Iterable[Outcome],
    accounts: Sequence[Account] = (),
    baseline: str | None = None,
    seed: int = 0,
) -> Comparison:
    """The order of the outcomes does not matter. `seed` is the bootstrap's."""
    groups = form_groups(outcomes, accounts)
    examined = [group.name for group in groups if group.examined]
    if baseline is not None and baseline not in examined:
        raise InputError(f"no group with exams is called {baseline!r}", suggest(baseline, examined))
    by_game = defaultdict(list)
    for group in groups:
        by_game[group.design.game].append(group)
    games = sorted(by_game, key=lambda game: (game.title, game.sha256))
    rankings = [_rank(game, by_game[game], baseline, seed) for game in games]
    return Comparison(rankings, list(cautions.overall(groups, accounts)), seed)


def _rank(game: Game, groups: Sequence[Group], baseline: str | None, seed: int) -> Ranking:
    summaries = sorted(
        (summarise(group, seed) for group in groups),
        key=lambda each: (-each.iqm.value, -(each.mean or 0)) if each.iqm else (1, 0),
    )
    ranked = [each.group for each in summaries if each.iqm]
    warnings = list(cautions.within_game([each.group for each in summaries]))
    return Ranking(game, summaries, contrast(ranked, baseline, seed), warnings)
