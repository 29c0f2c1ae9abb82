"""The charts of each run in a report.

The colours are Okabe and Ito's, and none carries a meaning that a shape or a number does not.
"""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from audit.bundle.run_files import chart_file
from audit.exams.claims import verdict
from audit.exams.run_record import RunRecord
from audit.report.comparison_charts import SCREEN_WIDTH, draw
from audit.report.contents import Contents
from audit.report.drawing import INK, MUTED, RULE, compact, number_ticks, shortened, to_svgs
from audit.report.plots import Plots
from audit.report.timeline import Graded, deciding, timeline
from audit.report.wording import skill_name, task_name
from audit.tracker.curves import Metrics

MAX_SITTINGS = 30
"""Columns in the chart of exams over time. More are sampled evenly."""

_WIDTH = 5.6  # inches, like every length here
_NAME_LENGTH = 28
_MAX_DOTS = 200
_BLUE, _VERMILION = "#0072b2", "#d55e00"
_CONTROLS = {
    "chance": ("X", MUTED),
    "untrained": ("D", "#009e73"),
    "rote": ("s", "#e69f00"),
    "blind": ("^", "#cc79a7"),
}
_SHADES = LinearSegmentedColormap.from_list("passes", ["#f1f5f9", "#8fc3e4", "#00558a"])


def draw_charts(contents: Contents) -> dict[str, bytes]:
    charts = to_svgs(
        (chart_file(record, name), figure)
        for record in contents.detailed
        for name, figure in _figures(record, contents.metrics[record.run])
    )
    plots = Plots(contents.comparison) if contents.comparison else ()
    return charts | to_svgs((each.file, draw(each.panels(), SCREEN_WIDTH)) for each in plots)


def _figures(record: RunRecord, metrics: Metrics) -> Iterator[tuple[str, Figure]]:
    graded = timeline(record)
    last = deciding(graded)
    if record.whole_episodes:
        if len(graded) > 1:
            yield "exams", _returns_over_time(graded)
        if last:
            yield "controls", _returns(last)
    elif record.skills:
        yield "discovery", _discovery(record)
        if len(graded) > 1:
            yield "exams", _exams(record, graded)
        if last and last.grades:
            yield "controls", _controls(record, last)
    if metrics.curves:
        yield "metrics", _metrics(metrics)


def _discovery(record: RunRecord) -> Figure:
    figure, axes = _rows([skill_name(record, skill.key) for skill in record.skills], 0.27)
    found = [skill.actions for skill in record.skills]
    rows, end = list(range(len(found))), max(record.actions, 1)
    axes.step([*found, end], [*rows, rows[-1]], where="post", color="#8fc3e4", linewidth=1.5)
    retained = verdict(record).retained
    for label, kept, face in (
        ("discovered", False, "white"),
        ("discovered and retained", True, _BLUE),
    ):
        own = [row for row in rows if (record.skills[row].key in retained) == kept]
        style: dict[str, Any] = {"color": _BLUE, "markerfacecolor": face, "clip_on": False}
        if own or not kept:
            axes.plot([found[row] for row in own], own, "o", label=label, markersize=7, **style)
    axes.set(xlim=(-0.02 * end, 1.02 * end), xlabel="training actions")
    number_ticks(axes.xaxis, 5, whole=True)
    axes.grid(axis="y")
    _legend(axes)
    return figure


def _exams(record: RunRecord, graded: list[Graded]) -> Figure:
    picks = np.linspace(0, len(graded) - 1, min(len(graded), MAX_SITTINGS)).round()
    shown = [graded[int(pick)] for pick in picks]
    figure, axes = _rows([skill_name(record, skill.key) for skill in record.skills], 0.32)
    for column, each in enumerate(shown):
        for row, grade in enumerate(each.skills):
            passes = grade.passes.get("policy", 0)
            rate = passes / grade.attempts if grade.attempts else 0.0
            forgotten = grade.skill in each.forgotten
            cell = Rectangle((column - 0.46, row - 0.43), 0.92, 0.86, linewidth=0.6)
            cell.set(facecolor=_SHADES(rate), edgecolor="none")
            if forgotten:
                cell.set(edgecolor=_VERMILION, linewidth=1.8)
            elif not grade.attempts:
                cell.set(facecolor="white", edgecolor=RULE, hatch="////")
            axes.add_artist(cell)
            words = f"{passes}/{grade.attempts}" if len(shown) <= 8 and grade.attempts else ""
            mark = "×" if forgotten else "•" if grade.competent and not words else ""
            if words or mark:
                colour = "white" if rate > 0.72 else INK
                text = axes.text(column, row, mark + words, color=colour, size=8.5)
                text.set(ha="center", va="center", weight="bold" if grade.competent else "normal")
    columns = range(len(shown) - 1, -1, -ceil(len(shown) / 8))
    names = [_sitting_name(shown[column]) for column in columns]
    axes.set_xticks(list(columns), names, size=9)
    axes.set(xlim=(-0.5, len(shown) - 0.5), xlabel="sittings, by training actions")
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(bottom=False)
    return figure


def _controls(record: RunRecord, graded: Graded) -> Figure:
    grades = [grade for grade in graded.grades if grade.attempts]
    figure, axes = _rows([task_name(record, grade) for grade in grades], 0.58)
    rows = np.arange(len(grades))

    def rates(player: str) -> list[float]:
        return [grade.passes[player] / grade.attempts for grade in grades]

    for row in range(0, len(grades), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f8", linewidth=0, zorder=0)
    mark = grades[0].pass_mark / grades[0].attempts
    axes.axvline(mark, color=MUTED, linestyle=(0, (3, 3)), linewidth=0.9)
    low, high = zip(*(grade.interval() for grade in grades), strict=True)
    axes.hlines(rows - 0.28, low, high, color=_BLUE, linewidth=2)
    axes.plot(rates("policy"), rows - 0.28, "o", color=_BLUE, markersize=7.5, label="policy")
    for place, (player, (marker, colour)) in enumerate(_CONTROLS.items()):
        if player in grades[0].passes:
            level = rows - 0.1 + 0.16 * place
            axes.plot(rates(player), level, marker, color=colour, markersize=5.5, label=player)
    axes.set(xlim=(-0.04, 1.04), xlabel="attempts passed")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _legend(axes)
    return figure


def _returns(graded: Graded) -> Figure:
    (grade,) = graded.grades
    figure, axes = _rows(list(grade.passes), 0.45)
    for row, player in enumerate(grade.passes):
        attempts = (each for each in graded.sitting.attempts if each.player == player)
        totals = [each.total for each in attempts if each.total is not None][:_MAX_DOTS]
        colour = _CONTROLS[player][1] if player in _CONTROLS else _BLUE
        levels = row + np.linspace(-0.27, 0.27, len(totals))
        axes.plot(totals, levels, "o", color=colour, markersize=3.5, markeredgewidth=0, alpha=0.55)
        if player in grade.returns:
            axes.vlines(grade.returns[player], row - 0.4, row + 0.4, color=INK, linewidth=1.8)
    axes.set(xlabel="return")
    axes.grid(axis="x")
    number_ticks(axes.xaxis, 6)
    return figure


def _returns_over_time(graded: list[Graded]) -> Figure:
    figure = Figure((_WIDTH, 2.6))
    axes = figure.add_axes((0.11, 0.2, 0.86, 0.67))
    shown = [each for each in graded if each.sitting.kind != "further"]
    actions = [each.sitting.actions for each in shown]
    for player, (marker, colour) in (("policy", ("o", _BLUE)), ("chance", _CONTROLS["chance"])):
        means = [each.grades[0].returns.get(player, np.nan) for each in shown]
        axes.plot(actions, means, f"-{marker}", color=colour, markersize=5, label=player)
    axes.set(xlabel="training actions", ylabel="mean return")
    axes.grid(axis="y")
    number_ticks(axes.xaxis, 5, whole=True)
    number_ticks(axes.yaxis, 4)
    _legend(axes)
    return figure


def _metrics(metrics: Metrics) -> Figure:
    names = sorted(metrics.curves)
    columns = min(len(names), 2)
    height = 0.25 + 1.45 * ceil(len(names) / columns)
    figure, cell = Figure((_WIDTH, height)), _WIDTH / columns
    for index, name in enumerate(names):
        row, column = divmod(index, columns)
        left, bottom = column * cell + 0.55, height - 1.45 * row - 1.15
        axes = figure.add_axes(
            (left / _WIDTH, bottom / height, (cell - 0.72) / _WIDTH, 0.85 / height)
        )
        steps, low, mean, high = metrics.curves[name].outline()
        axes.fill_between(steps, low, high, color="#c9e1f1", linewidth=0)
        axes.plot(steps, mean, "o" if len(steps) == 1 else "-", color=_BLUE, linewidth=1.2)
        axes.set_title(shortened(name, 60 // columns), size=9.5, loc="left", y=1)
        axes.tick_params(labelsize=8, labelcolor=MUTED, pad=2)
        axes.grid(axis="y")
        number_ticks(axes.xaxis, 3, whole=True)
        number_ticks(axes.yaxis, 3)
    figure.text(0.5, 0.1 / height, "training actions", ha="center", color=MUTED)
    return figure


def _rows(names: Sequence[str], row_height: float) -> tuple[Figure, Axes]:
    """Axes with a row for each name. Margins are reckoned, since measuring them draws it twice."""
    labels = [shortened(name, _NAME_LENGTH) for name in names]
    left, below, above = 0.3 + 0.078 * max(map(len, labels)), 0.55, 0.34
    height = below + above + row_height * len(labels)
    figure = Figure((_WIDTH, height))
    size = (_WIDTH - left - 0.2) / _WIDTH, 1 - (below + above) / height
    axes = figure.add_axes((left / _WIDTH, below / height, *size))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0, fontsize=9)


def _sitting_name(graded: Graded) -> str:
    sitting = graded.sitting
    return compact(float(f"{sitting.actions:.3g}")) if sitting.kind == "training" else sitting.kind
