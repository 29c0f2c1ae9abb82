"""Methods across games, on normalised scores, as Agarwal and others (2021) propose."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from audit.compare import estimates
from audit.compare.contrasts import Contrast, contrast
from audit.compare.estimates import Estimate, Sample, Statistic
from audit.compare.groups import Group, absent_variants
from audit.compare.references import Reference, check_stated, default_reference
from audit.compare.summary import Steps, profile_of

STATISTICS: dict[str, Statistic] = {
    "iqm": estimates.interquartile_mean,
    "mean": estimates.mean,
    "median": estimates.median,
    "optimality_gap": estimates.optimality_gap,
}


@dataclass(frozen=True)
class Overall:
    """One method on all of the games."""

    groups: Sequence[Group]
    samples: Sequence[Sample]
    seed: int
    complete: bool
    """Whether it has no seed to come, on these games or on others."""

    @property
    def name(self) -> str:
        return self.groups[0].name

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        return {
            k: estimates.estimate(each, self.samples, self.seed) for k, each in STATISTICS.items()
        }

    @cached_property
    def profile(self) -> Steps:
        return profile_of(self.samples, self.seed)


@dataclass(frozen=True)
class Aggregate:
    references: Mapping[str, Reference]
    """By the title of each game that it covers."""
    methods: Sequence[Overall]
    """By IQM."""
    contrasts: Sequence[Contrast]
    games: int
    """How many there are in the comparison, covered or not."""


def aggregate(
    groups: Sequence[Group], stated: Mapping[str, Reference] | None, baseline: str | None, seed: int
) -> Aggregate | None:
    """Over the games that make the largest full table of our own runs. None without two games."""
    by_game, by_method = defaultdict(list), defaultdict[str, dict[str, Group]](dict)
    for group in (group for group in groups if group.scores):
        by_game[group.design.game.title].append(group)
    if stated is None:
        found = {title: default_reference(own) for title, own in by_game.items()}
        references = {title: each for title, each in found.items() if each}
    else:
        check_stated(stated, sorted(by_game))
        references = dict(stated)
    for title in by_game.keys() & references.keys():
        for group in by_game[title]:
            by_method[group.name][title] = group

    def covering(titles: Sequence[str]) -> list[str]:
        return [name for name in sorted(by_method) if by_method[name].keys() >= set(titles)]

    examined = [name for name, own in by_method.items() if not _any(own).imported] or [*by_method]

    def size(titles: Sequence[str]) -> tuple[bool, int]:
        methods = len(set(examined).intersection(covering(titles)))
        return methods > 1, methods * len(titles)

    sets = {frozenset(by_method[name]) for name in examined}
    choices = sorted({tuple(sorted(a & b)) for a in sets for b in sets if len(a & b) > 1})
    if not choices:
        return None
    titles, methods, unfinished = max(choices, key=size), [], _unfinished(groups)
    for name in covering(titles):
        own = [by_method[name][title] for title in titles]
        samples = [by_method[name][t].sample.map(references[t].normalise) for t in titles]
        methods.append(Overall(own, samples, seed, name not in unfinished))
    methods.sort(key=lambda each: (each.groups[0].imported, -each.figures["iqm"].value))
    contrasts = contrast([each.groups for each in methods], baseline, seed, unfinished)
    games = len({group.design.game for group in groups if not group.imported})
    return Aggregate({title: references[title] for title in titles}, methods, contrasts, games)


def _any(groups: Mapping[str, Group]) -> Group:
    return next(iter(groups.values()))


def _unfinished(groups: Sequence[Group]) -> set[str]:
    """Also a method for which some game's declaration lists a variant that has no run yet."""
    absent = absent_variants(groups)

    def awaits(group: Group, experiment: str, variant: str) -> bool:
        """Of its experiment and variant, the one that is not in its name tells games apart."""
        named, own = group.name.partition("@")[0].split("/"), group.design
        pairs = (own.experiment, experiment), (own.variant, variant)
        return not group.imported and all(a == b or a not in named for a, b in pairs)

    return {g.name for g in groups if not g.complete or any(awaits(g, *each) for each in absent)}
