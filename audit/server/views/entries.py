"""The part of a ledger that the views draw: sealed work, and newer work that may yet be sealed."""

from dataclasses import replace

from audit.declare.kinds import KINDS
from audit.record.folder import RunFolder
from audit.record.history import History


def keeps_unsealed(status: str, agent: str | None) -> bool:
    """A run that is resumed abandons what it had not sealed, unless it is a live game."""
    plays_live = agent in KINDS and KINDS[agent].plays_live
    return status == "running" or (plays_live and status != "damaged")


def with_current_work(folder: RunFolder, history: History) -> History:
    """The history in which the work that may yet be sealed counts as sealed."""
    status = history.status if folder.has_writer() else "dead"
    if keeps_unsealed(status, history.start["declaration"]["agent"]["kind"]):
        return replace(history, status="finished")  # which seals all that was not abandoned
    return history
