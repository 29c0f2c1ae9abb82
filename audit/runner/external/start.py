"""`audit.start`: begins the run of a user's own loop, or resumes it."""

import glob
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from audit.base.document import Document, read_document
from audit.base.errors import InputError
from audit.base.text import suggest
from audit.base.wording import count
from audit.declare.reader import find_declaration
from audit.envs.opening import open_environment
from audit.mirror.background import to_stderr
from audit.record.entry_types import RunFacts
from audit.record.folder import RunFolder
from audit.record.writer import RunWriter, create_run
from audit.runner import lifecycle
from audit.runner.context import Context
from audit.runner.experiment import Experiment, read_variants
from audit.runner.external import earlier, stored
from audit.runner.external.arguments import (
    program_arguments,
    refuse_other_arguments,
    refuse_second_turn,
)
from audit.runner.external.checkpoints import Counts
from audit.runner.external.driver import Driver, abandon_earlier
from audit.runner.external.earlier import Choice, Earlier, IfChanged
from audit.runner.external.first_values import ARGUMENTS
from audit.runner.external.notebook import notebook_source
from audit.runner.external.run import Run
from audit.runner.external.script import calling_script, with_imports
from audit.runner.external.settings import SEED, ModelSettings, read_settings, with_settings
from audit.runner.external.state.generators import undisturbed
from audit.runner.external.training import Training
from audit.runner.jobs import run_name, study_folder
from audit.runner.kinds import OwnLoopKind
from audit.runner.recorder import Recorder
from audit.runner.reopening import IF_CHANGED

AnyPath = str | os.PathLike[str]


def start(
    declaration: AnyPath | Mapping[str, Any],
    seed: int | None = None,
    *,
    settings: Any = None,
    variant: str | None = None,
    runs: AnyPath = "runs",
    rom: AnyPath | None = None,
    overrides: Sequence[str] = (),
    checkpoint: int | None = None,
    if_changed: IfChanged = None,
) -> Run:
    """Starts a run of a declaration whose agent is `external`, resumes it, or passes over it.

    Args:
        declaration: Its file or folder, or its keys as a mapping.
        seed: By default that of the settings or, failing that, the first that is declared.
        settings: The program's own: parsed arguments, a dataclass or a mapping. They are recorded
            in the declaration's `agent`, so other settings make another run.
        variant: Needed if the declaration lists several.
        runs: The folder of runs.
        rom: The ROM, for a Game Boy game that needs the user's own.
        overrides: `KEY=VALUE` settings, which are recorded as deviations.
        checkpoint: The number of the checkpoint to resume from, if not the newest.
        if_changed: What to do about an unfinished run whose program, packages or settings were
            others: continue it as a "fork", or start "anew". By default `AUDIT_IF_CHANGED` says,
            and without that it is refused.
    """
    with undisturbed(), ExitStack() as held:
        variants, own = _read(declaration, overrides), read_settings(settings)
        experiment = _choose(variants, variant)
        has_settings = not isinstance(settings, ModelSettings | None)
        has_seed = seed is not None or own.get(SEED) is not None
        seed = _seed(seed, own, experiment)
        experiment = with_settings(experiment, own)
        root = Path(runs).expanduser().absolute()
        name = run_name(experiment.variant, seed)
        path = study_folder(variants if len(variants) > 1 else [experiment], root) / name
        environment = open_environment(experiment.profile, Path(rom) if rom else None)
        abandon_earlier(experiment.declaration.name, experiment.variant, seed)
        facts, if_changed = lifecycle.facts_of(experiment, seed, path), _if_changed(if_changed)
        choice = earlier.choose(path, facts, if_changed)
        folder, checkpoint = _folder(choice, path, facts, checkpoint, if_changed)
        writer = held.enter_context(RunWriter(folder))
        if not (has_settings and has_seed):
            refuse_second_turn(folder.path, writer.history.finished)
        arguments = {} if has_settings else program_arguments()
        held_to = arguments if choice.action == "resume" else {}
        newest = None if choice.action == "begin" else _take_up(writer, checkpoint, held_to)
        recorder = Recorder(writer, Context(on_notice=to_stderr), environment)
        training = Training(recorder, newest, choice.action == "pass over", arguments)
        run = Run(Driver(recorder, training, root), resumed=newest is not None)
        held.pop_all()
        return run


def _folder(
    choice: Choice, path: Path, facts: RunFacts, checkpoint: int | None, if_changed: IfChanged
) -> tuple[RunFolder, int | None]:
    """That of the run to go on with, which is made if need be, and the checkpoint asked of it."""
    run = choice.run
    if choice.action == "begin" or run is None:
        changes = earlier.in_words(run.changes) if run else ""
        if run and run.finished:
            to_stderr(f"training anew, though {run.folder.path} is finished. Since then:{changes}")
            to_stderr(f"hint: to keep its training, remove the new run and set {IF_CHANGED}=fork")
        elif run:
            to_stderr(
                f"starting anew, and leaving {run.folder.path} as it is. Since then:{changes}"
            )
        free = lifecycle.free_name(path, "anew") if path.exists() else path
        return create_run(free, facts), None
    if choice.action == "pass over":
        to_stderr(
            f"{run.folder.path} was finished before this changed:{earlier.in_words(run.changes)}"
        )
    if run.finished and choice.action != "fork":
        return run.folder, None
    if choice.action == "resume":
        if checkpoint == run.history.start.get("parent", {}).get("checkpoint"):
            return run.folder, None  # none is asked for, or this fork has gone back to it
        if checkpoint is None or checkpoint >= max(_sound(run), default=0):
            return run.folder, checkpoint
        if if_changed != "fork":
            message = f"going back to checkpoint {checkpoint} would lose those after it"
            raise InputError(message, f"to go back in a fork, run it with {IF_CHANGED}=fork")
    return _fork(run, path, facts, checkpoint), None


def _fork(parent: Earlier, path: Path, facts: RunFacts, checkpoint: int | None) -> RunFolder:
    sound = _sound(parent)
    number = sound[-1] if checkpoint is None else checkpoint
    stored.require_held(parent.folder, sound, number)
    history = parent.folder.read_history()
    if number != max(history.checkpoints) and checkpoint is None:
        to_stderr(f"checkpoint {max(history.checkpoints)} of {parent.folder.path} is damaged")
    facts["parent"] = {"run": history.run, "checkpoint": number, "differences": parent.changes}
    free = lifecycle.free_name(path, "fork") if path.exists() else path
    to_stderr(
        f"forking {parent.folder.path} at checkpoint {number}{earlier.in_words(parent.changes)}"
    )
    return lifecycle.create_fork(parent.folder, history, free, facts)


def _sound(run: Earlier) -> list[int]:
    return stored.sound_checkpoints(run.folder, run.history)


def _take_up(
    writer: RunWriter, checkpoint: int | None, arguments: Mapping[str, Any]
) -> stored.Stored | None:
    folder, history = writer.folder, writer.history
    if history.finished and history.start["rules"] == 1:
        raise InputError(f"{folder.path} is finished", "give another seed, or other runs")
    sound = stored.sound_checkpoints(folder, history)
    if checkpoint is not None:
        stored.require_held(folder, sound, checkpoint)
    number = max(sound, default=None)
    newest = None if number is None else stored.Stored(folder.checkpoint(number))
    if newest and history.checkpoints[max(sound)].start is history.start:  # and not a parent's
        refuse_other_arguments(Counts.of(newest).numbers.get(ARGUMENTS, {}), arguments)
    if history.finished:
        to_stderr(f"{folder.path} is finished, so its training is passed over")
    else:
        stored.go_back(writer, number, sound, to_stderr)
        to_stderr(f"resuming {folder.path} after {count(history.sealed.actions, 'action')}")
    return newest


def _seed(given: Any, settings: dict[str, Any], experiment: Experiment) -> int:
    """It leaves the settings if it is among them, so that seeds share a declaration."""
    seed = settings.get(SEED) if given is None else given
    seed = experiment.declaration.seeds[0] if seed is None else seed
    if not (hasattr(seed, "__index__") and 0 <= seed < 2**32):
        raise InputError(f"{seed!r} is not a seed", "give a whole number from 0 to 4,294,967,295")
    if settings.get(SEED) in (None, seed):
        settings.pop(SEED, None)
    return int(seed)


def _if_changed(given: str | None) -> IfChanged:
    match word := given or os.environ.get(IF_CHANGED, "").strip().lower():
        case "fork" | "anew":
            return word
        case "":
            return None
    raise InputError(f"{'if_changed' if given else IF_CHANGED} is {word!r}", "say fork or anew")


def _read(declaration: AnyPath | Mapping[str, Any], overrides: Sequence[str]) -> list[Experiment]:
    if isinstance(declaration, Mapping):
        path, document = (
            Path("(declaration)"),
            Document("the declaration", _plain(declaration)),
        )
    else:
        path = find_declaration(Path(declaration))
        document = read_document(path)
    values = document.value
    if (script := calling_script()) and isinstance(values, dict):
        listed = values.get("source") or []
        files = (os.path.relpath(each, path.parent.resolve()) for each in with_imports(script))
        own = list(map(glob.escape, files))
        values["source"] = [*listed, *own] if isinstance(listed, list) else [listed, *own]
    variants = read_variants(document, path, lambda name: OwnLoopKind(), overrides)
    cells = notebook_source()
    return [replace(each, cells=cells) for each in variants]


def _plain(value: Any) -> Any:
    """A mapping's values as a file would have given them."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if hasattr(value, "tolist"):  # NumPy and torch
        return _plain(value.tolist())
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bool | int | str | None) or (
        isinstance(value, float) and math.isfinite(value)
    ):
        return value
    raise InputError(f"a declaration cannot hold {value!r:.60}", "use text, numbers and lists")


def _choose(variants: Sequence[Experiment], name: str | None) -> Experiment:
    by_name = {each.variant: each for each in variants}
    if name is None and len(variants) == 1:
        name = variants[0].variant
    if name is None:
        hint = f"say which one this program trains, as in variant={variants[0].variant!r}"
        raise InputError(f"the declaration has several variants: {', '.join(by_name)}", hint)
    if name not in by_name:
        raise InputError(f"the declaration has no variant {name!r}", suggest(name, by_name))
    if not (experiment := by_name[name]).declaration.kind.own_loop:
        kind = experiment.declaration.agent["kind"]
        hint = "declare agent: {kind: external}, or use `audit run`"
        raise InputError(f"the declared agent is the built-in {kind}", hint)
    return experiment
