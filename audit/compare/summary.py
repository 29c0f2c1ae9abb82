"""The figures of one group."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from audit.compare.estimates import (
    Estimate,
    interquartile_means,
    mean,
    rate,
    survival_quantile,
)
from audit.compare.groups import Group, Seed
from audit.compare.outcome import PassCounts

CURVE_POINTS = 40


class Progress(NamedTuple):
    """How a group fared at one milestone."""

    milestone: str
    label: str
    reached: int
    quartiles: tuple[int | None, ...]
    """The actions by which a quarter, a half and three quarters of the runs had discovered it."""
    pass_rate: Estimate
    """In the final sitting, over all seeds."""
    pooled: PassCounts
    """Over the seeds that sat it."""


@dataclass(frozen=True)
class Summary:
    group: Group
    iqm: Estimate | None
    """None if the group sits no exams."""
    mean: float | None
    milestones: tuple[Progress, ...]
    horizon: int
    """The actions of the longest run."""
    curve: tuple[tuple[int, Estimate], ...]
    """The IQM of each run's latest exam, by training actions."""
    profile: tuple[tuple[float, Estimate], ...]
    """The share of runs that score above each threshold, from there up to the next."""

    @property
    def name(self) -> str:
        return self.group.name


def summarise(group: Group, seed: int) -> Summary:
    game = group.design.game
    milestones = tuple(_progress(group, *each) for each in game.milestones if not game.by_return)
    horizon = max(each.actions for each in group.outcomes)
    if not group.examined:
        return Summary(group, None, None, milestones, horizon, (), ())
    grid = _grid(group, horizon)
    samples = [[_score_at(group, each, actions) for each in group.seeds] for actions in grid[:-1]]
    means = interquartile_means([*samples, group.scores], seed)
    profile = tuple(
        (threshold, rate([score > threshold for score in group.scores]))
        for threshold in sorted({group.floor, *group.scores})
    )
    curve = tuple(zip(grid, means, strict=True))
    return Summary(group, means[-1], mean(group.scores), milestones, horizon, curve, profile)


def _grid(group: Group, horizon: int) -> list[int]:
    """Wherever a run's score can change or, if those places are many, even steps."""
    sittings = (exam.actions for each in group.outcomes for exam in each.training)
    changes = {0, *sittings, *(each.actions for each in group.outcomes)}
    if len(changes) > CURVE_POINTS:
        changes = {horizon * n // CURVE_POINTS for n in range(CURVE_POINTS + 1)}
    return sorted(actions for actions in changes if actions <= horizon)


def _score_at(group: Group, seed: Seed, actions: int) -> float:
    """A run that has ended keeps its final score. Before any sitting, it has the floor."""
    outcome = seed.outcome
    if outcome is None or actions >= outcome.actions:
        return group.score(outcome)
    latest = next((each for each in reversed(outcome.training) if each.actions <= actions), None)
    return latest.score(len(outcome.design.game.milestones)) if latest else group.floor


def _progress(group: Group, key: str, label: str) -> Progress:
    times = [
        (each.discovered.get(key, each.actions), key in each.discovered) for each in group.outcomes
    ]
    finals = [each.final.tallies for each in group.outcomes if each.final]
    sat = [tallies[key] for tallies in finals if key in tallies]
    rates = [each.passes / each.attempts for each in sat] + [0.0] * (len(group.seeds) - len(sat))
    return Progress(
        milestone=key,
        label=label,
        reached=sum(arrived for _, arrived in times),
        quartiles=tuple(survival_quantile(times, Fraction(n, 4)) for n in (1, 2, 3)),
        pass_rate=rate(rates),
        pooled=PassCounts(*map(sum, zip(PassCounts(0, 0, 0), *sat, strict=True))),
    )
