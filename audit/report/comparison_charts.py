"""A comparison's charts. Each group has a line and a marker of its own, as well as a colour."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from audit.compare.compare import Comparison
from audit.compare.estimates import Estimate
from audit.compare.summary import Summary
from audit.report.comparison_page import MAX_DRAWN, MAX_ROWS_DRAWN, chart_files

_WIDTH = 6.6  # inches, like every length here
_NAME_LENGTH = 34
_GREY = "#586573"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (3, 3)), (0, (9, 2)))
_MARKERS = "osD^vP"


def figures(comparison: Comparison) -> Iterator[tuple[str, Figure]]:
    """Each chart under its file's name, to be drawn in the report's style."""
    for ranking in comparison.rankings:
        for name, file in chart_files(ranking).items():
            draw = {"scores": _scores, "curves": _curves, "profiles": _profiles}[name]
            yield file, draw(ranking.ranked[: MAX_ROWS_DRAWN if name == "scores" else MAX_DRAWN])


def _scores(summaries: Sequence[Summary]) -> Figure:
    names = [_short(each.name) for each in summaries]
    left, height = 0.3 + 0.085 * max(map(len, names)), 0.5 * len(names)
    figure, axes = _axes(left, height, 0.1)
    for row, each in enumerate(summaries):
        style = _style(row)
        for score, tied in groupby(sorted(each.group.scores)):
            size = min(3.5 * len(list(tied)) ** 0.5, 11)  # its area counts the seeds
            axes.plot(score, row + 0.2, "o", color=_GREY, alpha=0.55, markersize=size, mew=0)
        value, start, end = each.curve[-1][1]
        if start is not None and end is not None:
            axes.hlines(row - 0.12, start, end, color=style["color"], linewidth=2.5)
        axes.plot(value, row - 0.12, style["marker"], color=style["color"], markersize=7.5)
    low, high = _span(summaries)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(low, high), ylim=(len(names) - 0.5, -0.5), xlabel=_score_name(summaries))
    axes.grid(axis="x")
    return figure


def _curves(summaries: Sequence[Summary]) -> Figure:
    figure, axes = _plot(summaries)
    for place, each in enumerate(summaries):
        actions, estimates = zip(*each.curve, strict=True)
        _band(axes, place, each.name, actions, estimates, markevery=[-1])
        if (last := estimates[-1]).low is not None:
            axes.vlines(actions[-1], last.low, last.high, _COLOURS[place], alpha=0.25, linewidth=6)
    axes.set(xlabel="training actions", ylabel="exam score (IQM)")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _legend(axes)
    return figure


def _profiles(summaries: Sequence[Summary]) -> Figure:
    figure, axes = _plot(summaries)
    low, top = _span(summaries)
    for place, each in enumerate(summaries):
        thresholds, shares = zip(*each.profile, (top, each.profile[-1][1]), strict=True)
        _band(axes, place, each.name, thresholds, shares, markevery=[0])
    axes.set(xlabel=_score_name(summaries), ylabel="runs that score more")
    axes.set(xlim=(low, top), ylim=(-0.03, 1.04))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(axes)
    return figure


def _band(
    axes: Axes, place: int, name: str, x: Sequence[float], y: Sequence[Estimate], **more: Any
) -> None:
    """Each value holds until the next."""
    style = _style(place)
    low = [each.value if each.low is None else each.low for each in y]
    high = [each.value if each.high is None else each.high for each in y]
    axes.fill_between(x, low, high, step="post", color=style["color"], alpha=0.13, linewidth=0)
    values = [each.value for each in y]
    axes.step(x, values, where="post", label=_short(name), linewidth=1.7, **style, **more)


def _plot(summaries: Sequence[Summary]) -> tuple[Figure, Axes]:
    figure, axes = _axes(0.8, 2.5, 0.15 + 0.22 * ceil(len(summaries) / 2))
    axes.grid(axis="y")
    return figure, axes


def _axes(left: float, height: float, above: float) -> tuple[Figure, Axes]:
    below = 0.55
    whole = below + height + above
    figure = Figure((_WIDTH, whole))
    size = (_WIDTH - left - 0.25) / _WIDTH, height / whole
    return figure, figure.add_axes((left / _WIDTH, below / whole, *size))


def _legend(axes: Axes) -> None:
    names = [str(line.get_label()) for line in axes.lines]
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 2}
    axes.legend(axes.lines, names, fontsize=9, handlelength=3, **place)


def _style(place: int) -> dict[str, Any]:
    if place >= MAX_DRAWN:
        return {"color": _GREY, "marker": "o"}
    return {"color": _COLOURS[place], "linestyle": _DASHES[place], "marker": _MARKERS[place]}


def _span(summaries: Sequence[Summary]) -> tuple[float, float]:
    low = summaries[0].group.floor
    width = max(max(each.group.scores) for each in summaries) - low or 1
    return low - 0.03 * width, low + 1.06 * width


def _score_name(summaries: Sequence[Summary]) -> str:
    return "final mean return" if summaries[0].group.design.game.by_return else "final exam score"


def _short(name: str) -> str:
    """Keeps both ends, since names differ in their variant and hash."""
    half = _NAME_LENGTH // 2
    return name if len(name) <= _NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"
