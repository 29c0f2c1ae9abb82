"""`audit exam`: a further sitting of a finished run, or the final one of an unfinished run."""

import shlex

from audit.agents.families import require_family
from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.judge.benches import Bench, ConsoleBench
from audit.judge.results import Sitting
from audit.judge.rules import Task
from audit.record.folder import STOP, RunFolder
from audit.record.history import History
from audit.record.writer import RunWriter
from audit.running.context import Context, Progress
from audit.running.reopening import (
    intact_checkpoint,
    rebind,
    recorded_game,
    refuse_external,
    resume_command,
)
from audit.running.sealing import seal_stop
from audit.running.sittings import Sittings
from audit.running.stopping import StoppedError, stop_file_reason


def examine(folder: RunFolder, context: Context, final: bool = False) -> Sitting | None:
    """The sitting that was held. None if there is no policy to sit it, or it was stopped."""
    with RunWriter(folder) as writer:
        history = writer.history
        _check_request(folder, history, final)
        if (number := intact_checkpoint(folder, history)) is None:
            refuse_external(history.start["declaration"]["agent"])
            hint = f"run {resume_command(folder)}"
            raise InputError(f"{folder.path} has no checkpoint to examine", hint)
        declaration = Declaration.from_json(history.start["declaration"])
        sittings, changed = Sittings(writer, _no_bench), False
        if not declaration.external:
            sittings = _sittings(writer, declaration, context)
            changed = bool(rebind(folder, history, declaration)[1])
        (folder.path / STOP).unlink(missing_ok=True)
        if final:
            writer.go_back(number)
        else:
            writer.tidy()
        try:
            sitting = sittings.play("final" if final else "further")
        except StoppedError as stopped:
            if final:
                seal_stop(writer, str(stopped))
            context.on_notice(f"the sitting was stopped by {stopped}, and is not recorded")
            return None
        finally:
            (folder.path / STOP).unlink(missing_ok=True)
        if final:
            # Closing must stay possible after an upgrade, so a change is recorded, not refused.
            sittings.close_run(
                "closed early" + ", on changed source or platform" * changed, sitting
            )
        elif sitting is not None:
            sittings.record(sitting)
            writer.seal()
        return sitting


def _check_request(folder: RunFolder, history: History, final: bool) -> None:
    exam = f"audit exam {shlex.quote(str(folder.path))}"
    if final and history.finished:
        raise InputError(
            f"{folder.path} has had its final sitting", f"`{exam}` holds a further one"
        )
    if final:
        return
    if not history.finished:
        hint = f"finish it with `{resume_command(folder)}`, or close it with `{exam} --final`"
        raise InputError(f"{folder.path} has not had its final sitting yet", hint)
    refuse_external(history.start["declaration"]["agent"])
    if not history.sealed.sittings:
        raise InputError("a script sits no exams", "`audit verify --replay` checks its route")


def _sittings(writer: RunWriter, declaration: Declaration, context: Context) -> Sittings:
    require_family(declaration.agent["kind"])
    folder, game = writer.folder, recorded_game(writer.history, context)
    name, actions = folder.title(declaration.name), writer.history.sealed.actions

    def between(task: Task) -> None:
        if reason := context.stop.reason or stop_file_reason(folder.path / STOP):
            raise StoppedError(reason)
        phase = f"examining {task.kind} {task.skill}"
        context.on_progress(Progress(name, phase, actions, actions, ()))

    return Sittings(writer, lambda: ConsoleBench(game, declaration.sees), between)


def _no_bench() -> Bench:
    raise AssertionError("the policy of a user's own loop is not here, so nothing is played")
