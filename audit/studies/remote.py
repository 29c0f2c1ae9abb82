"""What a cluster's worker does with a job.

The run gets a fresh interpreter, started by `subprocess`, which Dask's daemonic workers may do. So
the source that is checked is the source that runs, runs in one worker share no torch state, the
worker's heartbeat never waits for the emulator, and the run dies with its worker.
"""

import os
import pickle
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from audit.base.errors import AuditError, InputError, WorkerError
from audit.envs.gameboy.profile import game_boy
from audit.envs.gameboy.rom import load_rom
from audit.record import fingerprints
from audit.runner.context import Context
from audit.runner.jobs import Job
from audit.studies.executors import JobProcess
from audit.studies.lease import is_held

ABANDONED = "the study's command was gone"

_LEASE_SECONDS = 1.0


class UnfitError(InputError):
    """This worker must do no job of the study. Another may."""


class DiedError(WorkerError):
    """The run's process is gone, and left no word."""


def make_task(job: Job, rom: Path | None, lease: Path) -> dict[str, Any]:
    """Plain values, and the job as bytes, which are not opened by other source than ours."""
    return {
        "lease": str(lease),
        "rom": rom and str(rom.expanduser().absolute()),
        "playaudit": fingerprints.source(lease.parent, ())["files"],
        "setting": _setting(job),
        "job": pickle.dumps(job),
    }


def run_task(payload: dict[str, Any]) -> AuditError | None:
    """What Dask runs. Returns the run's failure, if it has one."""
    try:
        with closing(JobProcess()) as process:
            return process.call(check_and_execute, payload)
    except WorkerError:
        return DiedError("its process died")


def check_and_execute(payload: dict[str, Any]) -> AuditError | None:
    """Returns an `UnfitError`, and begins nothing, if this machine differs from the command's."""
    lease = Path(payload["lease"])
    try:
        _expect_same(payload["playaudit"], fingerprints.source(lease.parent, ())["files"])
        _expect_shared(lease)
        job: Job = pickle.loads(payload["job"])
        _expect_same(payload["setting"], _setting(job))
        job.experiment.kind.check_startable(job.experiment.declaration)
        rom = _find_rom(job, payload["rom"])
    except InputError as error:
        return UnfitError(error.message, error.hint)
    context = Context(rom, cores=1)
    threading.Thread(target=_stop_when_abandoned, args=(lease, context), daemon=True).start()
    return job.execute(context)


def _setting(job: Job) -> dict[str, Any]:
    """The emulator, and the user's own source files, as this machine has them."""
    experiment = job.experiment
    patterns = experiment.declaration.as_json()["source"]
    files = fingerprints.source(experiment.path.parent, patterns)["files"] if patterns else {}
    return {"emulator": experiment.profile.engine()} | files


def _expect_same(wanted: dict[str, Any], found: dict[str, Any]) -> None:
    if names := [name for name, _, _ in fingerprints.changed_values(wanted, found)]:
        listed = ", ".join(names[:3])
        if len(names) > 3:
            listed += f" and {len(names) - 3} more"
        hint = "give the worker the same playaudit, and the same files of your own, as here"
        raise InputError(f"its source differs in {listed}", hint)


def _expect_shared(lease: Path) -> None:
    if not lease.exists():
        hint = "give --runs a folder on a shared file system, with the same path on every machine"
        raise InputError(f"it cannot see {lease.parent}", hint)
    if not is_held(lease):
        hint = "mount it so that locks reach every machine: NFS without nolock, Lustre with flock"
        raise InputError(f"it does not share the locks of {lease.parent}", hint)


def _find_rom(job: Job, named: str | None) -> Path | None:
    """The worker's own variable comes first, then the path that the command was given."""
    profile = game_boy(job.experiment.profile)
    own = profile.rom.variable and os.environ.get(profile.rom.variable)
    path = Path(named) if named and not own and Path(named).exists() else None
    load_rom(profile, path)
    return path


def _stop_when_abandoned(lease: Path, context: Context) -> None:
    while is_held(lease):
        time.sleep(_LEASE_SECONDS)
    context.stop.reason = ABANDONED
    lease.unlink(missing_ok=True)
