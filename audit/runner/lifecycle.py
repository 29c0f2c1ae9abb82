"""Starting, resuming and forking a run. Each refuses before it changes anything."""

import os
from collections.abc import Sequence
from copy import deepcopy
from itertools import count
from pathlib import Path

from audit.agents.families import check_own_learner
from audit.base.document import Document
from audit.base.errors import EvidenceError, InputError
from audit.declare.declaration import Declaration
from audit.declare.reader import Deviation, resolve
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.rom import load_rom
from audit.exams.results import RULES
from audit.exams.run_record import RunRecord
from audit.live.declared import is_live, sdk
from audit.live.game.limits import spent
from audit.record import fingerprints
from audit.record.checkpoint import read_checkpoint
from audit.record.folder import STOP, RunFolder
from audit.record.writer import RunWriter, create_run, fork_run
from audit.runner.binding import bind
from audit.runner.builtin.loop import DONE, train
from audit.runner.builtin.rewards import check_reward
from audit.runner.context import Context
from audit.runner.experiment import Experiment
from audit.runner.reopening import (
    intact_checkpoint,
    rebind,
    recorded_game,
    refuse_external,
    resume_command,
)

_FORKABLE = ("budget", "checkpoints")


def start(experiment: Experiment, seed: int, path: Path, context: Context) -> RunFolder:
    refuse_external(experiment.declaration.agent)
    game = Game(experiment.profile, load_rom(experiment.profile, context.rom))
    check_reward(experiment.declaration, experiment.path.parent)
    check_own_learner(experiment.declaration, experiment.path.parent)
    if live := is_live(experiment.declaration.agent):
        sdk().check_ready(experiment.declaration, experiment.path.parent)
    folder = create(experiment, seed, path)
    with RunWriter(folder) as writer:
        if live:
            sdk().play(writer, game, context)
        else:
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
            intact_checkpoint(folder, history, checkpoint)
            writer.tidy()
            return
        refuse_external(history.start["declaration"]["agent"])
        game = recorded_game(history, context)
        if not is_live(history.start["declaration"]["agent"]):
            train(writer, game, reopen(writer, checkpoint), context)
        elif checkpoint is None:
            sdk().play(writer, game, context)
        else:
            hint = f"go back in a child: {resume_command(folder)} --checkpoint {checkpoint} --fork"
            raise InputError("a live run goes on from its last event, not from a checkpoint", hint)


def reopen(writer: RunWriter, checkpoint: int | None) -> dict[str, bytes] | None:
    """Takes an unfinished run back to a checkpoint, and returns its files; None if it has none."""
    folder, history = writer.folder, writer.history
    number = intact_checkpoint(folder, history, checkpoint)
    declaration = Declaration.from_json(history.start["declaration"])
    if changes := rebind(folder, history, declaration)[1]:
        other = f"go on in a child run: {resume_command(folder)} --fork"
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
    refuse_external(history.start["declaration"]["agent"])
    number = intact_checkpoint(folder, history, checkpoint, forking=True)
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
    if history.finished and not _trains_on(
        RunRecord.from_history(history), declaration, folder.size()
    ):
        work = history.start["declaration"]["budget"].get("work")
        limit = f"work={2 * work}" if work else f"actions={2 * history.work.actions}"
        hint = f"raise its limit, as in --set budget.{limit}"
        raise InputError("the fork would have no budget left to train with", hint)
    recorded_game(history, context)  # a child that cannot play is not worth making
    binding, changes = rebind(folder, history, declaration)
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


def _trains_on(parent: RunRecord, declaration: Declaration, disk: int) -> bool:
    """Whether the budget reaches past a finished run, so that a fork is no mere retake."""
    budget, found = declaration.budget, parent.milestones
    lanes = declaration.agent.get("lanes", 1)
    worked = parent.actions + sum(skill.replayed for skill in parent.skills)
    if parent.reason == "work budget":  # a discovery that it could not pay for spent the rest
        worked = max(worked, parent.declaration.budget.work or 0)
    seconds = parent.seconds
    if parent.reason == "time budget":  # the time may have run out after the last checkpoint
        seconds = max(seconds, 60 * (parent.declaration.budget.minutes or 0))
    return not (
        parent.reason in ("end of script", DONE)
        or budget.until in (*found, *parent.profile.tiers_reached(found))
        or (budget.actions is not None and budget.actions < parent.actions + lanes)
        or (budget.work is not None and budget.work < worked + lanes)
        or (parent.tally is not None and spent(budget, parent.tally.usage))
        or (budget.minutes is not None and 60 * budget.minutes <= seconds)
        or (budget.disk_bytes is not None and budget.disk_bytes <= disk)
    )
