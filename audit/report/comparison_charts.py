"""Drawing a comparison's plots. Each method has a line and a marker of its own, and a colour."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from audit.report.drawing import MUTED, number_ticks, shortened
from audit.report.plots import MAX_LINES, Panel, Series

SCREEN_WIDTH, COLUMN_WIDTH = 4.8, 3.25  # inches; the second fits a column of any two-column paper

_NAME_LENGTH = 26
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (3, 3)), (0, (9, 2)))
_MARKERS = "osD^vP"


def draw(panels: Sequence[Panel], width: float) -> Figure:
    """Several panels are rows of the same methods, and stand two abreast."""
    first, columns, scale = panels[0], min(len(panels), 2), (width / SCREEN_WIDTH) ** 0.7
    rows = ceil(len(panels) / columns)
    row_height = 0.4 if any(each.points[1:] for each in first.series) else 0.25
    height = 0.6 + row_height * len(first.series) if first.kind == "rows" else 2.9
    figure = Figure((width, rows * height * scale), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for axes, panel in zip(grid.flat, panels, strict=True):
        (_rows if panel.kind == "rows" else _lines)(axes, panel, scale)
        axes.set(xlabel=shortened(panel.across, 40), ylabel=shortened(panel.up, 32))
        number_ticks(axes.xaxis, 5 if columns == 1 else 3)
    return figure


def _rows(axes: Axes, panel: Panel, scale: float) -> None:
    for row, series in enumerate(panel.series):
        (middle, *seeds), style = series.points, _style(series)
        for score, tied in Counter(each.y for each in seeds).items():
            size = scale * min(3.5 * tied**0.5, 10)  # its area counts the seeds
            axes.plot(score, row + 0.2, "o", color=MUTED, alpha=0.55, markersize=size, mew=0)
        level = row - 0.12 if seeds else row
        if middle.low is not None and middle.high is not None:
            axes.hlines(level, middle.low, middle.high, style["color"], linewidth=2.2 * scale)
        axes.plot(middle.y, level, style["marker"], color=style["color"], markersize=7 * scale)
    if panel.mark:
        value, name = panel.mark
        axes.axvline(value, color=MUTED, linestyle=(0, (3, 3)), linewidth=0.8)
        place = axes.get_xaxis_transform()
        axes.text(value, 1.01, name, transform=place, color=MUTED, ha="center", size="small")
    names = [shortened(each.name, _NAME_LENGTH) for each in panel.series]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.margins(x=0.07)
    axes.grid(axis="x")


def _lines(axes: Axes, panel: Panel, scale: float) -> None:
    steps = panel.kind == "steps"
    for series in panel.series:
        x, y, low, high = np.array(series.points, np.float64).T  # where None becomes NaN
        style: dict[str, Any] = _style(series) | {"markevery": [-1], "markersize": 5 * scale}
        axes.plot(x, y, drawstyle="steps-post" if steps else "default", lw=1.6 * scale, **style)
        band: dict[str, Any] = {"color": style["color"], "alpha": 0.14, "linewidth": 0}
        axes.fill_between(
            x, np.fmin(low, y), np.fmax(high, y), step="post" if steps else None, **band
        )
    names = [shortened(each.name, _NAME_LENGTH) for each in panel.series]
    columns = max(1, min(len(names), 42 // (max(map(len, names)) + 7)))
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    axes.legend(axes.lines, names, ncols=columns, handlelength=2.6, fontsize="small", **place)
    axes.grid(axis="y")
    number_ticks(axes.yaxis, 5)


def _style(series: Series) -> dict[str, Any]:
    if (place := series.style) >= MAX_LINES:
        return {"color": MUTED, "marker": "o"}
    return {"color": _COLOURS[place], "linestyle": _DASHES[place], "marker": _MARKERS[place]}
