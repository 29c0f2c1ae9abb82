"""A comparison's charts as plain data, which the report, the PDF files and the web page draw."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from audit.base.hashing import json_sha256
from audit.bundle.run_files import ACROSS_GAMES, comparison_chart_file
from audit.compare.aggregate import Aggregate
from audit.compare.compare import Comparison, Ranking
from audit.compare.estimates import Estimate
from audit.compare.summary import Steps, Summary
from audit.tracker.curves import TRAINING_RETURN, Outline

MAX_LINES, MAX_ROWS = 6, 30
"""Groups in one chart. JSON and Parquet hold them all."""
STATISTIC_NAMES = {"iqm": "IQM", "mean": "Mean", "median": "Median"}
STATISTIC_NAMES |= {"optimality_gap": "Optimality gap"}

_BAND = "The band is one standard deviation, within the seeds' range."


class Point(NamedTuple):
    x: float
    y: float
    low: float | None
    high: float | None


class Series(NamedTuple):
    name: str
    style: int
    """The same for a method in every chart, unless there are more methods than styles."""
    points: list[Point]
    """In `rows`, the first is an estimate and the others are seeds."""


class Panel(NamedTuple):
    kind: Literal["rows", "lines", "steps"]
    across: str
    up: str
    series: list[Series]
    mark: tuple[float, str] | None = None
    """A value to hold the others against, and its name."""


@dataclass(frozen=True)
class Plot:
    file: str
    stem: str
    """For its PDF file."""
    title: str
    caption: str
    panels: Callable[[], list[Panel]]


class Plots:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._names = sorted({group.name for group in comparison.groups})

    def __iter__(self) -> Iterator[Plot]:
        if self._comparison.aggregate:
            yield from self.across(self._comparison.aggregate)
        for ranking in self._comparison.rankings:
            yield from self.within(ranking)

    def across(self, across: Aggregate) -> Iterator[Plot]:
        def plot(name: str, title: str, caption: str, panels: Callable[[], list[Panel]]) -> Plot:
            return Plot(comparison_chart_file(ACROSS_GAMES, name), name, title, caption, panels)

        def figures() -> list[Panel]:
            shown = across.methods[:MAX_ROWS]
            return [
                Panel("rows", name, "", self._series((e.name, _row(e.figures[key])) for e in shown))
                for key, name in STATISTIC_NAMES.items()
            ]

        def profiles() -> list[Panel]:
            return [
                self._profiles("normalised score", ((e.name, e.profile) for e in across.methods))
            ]

        def improvements() -> list[Panel]:
            pairs = [
                (f"{e.first} > {e.second}", e.improvement) for e in across.contrasts[:MAX_ROWS]
            ]
            series = [Series(name, MAX_LINES, _row(found)) for name, found in pairs]
            return [Panel("rows", "probability of improvement", "", series, (0.5, "even"))]

        caption = "Normalised scores over all environments. A bar is a 95% interval."
        yield plot("aggregates", "Aggregate scores", caption, figures)
        caption = "The share of all runs that score above each threshold. A band is a 95% interval."
        yield plot("profiles", "Performance profiles", caption, profiles)
        if across.contrasts:
            caption = (
                "How often a run of the first outscores one of the second. A bar is a 95% interval."
            )
            yield plot("improvement", "Probability of improvement", caption, improvements)

    def within(self, ranking: Ranking) -> Iterator[Plot]:
        game, scored, ranked = ranking.game, ranking.scored, ranking.ranked
        score = "final mean return" if game.by_return else "final exam score"

        def plot(name: str, title: str, caption: str, panel: Callable[[], Panel]) -> Plot:
            limit = MAX_ROWS if name == "scores" else MAX_LINES
            cut = f" The first {limit} groups are drawn." if len(scored) > limit else ""
            file, stem = comparison_chart_file(game.sha256, name), f"{_slug(game.title)}-{name}"
            return Plot(file, stem, f"{title} on {game.title}", caption + cut, lambda: [panel()])

        def scores() -> Panel:
            rows = ((e.name, _row(e.headline, e.group.scores)) for e in scored[:MAX_ROWS])
            chance = None if ranking.chance is None else (ranking.chance, "chance")
            return Panel("rows", score, "", self._series(rows), chance)

        def exams() -> Panel:
            series = self._series((e.name, _steps(e.curve)) for e in ranked[:MAX_LINES])
            return Panel("steps", "training actions", "exam score (IQM)", series)

        def metric(name: str, label: str) -> Callable[[], Panel]:
            return lambda: self._metric(ranking.summaries, name, label)

        if scored:
            centre = "mean" if game.by_return else "interquartile mean"
            caption = f"Each seed's score, and the {centre}. A bar is its 95% interval."
            yield plot("scores", "Scores", caption, scores)
        if any(run.training for each in ranked for run in each.group.outcomes) or (
            ranked and not game.by_return
        ):
            caption = (
                "The interquartile mean of each run's latest frozen exam. A band is a 95% interval."
            )
            yield plot("curves", "Exams during training", caption, exams)
        if ranked and not game.by_return:
            caption = "The share of runs that score above each threshold. A band is a 95% interval."
            profiles = ((each.name, each.profile) for each in ranked)
            yield plot(
                "profiles", "Performance profiles", caption, lambda: self._profiles(score, profiles)
            )
        logged = {
            name for e in ranking.summaries for run in e.group.outcomes for name in run.curves
        }
        for name in filter(logged.__contains__, self._comparison.metrics):
            label = "training return" if name == TRAINING_RETURN else name
            chart = "training" if name == TRAINING_RETURN else f"metric-{_slug(name)}"
            caption = f"The mean of {label} over seeds, as logged. It proves no claim. {_BAND}"
            yield plot(chart, f"Curves of {label}", caption, metric(name, label))

    def _metric(self, summaries: Sequence[Summary], name: str, label: str) -> Panel:
        lines = [(each.name, points_of(line)) for each in summaries if (line := each.metric(name))]
        return Panel("lines", "training actions", label, self._series(lines[:MAX_LINES]))

    def _profiles(self, score: str, profiles: Iterable[tuple[str, Steps]]) -> Panel:
        shown = [pair for _, pair in zip(range(MAX_LINES), profiles, strict=False)]
        low, high = min(p[0][0] for _, p in shown), max(p[-1][0] for _, p in shown)
        end = high + 0.05 * (high - low or 1)
        series = self._series((name, _steps([*p, (end, p[-1][1])])) for name, p in shown)
        return Panel("steps", score, "share of runs above it", series)

    def _series(self, named: Iterable[tuple[str, list[Point]]]) -> list[Series]:
        few = len(self._names) <= MAX_LINES
        return [
            Series(name, self._names.index(name) if few else min(place, MAX_LINES), points)
            for place, (name, points) in enumerate(named)
        ]


def points_of(line: Outline) -> list[Point]:
    columns = (each.tolist() for each in (line.steps, line.mean, line.low, line.high))
    return list(map(Point._make, zip(*columns, strict=True)))


def _row(found: Estimate | None, seeds: Sequence[float] = ()) -> list[Point]:
    return [Point(0, *each) for each in filter(None, [found, *map(Estimate, seeds)])]


def _steps(steps: Steps) -> list[Point]:
    return [Point(place, *found) for place, found in steps]


def _slug(name: str) -> str:
    """Safe on every file system and in LaTeX, and another for every name."""
    plain = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:60]
    return name if plain == name else f"{plain}-{json_sha256(name)[:6]}".lstrip("-")
