"""The figures of one group. Each is computed when it is first asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from audit.compare.estimates import (
    Estimate,
    Sample,
    estimate,
    interquartile_mean,
    mean,
    share_above,
    standard_deviation,
    survival_quantile,
    value_of,
)
from audit.compare.groups import Group, Seed
from audit.compare.outcome import PassCounts
from audit.tracker.curves import Outline, over_seeds

CURVE_POINTS = 40

Steps = Sequence[tuple[float, Estimate]]
"""Each estimate holds from its place up to the next."""


class Progress(NamedTuple):
    """How a group fared at one milestone."""

    milestone: str
    label: str
    reached: int
    quartiles: tuple[int | None, ...]
    """The actions by which a quarter, a half and three quarters of the runs had discovered it."""
    pass_rate: Estimate | None
    """In the final sitting, over the seeds that count."""
    pooled: PassCounts
    """Over the seeds that sat it."""


@dataclass(frozen=True)
class Summary:
    """An estimate is None if the group has no score."""

    group: Group
    seed: int
    """The bootstrap's."""

    @property
    def name(self) -> str:
        return self.group.name

    @cached_property
    def mean(self) -> Estimate | None:
        return estimate(mean, [self.group.sample], self.seed) if self.group.scores else None

    @cached_property
    def iqm(self) -> Estimate | None:
        group = self.group
        return estimate(interquartile_mean, [group.sample], self.seed) if group.scores else None

    @property
    def headline(self) -> Estimate | None:
        """What it is ranked by."""
        return self.mean if self.group.design.game.by_return else self.iqm

    @property
    def deviation(self) -> float | None:
        return standard_deviation(self.group.scores) if self.group.scores else None

    @property
    def untrained(self) -> float | None:
        return mean_of(self.group.control("untrained"))

    @property
    def horizon(self) -> int:
        """The actions of the longest run."""
        return max(each.actions for each in self.group.outcomes)

    @cached_property
    def milestones(self) -> list[Progress]:
        milestones = () if self.group.imported else self.group.design.game.milestones
        return [self._progress(*each) for each in milestones]

    @cached_property
    def curve(self) -> Steps:
        """The IQM of each run's latest exam, by training actions."""
        group = self.group
        if not group.scores or group.imported:
            return []
        sittings = (exam.actions for each in group.outcomes for exam in each.training)
        grid = sorted({0, *sittings, *(each.actions for each in group.outcomes)})
        if len(grid) > CURVE_POINTS:
            grid = sorted({self.horizon * n // CURVE_POINTS for n in range(CURVE_POINTS + 1)})
        samples = (group.span.sample([self._at(s, at) for s in group.counted]) for at in grid)
        return [
            (actions, estimate(interquartile_mean, [sample], self.seed))
            for actions, sample in zip(grid, samples, strict=True)
        ]

    @cached_property
    def profile(self) -> Steps:
        return profile_of([self.group.sample], self.seed) if self.group.scores else []

    def metric(self, name: str) -> Outline | None:
        """Over the seeds that logged it."""
        seeds = [s for s in self.group.seeds if s.outcome and name in s.outcome.curves]
        curves = [(s.outcome.curves[name], s.pending) for s in seeds if s.outcome]
        ended, going = ([c for c, pending in curves if pending is flag] for flag in (False, True))
        return over_seeds(ended, going) if curves else None

    def _at(self, seed: Seed, actions: int) -> float:
        """A run that has ended keeps its final score. Before any sitting, it has the lowest."""
        outcome, group = seed.outcome, self.group
        if outcome is None or actions >= outcome.actions:
            return group.score(outcome) or 0.0
        latest = next(
            (each for each in reversed(outcome.training) if each.actions <= actions), None
        )
        if latest:
            return latest.score(len(outcome.design.game.milestones))
        untrained = outcome.final.returns.get("untrained") if outcome.final else None
        return (group.span.lowest or 0.0) if untrained is None else untrained

    def _progress(self, key: str, label: str) -> Progress:
        group = self.group
        times = [(e.discovered.get(key, e.actions), key in e.discovered) for e in group.outcomes]
        finals = [each.final.tallies for each in group.outcomes if each.final]
        sat = [tallies[key] for tallies in finals if key in tallies]
        rates = [each.passes / each.attempts for each in sat]
        rates += [0.0] * (len(group.counted) - len(sat))
        return Progress(
            milestone=key,
            label=label,
            reached=sum(arrived for _, arrived in times),
            quartiles=tuple(survival_quantile(times, Fraction(n, 4)) for n in (1, 2, 3)),
            pass_rate=estimate(mean, [Sample(rates)], self.seed) if rates else None,
            pooled=PassCounts(*map(sum, zip(PassCounts(0, 0, 0), *sat, strict=True))),
        )


def profile_of(samples: Sequence[Sample], seed: int) -> Steps:
    """The share of runs that score above each threshold."""
    places = sorted({min(e.worst for e in samples), *(x for e in samples for x in e.scores)})
    if len(places) > CURVE_POINTS:
        places = [places[(len(places) - 1) * n // CURVE_POINTS] for n in range(CURVE_POINTS + 1)]
    return [(threshold, share_above(threshold, samples, seed)) for threshold in places]


def mean_of(values: Iterable[float]) -> float | None:
    return value_of(mean, [Sample(held)]) if (held := list(values)) else None
