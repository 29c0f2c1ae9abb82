"""`audit exam`: a further sitting of a finished run, or the final one of an unfinished run."""

import shlex
from functools import partial

from audit.base.errors import InputError
from audit.exams.results import Sitting
from audit.exams.run_record import RunRecord
from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.writer import RunWriter
from audit.runner.context import Context
from audit.runner.kinds import AgentKind, KindOf
from audit.runner.recorder import Recorder
from audit.runner.reopening import how_to_examine, intact_checkpoint, rebind, resume_command


def examine(
    folder: RunFolder, kind_of: KindOf, context: Context, final: bool = False
) -> Sitting | None:
    """The sitting that was held. None if there is no policy to sit it, or it was stopped."""
    with RunWriter(folder) as writer:
        history = writer.history
        declaration = RunRecord.from_history(history, brief=True).declaration  # or refuse it now
        kind = kind_of(declaration.agent["kind"])
        _check_request(folder, history, kind, final)
        checkpoint = intact_checkpoint(folder, history)
        if checkpoint is None:
            kind.check_startable(declaration)
            hint = f"run {resume_command(folder)}"
            raise InputError(f"{folder.path} has no checkpoint to examine", hint)
        environment = kind.open_exam(writer, context)
        if not final:
            writer.tidy()
            recorder = Recorder(writer, context, environment)
            return recorder.examine(partial(kind.sit, recorder), closing=None)
        # Closing must stay possible after an upgrade, so a change is recorded, not refused.
        changed = environment and rebind(folder, history, declaration, kind.dependencies)[1]
        reason = kind.take_up(writer, environment, checkpoint) or "closed early"
        if changed:
            reason += ", on changed source or platform"
        recorder = Recorder(writer, context, environment)
        try:
            return recorder.examine(partial(kind.sit, recorder), closing=reason)
        except Exception as error:
            raise recorder.fail(error) from error


def _check_request(folder: RunFolder, history: History, kind: AgentKind, final: bool) -> None:
    exam = f"audit exam {shlex.quote(str(folder.path))}"
    if final and history.finished:
        hint = f"`{exam}` holds a further one"
        raise InputError(f"{folder.path} has had its final sitting", hint)
    if final and history.declaration.kind.own_loop:
        _refuse_to_waste_training(folder, history)
    if final:
        return
    if not history.finished:
        if history.declaration.kind.own_loop:
            _refuse_to_waste_training(folder, history)
        hint = f"finish it with `{resume_command(folder)}`, or close it with `{exam} --final`"
        raise InputError(f"{folder.path} has not had its final sitting yet", hint)
    kind.check_startable(history.declaration)
    if not history.sealed.sittings:
        has_policy = history.declaration.kind.has_policy
        what = "a run that was closed with no sitting" if has_policy else "a script"
        raise InputError(f"{what} sits no exams", "`audit verify --replay` checks its route")


def _refuse_to_waste_training(folder: RunFolder, history: History) -> None:
    if history.start["rules"] > 1 and history.sealed.claims["activity"]:
        message = f"{folder.path} is trained, and only your own code has its policy"
        raise InputError(message, how_to_examine(folder))
