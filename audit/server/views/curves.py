"""The metrics of one run, and one metric of many runs laid over each other."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from audit.base.errors import EvidenceError
from audit.declare.design import differing, without_seeds
from audit.record.folder import RunFolder
from audit.server.views.models import Point, Series, ViewModel
from audit.server.views.run_index import key_of, titles
from audit.tracker.finding import Found
from audit.tracker.imported import IMPORTED, ImportedRun, is_imported
from audit.tracker.listing import Summary, summarise
from audit.tracker.points import logged

if TYPE_CHECKING:
    from audit.tracker.curves import Outline, Points

MAX_CURVES = 60
MAX_SETTINGS = 40

Grouping = Literal["group", "run"]

_FINE = 512  # buckets, so that there is something left to smooth


class RunCurve(Series):
    """Each point is the mean of a bucket of steps, between its least and greatest value."""

    logged: int
    not_finite: int
    last: float | None


class RunCurves(ViewModel):
    curves: list[RunCurve]
    """Those that were logged first."""
    left_out: int


class Line(Series):
    """A run, or a group's mean with a band of one standard deviation."""

    runs: list[str]
    """Their keys."""
    imported: bool
    settings: dict[str, Any]
    """Those that differ between the lines."""


class Overlay(ViewModel):
    metric: str | None
    metrics: list[str]
    """All that any of the runs logged."""
    lines: list[Line]
    going: bool
    """Whether any of the runs is unfinished."""
    unread: list[str]
    """The titles of damaged runs."""


def curves(path: Path) -> RunCurves:
    from audit.tracker.curves import gather

    names: dict[str, int] = {}
    early = (each for each in _points(path) if names.setdefault(each[0], len(names)) < MAX_CURVES)
    drawn = [
        RunCurve(
            name=name,
            points=_as_points(curve.outline()),
            logged=curve.points,
            not_finite=curve.not_finite,
            last=curve.last if isfinite(curve.last) else None,
        )
        for name, curve in gather(early).items()
    ]
    return RunCurves(curves=drawn, left_out=len(names) - len(drawn))


def overlay(paths: Sequence[Path], root: Path, metric: str | None, by: Grouping) -> Overlay:
    from audit.tracker.curves import TRAINING_RETURN, gather, outlines, over_seeds

    names: dict[str, None] = {}
    wanted, found = metric or TRAINING_RETURN, dict[str, "Outline | None"]()
    for path in paths:
        with suppress(EvidenceError):
            points = (e for e in _points(path) if not names.setdefault(e[0]) and e[0] == wanted)
            found[str(path)] = outlines(gather(points, _FINE)).get(wanted)
    if metric is None and names and wanted not in names:
        return overlay(paths, root, next(iter(names)), by)
    every = list(map(summarise, paths))
    titled = list(zip(titles(every), every, strict=True))
    read = [(title, run) for title, run in titled if run["path"] in found]
    sets = _groups([run for _, run in read]) if by == "group" else [(t, [run]) for t, run in read]
    keys = differing([without_seeds(runs[0]["settings"]) for _, runs in sets])[:MAX_SETTINGS]
    lines = []
    for name, runs in sorted(sets, key=lambda each: each[0]):
        held = [(line, _is_going(run)) for run in runs if (line := found[run["path"]])]
        ended, going = ([line for line, own in held if own is flag] for flag in (False, True))
        lines.append(
            Line(
                name=name,
                points=_as_points(over_seeds(ended, going)) if held else [],
                runs=[key_of(Path(run["path"]), root) for run in runs],
                imported=runs[0]["status"] == IMPORTED,
                settings={key: runs[0]["settings"].get(key) for key in keys},
            )
        )
    return Overlay(
        metric=wanted if names else None,
        metrics=sorted(names),
        lines=lines,
        going=any(map(_is_going, every)),
        unread=[title for title, run in titled if run["path"] not in found],
    )


def _is_going(run: Summary) -> bool:
    return run["status"] in ("running", "stopped", "dead")


def _groups(runs: Sequence[Summary]) -> list[tuple[str, list[Summary]]]:
    """As a comparison forms them."""
    from audit.compare.groups import form_groups
    from audit.compare.reading import read_evidence

    by_id = {run["run"]: run for run in runs}
    found = Found.of([Path(run["path"]) for run in runs])
    groups = form_groups(read_evidence(found).outcomes) if runs else []
    several = len({group.design.game for group in groups}) > 1
    return [
        (g.name + f" on {g.design.game.title}" * several, [by_id[each.run] for each in g.outcomes])
        for g in groups
    ]


def _points(path: Path) -> Iterable["Points"]:
    if is_imported(path):
        return ImportedRun.read(path).points()
    folder = RunFolder(path)
    return logged(folder, folder.read_indexed())


def _as_points(line: "Outline") -> list[Point]:
    return [Point(x=x, y=y, low=low, high=high) for x, low, y, high in zip(*line, strict=True)]
