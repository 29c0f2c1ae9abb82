"""Mirroring runs while they go, from a process that cannot slow, fail or outlive their command."""

import math
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from audit.base.errors import InputError, WorkerError
from audit.base.extras import installed
from audit.base.workers import Worker
from audit.mirror.backlog import Backlog
from audit.mirror.destination import Destination
from audit.mirror.watcher import Watcher
from audit.record.folder import is_run

SWITCH, WAIT = "AUDIT_MLFLOW", "AUDIT_MLFLOW_WAIT"
PATIENCE, FIRST_PATIENCE = 4.0, 8.0
"""Seconds that a command's end may wait: as a rule, and once for the making of an SQLite store."""

_ON, _OFF = ("", "on", "1", "true", "yes"), ("off", "0", "false", "no")


def to_stderr(text: str) -> None:
    with suppress(OSError):
        print(text, file=sys.stderr)


@contextmanager
def mirroring(
    runs: Path, folders: Sequence[Path], tell: Callable[[str], None] = to_stderr
) -> Iterator[None]:
    """Mirrors the runs that are, or come to be, in `folders`, which lie in the runs folder `runs`.

    A run should let go of its ledger before the block ends. Whatever the mirror has not sent soon
    after that goes in the backlog, and `tell` gets a line about it. Without the extra, or with
    `AUDIT_MLFLOW=off`, this does nothing. It raises only for a variable of ours that has no sense.
    """
    if not (_switched_on() and folders and installed("mlflow")):
        yield
        return
    asked = _asked_patience()
    paths = [folder.resolve() for folder in folders]
    try:
        destination = Destination.of(runs)
        worker = Worker(Watcher, destination, paths)
    except (InputError, OSError, WorkerError) as error:
        tell(f"not mirroring to MLflow: {error}")
        worker = None
    if worker is None:
        yield
        return
    with closing(worker):
        try:
            yield
        finally:
            if begun := list(filter(is_run, paths)):
                backlog = Backlog(destination)
                first = destination.needs_creating and not backlog.runs()
                usual = FIRST_PATIENCE if first else PATIENCE
                if trouble := _finish(worker, usual if asked is None else asked):
                    for path in begun:
                        backlog.add(path)
                    command = f"audit mlflow sync {shlex.quote(str(runs))}"
                    tell(f"MLflow is behind: {trouble}")
                    tell(f"hint: a later run catches up, as does `{command}`")


def _finish(worker: Worker, seconds: float) -> str | None:
    """Why this command's runs are not all mirrored, if so. Spare time goes to the backlog."""
    deadline = time.monotonic() + seconds
    try:
        worker.ask("finish")
        if not worker.ready(seconds):
            return f"the mirror needed more than {seconds:g} s"
        trouble: str | None = worker.answer()
        if trouble is None:
            worker.ask("send_backlog")
            worker.ready(max(0, deadline - time.monotonic()))
    except WorkerError:
        return "the mirror's process died"
    except KeyboardInterrupt:
        return "the wait was interrupted"
    return trouble


def _switched_on() -> bool:
    value = os.environ.get(SWITCH, "").strip().lower()
    if value not in _ON + _OFF:
        raise InputError(f"{SWITCH} is {value!r}", "set it to on or off")
    return value in _ON


def _asked_patience() -> float | None:
    if not (value := os.environ.get(WAIT, "").strip()):
        return None
    with suppress(ValueError):
        if 0 <= float(value) < math.inf:
            return min(float(value), 86_400)
    raise InputError(f"{WAIT} is {value!r}", "set it to a number of seconds, such as 0 or 60")
