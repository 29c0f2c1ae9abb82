"""`audit exam`: a further sitting of a finished run, or the final one of an unfinished run."""

import shlex

from audit.agents.families import require_family
from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.envs.gameboy.console import Game
from audit.exams.benches import ConsoleBench
from audit.exams.results import Sitting
from audit.exams.rules import Task
from audit.live.declared import is_live, sdk
from audit.record.folder import STOP, RunFolder
from audit.record.history import History
from audit.record.writer import RunWriter
from audit.runner.context import Context, Progress
from audit.runner.reopening import (
    intact_checkpoint,
    rebind,
    recorded_game,
    refuse_external,
    resume_command,
)
from audit.runner.sealing import seal_failure, seal_stop
from audit.runner.sittings import Sittings, close_run, record_sitting
from audit.runner.stopping import StoppedError, stop_file_reason

_EARLY = "closed early"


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
        if declaration.external:  # its policy is not here, so nothing is played
            (folder.path / STOP).unlink(missing_ok=True)
            writer.go_back(number)
            close_run(writer, _EARLY, None)
            return None
        require_family(declaration.agent["kind"])
        game = recorded_game(history, context)
        if live := is_live(declaration.agent):
            sdk().check_frozen(writer)
        # Closing must stay possible after an upgrade, so a change is recorded, not refused.
        changed = ", on changed source or platform" * bool(rebind(folder, history, declaration)[1])
        (folder.path / STOP).unlink(missing_ok=True)
        if not final:
            writer.tidy()
            return sit(writer, game, context, None)
        if not live:
            writer.go_back(number)
            return sit(writer, game, context, _EARLY + changed)
        from audit.live.game.live_game import LiveGame

        played = LiveGame(writer, game, exact=False)  # which keeps all of its work
        reason = played.over or _EARLY
        played.seal()
        try:
            return sit(writer, game, context, reason + changed)
        except Exception as error:
            raise seal_failure(writer, error) from error


def sit(writer: RunWriter, game: Game, context: Context, closing: str | None) -> Sitting | None:
    """Holds and records the final sitting, with the reason for `closing`, or a further one.

    All of the run's work must be sealed.
    """
    folder, kind = writer.folder, "final" if closing else "further"
    declaration = Declaration.from_json(writer.history.start["declaration"])
    name, actions = folder.title(declaration.name), writer.history.sealed.actions

    def between(task: Task) -> None:
        if reason := context.stop.reason or stop_file_reason(folder.path / STOP):
            raise StoppedError(reason)
        phase = f"examining {task.kind} {task.skill}"
        context.on_progress(Progress(name, phase, actions, actions, ()))

    try:
        if is_live(declaration.agent):
            sitting = sdk().sit(writer, game, kind, between, context.on_notice)
        else:
            sittings = Sittings(writer, lambda: ConsoleBench(game, declaration.sees), between)
            sitting = sittings.play(kind)
    except StoppedError as stopped:
        if closing:
            seal_stop(writer, str(stopped))
        context.on_notice(f"the sitting was stopped by {stopped}, and is not recorded")
        return None
    finally:
        (folder.path / STOP).unlink(missing_ok=True)
    if closing:
        close_run(writer, closing, sitting)
    elif sitting is not None:
        record_sitting(writer, sitting)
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
        live = is_live(history.start["declaration"]["agent"])
        what = "a run that was closed with no sitting" if live else "a script"
        raise InputError(f"{what} sits no exams", "`audit verify --replay` checks its route")
