"""Which runs count, and together with which. Each seed of a design counts at most once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from audit.bundle.accounting import Account
from audit.compare.estimates import Sample
from audit.compare.names import game_titles, method_names
from audit.compare.outcome import Design, Game, Outcome
from audit.compare.span import Span, span_of
from audit.declare.design import promised_seeds
from audit.tracker.imported import IMPORTED

MISSING, LEFT_OUT, DAMAGED, FILTERED = "missing", "left out", "damaged", "filtered out"
REPEATED, COPY = "repeated", "copy"
_PENDING = (MISSING, DAMAGED, FILTERED, "running", "stopped", "dead")
_Hashes = tuple[str, str | None]
"""A design's own, and its source's."""


@dataclass(frozen=True)
class Seed:
    number: int | None
    status: str
    outcome: Outcome | None = None

    @property
    def pending(self) -> bool:
        """Whether its result is yet to come, so that it has no score."""
        unscored = self.outcome is not None and self.outcome.final is None
        return self.status in _PENDING or (self.status == IMPORTED and unscored)


@dataclass(frozen=True)
class Group:
    """One method on one game."""

    name: str
    """The method's, which is the same on every game."""
    design: Design
    seeds: tuple[Seed, ...]
    """Those that ran, and those that were declared and did not."""
    set_aside: tuple[tuple[Outcome, str], ...]
    """Each with the reason: `REPEATED` for another run of a seed, or `COPY` for one of a model."""
    span: Span
    """Of its game."""

    def score(self, outcome: Outcome | None) -> float | None:
        """A run with no final sitting gets the game's lowest, so that failing cannot help."""
        return self.span.lowest if outcome is None or outcome.score is None else outcome.score

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [seed.outcome for seed in self.seeds if seed.outcome]

    @cached_property
    def counted(self) -> list[Seed]:
        if not self.examined:
            return []
        return [s for s in self.seeds if not s.pending and self.score(s.outcome) is not None]

    @cached_property
    def scores(self) -> list[float]:
        return [self.score(seed.outcome) or 0.0 for seed in self.counted]

    @property
    def sample(self) -> Sample:
        return self.span.sample(self.scores)

    @property
    def complete(self) -> bool:
        return not any(seed.pending or seed.status == LEFT_OUT for seed in self.seeds)

    @property
    def imported(self) -> bool:
        return self.design.source_sha256 == IMPORTED

    @property
    def declared(self) -> Mapping[str, Any]:
        return self.outcomes[0].declared

    @property
    def statuses(self) -> dict[str, int]:
        counts = Counter(seed.status for seed in self.seeds)
        return dict(sorted(counts.items(), key=lambda pair: (pair[0] != "finished", pair[0])))

    @cached_property
    def examined(self) -> bool:
        """False for an agent that finishes without a final sitting. Failing is no such excuse."""
        finished = [each for each in self.outcomes if each.status == "finished"]
        return not finished or any(each.final for each in finished)

    def control(self, player: str) -> list[float]:
        """Its mean return in each seed's final sitting."""
        finals = (each.final.returns for each in self.outcomes if each.final)
        return [returns[player] for returns in finals if player in returns]


def form_groups(outcomes: Iterable[Outcome], accounts: Iterable[Account] = ()) -> list[Group]:
    """`accounts` tell of runs that could not be read, or that a bundle does not hold."""
    copies, by_game = defaultdict(list), defaultdict(list)
    for outcome in outcomes:
        copies[outcome.run].append(outcome)
    every = _each_once(copies.values())
    for outcome in every:
        by_game[outcome.design.game.key].append(outcome)
    games = _games(by_game)
    spans = {key: span_of(games[key], own) for key, own in by_game.items()}
    absent = defaultdict(list)
    for each in accounts:
        if not (each.published or each.parent or each.seed is None or each.status == MISSING):
            absent[each.experiment, each.variant].append(each)
    by_design = _by_design(every, games)
    names = method_names(by_design)
    groups = []
    for design, own in by_design.items():
        seen = [copy for each in own for copy in copies[each.run]]
        hashes = {None, *(each.declaration_sha256 for each in seen)}
        designs = {each.design.sha256 for each in seen}
        sources = {None, *(each.design.source_sha256 for each in seen)}
        belong = [
            each
            for each in absent[design.experiment, design.variant]
            if each.declaration_sha256 in hashes or each.design_sha256 in designs
            if each.own_source_sha256 in sources
        ]
        seeds, set_aside = _seeds(own, belong if design.source_sha256 != IMPORTED else [])
        groups.append(Group(names[design], design, seeds, set_aside, spans[design.game.key]))
    return sorted(groups, key=lambda group: (group.name, group.design.game.title))


def absent_variants(groups: Sequence[Group]) -> set[tuple[str, str]]:
    """Each experiment and variant that is declared, and has no run."""
    declared = {(g.design.experiment, v) for g in groups for v in g.declared.get("variants") or ()}
    return declared - {(group.design.experiment, group.design.variant) for group in groups}


def _games(outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, Game]:
    """One for each key. It has a rule of success only if all of its runs share their profile."""
    games = {}
    for key, own in outcomes.items():
        kinds = {e.design.game for e in own if e.status != IMPORTED} or {own[0].design.game}
        game = min(kinds, key=lambda each: each.sha256)
        games[key] = game if len(kinds) == 1 else replace(game, milestones=())
    titles = game_titles(list(games.values()))
    return {key: replace(game, title=titles[key]) for key, game in games.items()}


def _by_design(
    outcomes: Sequence[Outcome], games: Mapping[str, Game]
) -> dict[Design, list[Outcome]]:
    """A source that a run was forked to, with the same settings, continues the earlier source."""
    designs = {
        each.run: replace(each.design, game=games[each.design.game.key]) for each in outcomes
    }
    continues: dict[Design, Design] = {}

    def first(design: Design) -> Design:
        return first(continues[design]) if design in continues else design

    for each in (each for each in outcomes if each.ancestors and each.lineage in designs):
        own, root = first(designs[each.run]), first(designs[each.lineage])
        if own != root and replace(own, source_sha256=root.source_sha256) == root:
            continues[own] = root
    pooled = defaultdict(list)
    for each in outcomes:
        pooled[first(designs[each.run])].append(each)
    return pooled


def _each_once(runs: Collection[Sequence[Outcome]]) -> list[Outcome]:
    """Of each run's copies, the one that has come furthest. Oldest first.

    Bundles may disguise a design's hashes differently, so those that one run has are the same.
    """
    same: dict[_Hashes, _Hashes] = {}

    def known_as(design: Design) -> _Hashes:
        hashes = design.sha256, design.source_sha256
        while hashes in same:
            hashes = same[hashes]
        return hashes

    for copies in runs:
        last = known_as(copies[-1].design)
        same |= dict.fromkeys({known_as(each.design) for each in copies} - {last}, last)
    once = []
    for copies in runs:
        best = max(reversed(copies), key=lambda each: (each.status == "finished", each.actions))
        digest, source = known_as(best.design)
        once.append(replace(best, design=replace(best.design, sha256=digest, source_sha256=source)))
    return sorted(once, key=lambda each: (len(each.ancestors), each.started, each.run))


def _seeds(
    outcomes: Sequence[Outcome], absent: Sequence[Account]
) -> tuple[tuple[Seed, ...], tuple[tuple[Outcome, str], ...]]:
    """A seed's first run counts, so trying again buys nothing. A fork may only finish it.

    Seeds that diverge end with the same weights too, and to count those once would help a method.
    """
    first_runs: dict[str | int, Outcome] = {}
    for each in outcomes:
        key = each.run if each.seed is None else each.seed
        first = first_runs.setdefault(key, each)
        if first.status != "finished" and first.run in each.ancestors:
            first_runs[key] = each
    reasons = dict.fromkeys((each.run for each in outcomes), REPEATED)
    promised = (promised_seeds(each.declared) for each in outcomes if each.status != IMPORTED)
    seeds: dict[object, Seed] = {n: Seed(n, MISSING) for numbers in promised for n in numbers}
    for account in absent:
        seeds[account.seed] = Seed(account.seed, LEFT_OUT if account.run else account.status)
    models: dict[str, Outcome] = {}
    one_model = len({each.model_sha256 for each in first_runs.values() if each.final}) == 1
    for key, each in sorted(first_runs.items(), key=lambda pair: (pair[1].seed or 0, pair[1].run)):
        model = each.model_sha256 if each.final and (one_model or not each.collapsed) else None
        if model and models.setdefault(model, each) is not each:
            reasons[each.run] = COPY
            seeds.pop(key, None)
        else:
            del reasons[each.run]
            seeds[key] = Seed(each.seed, each.status, each)
    ordered = sorted(seeds.values(), key=lambda seed: (seed.number is None, seed.number or 0))
    return tuple(ordered), tuple((e, reasons[e.run]) for e in outcomes if e.run in reasons)
