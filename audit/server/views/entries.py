"""The part of a ledger that the views draw: sealed work, and newer work that may yet be sealed."""

from collections.abc import Iterator
from dataclasses import replace

from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.ledger import Entry


def keeps_unsealed(status: str, agent: str | None) -> bool:
    """A run that is resumed abandons what it had not sealed, unless it is a live game."""
    return status == "running" or (agent == "live" and status != "damaged")


def current_entries(folder: RunFolder, history: History, kind: str) -> Iterator[Entry]:
    status = history.status if folder.has_writer() else "dead"
    if keeps_unsealed(status, history.start["declaration"]["agent"]["kind"]):
        history = replace(history, status="finished")  # which seals all that was not abandoned
    return (entry for entry, sealed in folder.entries(history, kind) if sealed)
