"""Starting, resuming, forking and examining a run. Each refuses before it changes anything."""

import os
import shlex
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import count
from pathlib import Path
from typing import Any

from audit.agents.families import require_family
from audit.base.document import Document
from audit.base.errors import EvidenceError, InputError
from audit.declare.declaration import Declaration
from audit.declare.reader import Deviation, resolve
from audit.games.console import Game
from audit.games.emulator import version_change
from audit.games.profile import Profile
from audit.games.rom import load_rom
from audit.judge.benches import Bench, ConsoleBench
from audit.judge.results import RULES, Sitting
from audit.judge.rules import Task
from audit.record import fingerprints
from audit.record.checkpoint import read_checkpoint
from audit.record.folder import STOP, RunFolder
from audit.record.history import History
from audit.record.integrity import check_declaration, check_sealed
from audit.record.writer import RunWriter, create_run, fork_run
from audit.running.binding import bind
from audit.running.context import Context, Progress
from audit.running.experiment import Experiment
from audit.running.loop import train
from audit.running.rewards import check_reward
from audit.running.sittings import Sittings

_FORKABLE = ("budget", "checkpoints")


def start(experiment: Experiment, seed: int, path: Path, context: Context) -> RunFolder:
    _refuse_external(experiment.declaration.agent)
    game = Game(experiment.profile, load_rom(experiment.profile, context.rom))
    check_reward(experiment.declaration, experiment.path.parent)
    folder = create(experiment, seed, path)
    with RunWriter(folder) as writer:
        train(writer, game, None, context)
    return folder


def create(experiment: Experiment, seed: int, path: Path) -> RunFolder:
    declaration, profile, home = experiment.declaration, experiment.profile, experiment.path.parent
    deviations = list(experiment.deviations)
    if seed not in declaration.seeds:
        deviations.append(Deviation("seed", list(declaration.seeds), seed))
    return create_run(
        path,
        rules=RULES,
        declaration=declaration.as_json(),
        profile=profile.as_json(),
        script=experiment.script,
        variant=experiment.variant,
        seed=seed,
        committed=fingerprints.committed_unchanged(experiment.path),
        deviations=[deviation.as_json() for deviation in deviations],
        home=[os.path.relpath(home.resolve(), path.resolve()), str(home.resolve())],
        binding=bind(declaration, profile, home),
    )


def resume(folder: RunFolder, context: Context, checkpoint: int | None = None) -> None:
    """Goes on from the newest checkpoint, or an earlier one. A finished run is left as it is."""
    with RunWriter(folder) as writer:
        history = writer.history
        if history.finished:
            _intact_checkpoint(folder, history, None)
            writer.tidy()
            return
        _refuse_external(history.start["declaration"]["agent"])
        game = _game(history, context)
        train(writer, game, reopen(writer, checkpoint), context)


def reopen(writer: RunWriter, checkpoint: int | None) -> dict[str, bytes] | None:
    """Takes an unfinished run back to a checkpoint, and returns its files; None if it has none."""
    folder, history = writer.folder, writer.history
    number = _intact_checkpoint(folder, history, checkpoint)
    declaration = Declaration.from_json(history.start["declaration"])
    if changes := _rebind(folder, history, declaration)[1]:
        other = f"go on in a child run: {_command(folder)} --fork"
        raise EvidenceError(
            "\n  ".join([f"{folder.path} cannot resume exactly, because these changed:", *changes]),
            f"undo the changes, or {'start anew in other runs' if declaration.external else other}",
        )
    files = read_checkpoint(folder.checkpoint(number)) if number is not None else None
    writer.go_back(number)
    (folder.path / STOP).unlink(missing_ok=True)
    return files


def fork(
    folder: RunFolder, context: Context, checkpoint: int | None, overrides: Sequence[str]
) -> RunFolder:
    """Makes a child run to be resumed, beside the parent, which stays as it is."""
    history = folder.read_history()
    _refuse_external(history.start["declaration"]["agent"])
    number = _intact_checkpoint(folder, history, checkpoint)
    if number is None:
        raise InputError(f"{folder.path} has no checkpoint to fork from", "start a new run")
    document = Document("--set", deepcopy(history.start["declaration"]))
    deviations = resolve(document, overrides)
    document.raise_findings()
    if fixed := [each.key for each in deviations if each.key.split(".")[0] not in _FORKABLE]:
        hint = "only budget and checkpoints can change; for the rest, declare a new experiment"
        raise InputError(f"a fork cannot change {', '.join(fixed)}", hint)
    declaration = Declaration.from_json(document.value)
    sealed = history.checkpoints[number]
    if history.finished and (declaration.budget.actions or float("inf")) <= sealed.work.actions:
        hint = "give it more, as in --set budget.actions=" + str(2 * sealed.work.actions)
        raise InputError("the fork would have no budget left to train with", hint)
    _game(history, context)  # a child that cannot play is not worth making
    binding, changes = _rebind(folder, history, declaration)
    names = (
        folder.path.resolve().with_name(f"{folder.path.resolve().name}-fork-{n}") for n in count(1)
    )
    kept = ("rules", "profile", "script", "variant", "seed", "committed", "home")
    return fork_run(
        folder,
        number,
        sealed.before.entries + 1,
        next(path for path in names if not path.exists()),
        **{key: history.start[key] for key in kept},
        declaration=declaration.as_json(),
        deviations=history.start["deviations"] + [each.as_json() for each in deviations],
        binding=binding,
        parent={"run": history.run, "checkpoint": number, "differences": changes},
    )


def examine(folder: RunFolder, context: Context, final: bool = False) -> Sitting | None:
    """Holds a further sitting of a finished run or, with `final`, closes an unfinished one."""
    with RunWriter(folder) as writer:
        history, path = writer.history, shlex.quote(str(folder.path))
        if final and history.finished:
            hint = f"`audit exam {path}` holds a further one"
            raise InputError(f"{folder.path} has had its final sitting", hint)
        if not final and not history.finished:
            hint = (
                f"finish it with `{_command(folder)}`, or close it with `audit exam {path} --final`"
            )
            raise InputError(f"{folder.path} has not had its final sitting yet", hint)
        if not final:
            _refuse_external(history.start["declaration"]["agent"])
        if not final and not history.sealed.sittings:
            raise InputError("a script sits no exams", "`audit verify --replay` checks its route")
        number = _intact_checkpoint(folder, history, None)
        if number is None:
            raise InputError(
                f"{folder.path} has no checkpoint to examine", f"run {_command(folder)}"
            )
        declaration = Declaration.from_json(history.start["declaration"])
        game = None if declaration.external else _game(history, context)
        if game is not None:
            require_family(declaration.agent["kind"])
        name, actions = folder.path.name, history.sealed.actions

        def between(task: Task) -> None:
            phase = f"examining {task.kind} {task.skill}"
            context.on_progress(Progress(name, phase, actions, actions, ()))

        def bench() -> Bench:
            assert game is not None  # an external run has no policy here, so it sits nothing
            return ConsoleBench(game, declaration.sees)

        sittings = Sittings(writer, bench, between)
        if final:
            writer.go_back(number)
            (folder.path / STOP).unlink(missing_ok=True)
            sittings.close_run("closed early", sittings.play("final"))
        else:
            sittings.hold("further")
            writer.seal()
        held = history.sealed.sittings
        return Sitting.from_json(held[-1]) if held else None


def _intact_checkpoint(folder: RunFolder, history: History, asked: int | None) -> int | None:
    """The number of the checkpoint to go on from, once all of its bytes have been read."""
    if findings := check_declaration(folder, history):
        raise EvidenceError(f"{folder.path} is damaged", "restore these from a copy", findings)
    numbers = list(history.checkpoints)
    if asked is not None and asked not in numbers:
        raise InputError(f"{folder.path} has no checkpoint {asked}", f"it has {numbers}")
    if not numbers:
        return None
    number = numbers[-1] if asked is None else asked
    findings = check_sealed(folder.checkpoint(number), history.checkpoints[number])
    if not findings:
        return number
    hint = "restore it from a copy"
    for older in reversed(numbers[: numbers.index(number)]):
        if not check_sealed(folder.checkpoint(older), history.checkpoints[older]):
            command = f"{_command(folder)} --checkpoint {older}" + " --fork" * history.finished
            if history.start["declaration"]["agent"]["kind"] == "external":
                command = f"audit.start(..., checkpoint={older})"
            hint += f", or go on from the one before: {command}"
            break
    raise EvidenceError(f"checkpoint {number} of {folder.path} is damaged", hint, findings)


def _rebind(
    folder: RunFolder, history: History, declaration: Declaration
) -> tuple[dict[str, Any], list[str]]:
    """The binding here and now, and how it differs from the run's."""
    start = history.start
    profile = Profile.from_json(start["profile"])
    # The run may have been moved together with its workspace, or away from it.
    bindings = [bind(declaration, profile, folder.path.resolve() / home) for home in start["home"]]
    compared = [(each, fingerprints.differences(start["binding"], each)) for each in bindings]
    return min(compared, key=lambda pair: len(pair[1]))


def _refuse_external(agent: Mapping[str, Any]) -> None:
    if agent["kind"] == "external":
        raise InputError(
            "this experiment's training loop and policy are your own code",
            "run your script: its `audit.start` begins the run, or resumes it",
        )


def _game(history: History, context: Context) -> Game:
    if change := version_change(history.start["binding"]["emulator"]):
        raise EvidenceError("the run's routes hold only on the emulator that played them", change)
    profile = Profile.from_json(history.start["profile"])
    return Game(profile, load_rom(profile, context.rom))


def _command(folder: RunFolder) -> str:
    return f"audit resume {shlex.quote(str(folder.path))}"
