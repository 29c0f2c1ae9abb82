"""`audit.start`: begins the run of a user's own loop, or resumes it."""

import glob
import math
import os
import sys
import sysconfig
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from audit.base.document import Document, read_document
from audit.base.errors import InputError
from audit.base.text import suggest
from audit.declare.reader import find_declaration
from audit.envs.opening import open_environment
from audit.mirror.background import mirroring
from audit.mirror.destination import runs_folder_of
from audit.policies.actors import PolicyError
from audit.record.checkpoint import read_checkpoint
from audit.record.folder import RunFolder, is_run
from audit.record.writer import RunWriter
from audit.runner import lifecycle
from audit.runner.experiment import Experiment, read_variants
from audit.runner.external.run import Run
from audit.runner.jobs import plan
from audit.runner.kinds import OwnLoopKind
from audit.runner.recorder import Recorder
from audit.runner.reopening import how_to_examine, intact_checkpoint, recorded_environment, reopen
from audit.runner.stopping import NO_POLICY

AnyPath = str | os.PathLike[str]


def start(
    declaration: AnyPath | Mapping[str, Any],
    seed: int | None = None,
    *,
    variant: str | None = None,
    runs: AnyPath = "runs",
    rom: AnyPath | None = None,
    overrides: Sequence[str] = (),
    checkpoint: int | None = None,
) -> Run:
    """Starts a run of a declaration whose agent is `external`, or resumes it if it is unfinished.

    Args:
        declaration: Its file or folder, or its keys as a mapping. Or the folder of an unfinished
            run, which is then examined as it stands, even if the program has changed.
        seed: By default, the first that is declared.
        variant: Needed if the declaration lists several.
        runs: The folder of runs.
        rom: The ROM, for a Game Boy game that needs the user's own.
        overrides: `KEY=VALUE` settings, which are recorded as deviations.
        checkpoint: The number of the checkpoint to resume from, if not the newest.
    """
    if not isinstance(declaration, Mapping) and is_run(Path(declaration)):
        return _reopen_for_exam(RunFolder(Path(declaration).absolute()), seed, rom, checkpoint)
    variants = _read(declaration, overrides)
    experiment = _choose(variants, variant)
    if seed is not None and not (hasattr(seed, "__index__") and 0 <= seed < 2**32):
        raise InputError(f"{seed!r} is not a seed", "give a whole number from 0 to 4,294,967,295")
    jobs = plan(variants, Path(runs).absolute(), () if seed is None else [int(seed)])
    job = next(each for each in jobs if each.experiment is experiment)
    environment = open_environment(experiment.profile, Path(rom) if rom else None)
    if fresh := not is_run(job.folder.path):
        _mention_unexamined(job.folder, experiment.declaration.name)
        lifecycle.create(experiment, job.seed, job.folder.path)
    with ExitStack() as held:
        held.enter_context(mirroring(Path(runs).absolute(), [job.folder.path]))
        writer = held.enter_context(RunWriter(job.folder))
        if writer.history.finished:
            raise InputError(f"{job.folder.path} is finished", "give another seed, or other runs")
        files = None if fresh else reopen(writer, checkpoint, experiment.kind.dependencies)
        return Run(Recorder(writer, environment=environment), files, held.pop_all())


def _reopen_for_exam(
    folder: RunFolder, seed: int | None, rom: AnyPath | None, checkpoint: int | None
) -> Run:
    with ExitStack() as held:
        held.enter_context(mirroring(runs_folder_of(folder.path.parent), [folder.path]))
        writer = held.enter_context(RunWriter(folder))
        history = writer.history
        if history.finished or not history.declaration.kind.own_loop:
            message = f"{folder.path} is no unfinished run of your own loop"
            raise InputError(message, "give a declaration, or see `audit exam --help`")
        if history.start["rules"] == 1:
            message = f"{folder.path} was made under rules of version 1"
            raise InputError(message, "finish it with playaudit 0.1.0, or train again")
        if seed not in (None, history.start["seed"]):
            message = f"{folder.path} has seed {history.start['seed']}, not {seed}"
            raise InputError(message, "leave the seed out")
        if (number := intact_checkpoint(folder, history, checkpoint)) is None:
            raise InputError(f"{folder.path} has no checkpoint to examine", "give its declaration")
        environment = recorded_environment(history, Path(rom) if rom else None)
        files = read_checkpoint(folder.checkpoint(number))
        writer.go_back(number)
        recorder = Recorder(writer, environment=environment)
        recorder.training_over = True
        return Run(recorder, files, held.pop_all())


def _mention_unexamined(new: RunFolder, name: str) -> None:
    """Mending a slip edits the program, which begins another run and would train all over again."""
    for path in sorted(new.path.parent.parent.glob(f"{glob.escape(name)}-*/{new.path.name}")):
        summary = RunFolder(path).summary_or_damage()
        slipped = summary["reason"] in (NO_POLICY, PolicyError.reason)
        if slipped and summary["name"] == name and summary["claims"]["activity"]:
            message = f"this begins a new run, while {path} is trained and not examined"
            warnings.warn(f"{message}; {how_to_examine(RunFolder(path))}", stacklevel=3)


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
    if (script := _calling_script()) and isinstance(values, dict):
        listed = values.get("source") or []
        pattern = glob.escape(os.path.relpath(script, path.parent.resolve()))
        values["source"] = [*listed, pattern] if isinstance(listed, list) else [listed, pattern]
    return read_variants(document, path, lambda name: OwnLoopKind(), overrides)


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


def _calling_script() -> Path | None:
    """The program being run is part of the source, unless it is an installed tool."""
    named = getattr(sys.modules.get("__main__"), "__file__", None)
    if not named or not (script := Path(named).resolve()).is_file():
        return None
    installed = (
        Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "scripts", "stdlib")
    )
    return None if any(map(script.is_relative_to, installed)) else script


def _choose(variants: Sequence[Experiment], name: str | None) -> Experiment:
    by_name = {each.variant: each for each in variants}
    if name is None and len(variants) == 1:
        name = variants[0].variant
    if name not in by_name:
        raise InputError(f"name one of the variants, not {name!r}", suggest(name, by_name))
    if not (experiment := by_name[name]).declaration.kind.own_loop:
        kind = experiment.declaration.agent["kind"]
        hint = "declare agent: {kind: external}, or use `audit run`"
        raise InputError(f"the declared agent is the built-in {kind}", hint)
    return experiment
