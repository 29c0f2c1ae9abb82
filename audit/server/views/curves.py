"""A run's metrics, in the buckets that its report draws."""

from math import isfinite
from typing import TYPE_CHECKING

from audit.record.folder import RunFolder
from audit.record.metrics import series_of
from audit.server.views.entries import with_current_work
from audit.server.views.models import Point, Series, ViewModel

if TYPE_CHECKING:
    from audit.report.curves import Curve

MAX_CURVES = 60


class RunCurve(Series):
    """Each point is the mean of a bucket of steps, between its least and greatest value."""

    logged: int
    not_finite: int
    last: float | None


class RunCurves(ViewModel):
    curves: list[RunCurve]
    """Those that were logged first."""
    left_out: int


def curves(folder: RunFolder) -> RunCurves:
    import numpy as np

    from audit.report.curves import Curve

    drawn: dict[str, Curve] = {}
    left_out = set()
    history = with_current_work(folder, folder.read_history())
    for entry, current in folder.entries(history, "metrics"):
        for name, steps, values in series_of(entry) if current else ():
            if name not in drawn and len(drawn) < MAX_CURVES:
                drawn[name] = Curve()
            if name in drawn:
                drawn[name].add(np.array(steps, np.int64), np.array(values))
            else:
                left_out.add(name)
    outlines = [_outline(name, curve) for name, curve in drawn.items()]
    return RunCurves(curves=outlines, left_out=len(left_out))


def _outline(name: str, curve: "Curve") -> RunCurve:
    buckets = zip(*curve.outline(), strict=True)
    return RunCurve(
        name=name,
        points=[Point(x=x, y=y, low=low, high=high) for x, low, y, high in buckets],
        logged=curve.points,
        not_finite=curve.not_finite,
        last=curve.last if isfinite(curve.last) else None,
    )
