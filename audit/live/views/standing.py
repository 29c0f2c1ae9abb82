"""The part of a ledger that the views draw: sealed work and, while a run goes on, its newest."""

from collections.abc import Iterator
from dataclasses import replace

from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.ledger import Entry


def standing_entries(folder: RunFolder, history: History, kind: str) -> Iterator[Entry]:
    """Abandoned work is left out, and so is what a dead writer did not seal."""
    if history.status == "running" and folder.has_writer():
        history = replace(history, status="finished")  # which seals all that was not abandoned
    return (entry for entry, sealed in folder.entries(history, kind) if sealed)
