"""How a run's writer seals its work: in a checkpoint, at a stop, or after a failure."""

import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from audit.base.errors import AuditError, RunError
from audit.base.hashing import sha256
from audit.exams.claims import verdict
from audit.exams.results import Skill
from audit.exams.run_record import RunRecord
from audit.record.checkpoint import MODEL
from audit.record.writer import RunWriter


def seal_checkpoint(
    writer: RunWriter, files: Mapping[str, bytes], updates: int, seconds: float
) -> None:
    """Writes a checkpoint, with the claims as they stand once it exists."""
    history = writer.history
    record = RunRecord.from_history(history, brief=True)
    model = sha256(files[MODEL]) if MODEL in files else None
    after = replace(
        record,
        updates=updates,
        model_sha256=model,
        first_model_sha256=record.first_model_sha256 if history.checkpoints else model,
        skills=tuple(map(Skill.from_json, history.work.skills)),
    )
    keep, claims = record.declaration.checkpoints.keep, verdict(after).claims
    writer.checkpoint(files, keep, updates=updates, seconds=round(seconds, 3), claims=claims)


def seal_stop(writer: RunWriter, reason: str) -> None:
    writer.append("ended", status="stopped", reason=reason)
    writer.seal()


def seal_failure(writer: RunWriter, error: BaseException, ours: bool = True) -> RunError:
    """Records a failure as far as the disk still allows, and words it for the user.

    An error that is not `ours` came from the user's loop, so says nothing of the run's storage.
    """
    log = writer.folder.unsealed / "error.log"
    if isinstance(error, AuditError):
        reason, message, remedy = getattr(error, "reason", RunError.reason), str(error), error.hint
    elif isinstance(error, OSError) and ours:
        reason, message = "a storage error", f"cannot write to the run: {error.strerror}"
        remedy = "free some space or restore the permissions"
    else:
        reason, message, remedy = RunError.reason, f"{type(error).__name__}: {error}", f"see {log}"
    with suppress(OSError):
        if not writer.history.finished:
            writer.append("ended", status="failed", reason=reason, detail=message)
        writer.seal()
        log.write_text("".join(traceback.format_exception(error)), errors="backslashreplace")
    sealed = writer.history.sealed.actions
    return RunError(
        f"{writer.folder.path} failed: {message}",
        f"{remedy}. Its {sealed:,} sealed actions are safe: `audit resume` goes on from there, "
        "and `audit exam --final` closes it",
    )
