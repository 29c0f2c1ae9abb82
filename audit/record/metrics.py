"""Metric points, gathered into columns between two ledger entries."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, SupportsFloat

from audit.record.entry_types import MetricsEntry


class MetricBuffer:
    def __init__(self) -> None:
        self._series: dict[str, tuple[list[int], list[float]]] = {}

    def add(self, step: int, values: Mapping[str, SupportsFloat]) -> None:
        for name, value in values.items():
            number = float(value)
            steps, numbers = self._series.setdefault(name, ([], []))
            steps.append(step)
            numbers.append(number)

    def drain(self) -> dict[str, Any]:
        """The `series` of a `metrics` entry. JSON has no NaN or infinity, so those are text."""
        series, self._series = self._series, {}
        return {
            name: {"steps": steps, "values": [v if math.isfinite(v) else str(v) for v in values]}
            for name, (steps, values) in series.items()
        }


def series_of(entry: MetricsEntry) -> Iterator[tuple[str, list[int], list[float]]]:
    """The name, steps and values of each series in a `metrics` entry."""
    for name, series in sorted(entry["series"].items()):
        yield name, series["steps"], list(map(float, series["values"]))
