"""Starting, resuming and forking a run. Each refuses before it changes anything."""

import os
from collections.abc import Sequence
from copy import deepcopy
from itertools import count
from pathlib import Path

from audit.base.document import Document
from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.declare.reader import Deviation, resolve
from audit.envs.opening import open_environment
from audit.exams.rules import current_version
from audit.exams.run_record import RunRecord
from audit.record import fingerprints
from audit.record.entry_types import RunFacts
from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.writer import RunWriter, create_run, fork_run
from audit.runner.binding import DependenciesOf, bind
from audit.runner.context import Context
from audit.runner.experiment import Experiment
from audit.runner.kinds import KindOf
from audit.runner.reopening import intact_checkpoint, rebind, recorded_environment
from audit.runner.stopping import AGENT_DONE, SCRIPT_DONE

_FORKABLE = ("budget", "checkpoints")


def start(experiment: Experiment, seed: int, path: Path, context: Context) -> RunFolder:
    kind = experiment.kind
    kind.check_startable(experiment.declaration)
    environment = open_environment(experiment.profile, context.rom)
    kind.check_ready(experiment.declaration, experiment.path.parent)
    folder = create(experiment, seed, path)
    with RunWriter(folder) as writer:
        kind.train(writer, environment, context, checkpoint=None, resuming=False)
    return folder


def create(experiment: Experiment, seed: int, path: Path) -> RunFolder:
    return create_run(path, facts_of(experiment, seed, path))


def facts_of(experiment: Experiment, seed: int, path: Path) -> RunFacts:
    declaration, profile, home = experiment.declaration, experiment.profile, experiment.path.parent
    deviations = list(experiment.deviations)
    if seed not in declaration.seeds:
        deviations.append(Deviation("seed", list(declaration.seeds), seed))
    binding = bind(declaration, profile, home, experiment.kind.dependencies)
    binding["source"]["files"] |= experiment.cells
    return RunFacts(
        rules=current_version(),
        declaration=declaration.as_json(),
        profile=profile.as_json(),
        script=experiment.script,
        variant=experiment.variant,
        seed=seed,
        committed=fingerprints.committed_unchanged(experiment.path),
        deviations=[deviation.as_json() for deviation in deviations],
        home=[os.path.relpath(home.resolve(), path.resolve()), str(home.resolve())],
        binding=binding,
    )


def resume(
    folder: RunFolder, kind_of: KindOf, context: Context, checkpoint: int | None = None
) -> None:
    """Goes on from the newest checkpoint, or an earlier one. A finished run is left as it is."""
    with RunWriter(folder) as writer:
        history = writer.history
        if history.finished:
            intact_checkpoint(folder, history, checkpoint)
            writer.tidy()
            return
        kind = kind_of(history.declaration.agent["kind"])
        kind.check_startable(history.declaration)
        environment = recorded_environment(history, context.rom)
        kind.train(writer, environment, context, checkpoint, resuming=True)


def fork(
    folder: RunFolder,
    kind_of: KindOf,
    context: Context,
    checkpoint: int | None,
    overrides: Sequence[str],
) -> RunFolder:
    """Makes a child run to be resumed, beside the parent, which stays as it is."""
    declaration = folder.read_history().declaration
    kind = kind_of(declaration.agent["kind"])
    kind.check_startable(declaration)
    return fork_of(folder, kind.dependencies, context, checkpoint, overrides)


def fork_of(
    folder: RunFolder,
    dependencies: DependenciesOf,
    context: Context,
    checkpoint: int | None = None,
    overrides: Sequence[str] = (),
) -> RunFolder:
    """Whoever is to play it."""
    history = folder.read_history()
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
    parent = RunRecord.from_history(history)
    if history.finished and not _trains_on(parent, declaration, folder.size()):
        work = parent.declaration.budget.work
        limit = f"work={2 * work}" if work else f"actions={2 * history.work.actions}"
        hint = f"raise its limit, as in --set budget.{limit}"
        raise InputError("the fork would have no budget left to train with", hint)
    recorded_environment(history, context.rom)  # a child that cannot play is not worth making
    binding, changes = rebind(folder, history, declaration, dependencies)
    start, place = history.start, folder.path.resolve()
    facts = RunFacts(
        rules=start["rules"],
        declaration=declaration.as_json(),
        profile=start["profile"],
        script=start["script"],
        variant=start["variant"],
        seed=start["seed"],
        committed=start["committed"],
        deviations=start["deviations"] + [deviation.as_json() for deviation in deviations],
        home=start["home"],
        binding=binding,
        parent={"run": history.run, "checkpoint": number, "differences": changes},
    )
    return create_fork(folder, history, free_name(place, "fork"), facts)


def create_fork(parent: RunFolder, history: History, path: Path, facts: RunFacts) -> RunFolder:
    number = facts["parent"]["checkpoint"]
    if history.final_starts:  # what the parent saw of a final sitting, the child has seen
        facts["parent"]["final_starts"] = history.final_starts
    return fork_run(parent, number, history.checkpoints[number].before.entries + 1, path, facts)


def free_name(path: Path, word: str) -> Path:
    names = (path.with_name(f"{path.name}-{word}-{n}") for n in count(1))
    return next(name for name in names if not name.exists())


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
        parent.reason in (SCRIPT_DONE, AGENT_DONE)
        or budget.until in (*found, *parent.profile.tiers_reached(found))
        or (budget.actions is not None and budget.actions < parent.actions + lanes)
        or (budget.work is not None and budget.work < worked + lanes)
        or (parent.tally is not None and parent.tally.usage.spends(budget))
        or (budget.minutes is not None and 60 * budget.minutes <= seconds)
        or (budget.disk_bytes is not None and budget.disk_bytes <= disk)
    )
