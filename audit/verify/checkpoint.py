"""Verifying one checkpoint."""

from pathlib import Path

from audit.base.findings import Finding
from audit.record.checkpoint import MANIFEST, check_checkpoint
from audit.record.folder import CHECKPOINTS, RunFolder, is_run
from audit.record.integrity import check_sealed
from audit.verify.levels import Verification


def is_checkpoint(path: Path) -> bool:
    """By its manifest or its place, so that the loss of either can be named."""
    in_place = path.is_dir() and path.resolve().parent.name == CHECKPOINTS
    return not is_run(path) and (in_place or (path / MANIFEST).exists())


def verify_checkpoint(result: Verification, path: Path) -> None:
    """Holds a checkpoint to its manifest and, where it lies in a run, to that run's ledger."""
    parent = path.resolve().parent
    if parent.name != CHECKPOINTS or not is_run(parent.parent):
        result.notes.append("the checkpoint lies outside its run, so no ledger vouches for it")
        result.settle("intact", check_checkpoint(path), str(path))
        return
    folder = RunFolder(parent.parent)
    held = folder.read_history().checkpoints
    sealed = next((held[n] for n in held if folder.checkpoint(n) == path.resolve()), None)
    if sealed is None:
        findings = [Finding(str(path), "unexpected", "the run's ledger has no such checkpoint")]
    else:
        findings = check_sealed(path, sealed)
    result.settle("intact", findings, f"{path}, as its run's ledger records it")
