"""The metric points of a run's ledger."""

from collections.abc import Iterator
from dataclasses import replace

from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.metrics import series_of


def logged(
    folder: RunFolder, history: History, sealed_only: bool = False
) -> Iterator[tuple[str, list[int], list[float]]]:
    """Names, steps and values, without those that a resume has abandoned."""
    if not sealed_only:
        history = replace(history, status="finished")  # which seals all that was not abandoned
    for entry, stands in folder.entries(history, "metrics"):
        if stands:
            yield from (series for series in series_of(entry) if series[1])
