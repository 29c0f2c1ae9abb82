"""Doing a study's jobs on Dask distributed.

Each job is sent to one named worker, and Dask is never left to move it. That way a worker that was
refused gets no more, and a job whose worker dies is resumed only where we say. The lock on a run's
ledger keeps out a second writer even if a worker was only presumed dead.
"""

import logging
import ssl
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, Security

from audit.base.errors import AuditError, EvidenceError, InputError, RunError, WorkerError
from audit.record.folder import RunFolder
from audit.record.writer import BusyError
from audit.runner.context import Context
from audit.runner.jobs import Job
from audit.studies.executors import POLL_SECONDS, Executor, JobResult
from audit.studies.lease import leasing
from audit.studies.remote import DiedError, UnfitError, make_task, run_task
from audit.studies.scheduler import Scheduler

MAX_DEATHS = 3
"""A run that loses this many workers without sealing anything new is taken to be the cause."""

_FETCH_SECONDS = 5
_LOST = (OSError, CancelledError, RuntimeError, AttributeError)
"""What the client raises once its scheduler is gone."""


@contextmanager
def cluster_executor(
    scheduler: Scheduler, folder: Path, context: Context, limit: int
) -> Iterator[Executor]:
    """Up to `limit` runs at a time, each on one thread of a worker."""
    for name in ("distributed", "distributed.client"):  # we say what went wrong ourselves
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with _connected(scheduler) as client, leasing(folder) as lease:
        yield ClusterExecutor(client, lease, context, limit)


@contextmanager
def _connected(scheduler: Scheduler) -> Iterator[Any]:
    connect: Any = Client
    try:
        with warnings.catch_warnings(action="ignore"):  # of versions, which each run checks itself
            client = connect(scheduler.address, security=_security(scheduler), set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        hint = "check that the scheduler is running there, and that both sides use TLS or neither"
        raise InputError(f"cannot connect to {scheduler.address}: {cause}", hint) from None
    try:
        yield client
    finally:
        with suppress(OSError):
            client.close(timeout=5)


def _security(scheduler: Scheduler) -> Any:
    files = {
        "tls_ca_file": scheduler.ca_file,
        "tls_client_cert": scheduler.cert,
        "tls_client_key": scheduler.key,
    }
    configured: Any = Security
    security = configured(**{name: str(file) for name, file in files.items() if file})
    if scheduler.address.startswith("tls:"):
        if not (security.tls_ca_file and security.tls_client_cert):
            hint = (
                "give --tls-ca-file, --tls-cert and --tls-key, or set Dask's distributed.comm.tls"
            )
            raise InputError(f"{scheduler.address} needs an authority and a certificate", hint)
        try:
            security.get_connection_args("client")
        except (OSError, ssl.SSLError) as error:
            hint = "each must be a PEM file, and the key must be the certificate's"
            raise InputError(f"the TLS files cannot be used: {error}", hint) from None
    return security


@dataclass(eq=False)
class _Task:
    job: Job
    worker: str | None = None
    """None while it waits for one."""
    future: Any = None
    deaths: Counter[int] = field(default_factory=Counter)
    """By the count of actions that was sealed."""
    mismatched: dict[str, AuditError] = field(default_factory=dict)
    """The workers that could not resume it exactly, and why."""


class ClusterExecutor(Executor):
    def __init__(self, client: Any, lease: Path, context: Context, limit: int) -> None:
        super().__init__(context)
        self._client, self._lease, self._limit = client, lease, limit
        self._tasks: list[_Task] = []
        self._refused: dict[str, UnfitError] = {}
        self._noticed: set[str] = set()
        self._threads: dict[str, int] = {}
        """Of each worker that is there and was not refused."""
        self._present: dict[str, int] = {}
        self._refresh_workers()

    def _capacity(self) -> int:
        """One job may wait for a worker to come."""
        return min(self._limit, sum(self._threads.values()) or 1)

    def _start(self, job: Job) -> None:
        task = _Task(job)
        self._tasks.append(task)
        self._assign(task)

    def _collect(self) -> list[JobResult]:
        time.sleep(POLL_SECONDS)
        self._refresh_workers()
        results = []
        for task in list(self._tasks):
            result = self._poll(task) if task.worker else self._assign(task)
            if result:
                self._tasks.remove(task)
                results.append(result)
        return results

    def _refresh_workers(self) -> None:
        try:
            if self._client.status != "running":
                raise ConnectionError
            present = self._present = self._client.nthreads()
        except _LOST:
            hint = "start it again and repeat the command: each run resumes from its checkpoint"
            raise RunError("the connection to the scheduler was lost", hint) from None
        self._threads = {name: n for name, n in present.items() if name not in self._refused}
        if not present:
            self._notice_once("the cluster has no workers; waiting for one")
        elif not self._threads and not any(task.worker for task in self._tasks):
            refusal = self._refused[min(present)]
            raise InputError(f"every worker was refused: {refusal.message}", refusal.hint)

    def _assign(self, task: _Task) -> JobResult | None:
        """Sends a waiting job to the worker with the most room. A result means giving up."""
        if self._context.stop.reason:
            return (task.job, None)
        room = Counter(
            {name: n for name, n in self._threads.items() if name not in task.mismatched}
        )
        if self._threads and not room:
            return (task.job, next(iter(task.mismatched.values())))
        room.subtract(other.worker for other in self._tasks if other.worker)
        for worker, _ in (+room).most_common(1):
            payload = make_task(_absolute(task.job), self._context.rom, self._lease)
            task.worker = worker
            task.future = self._client.submit(run_task, payload, workers=[worker], pure=False)
        return None

    def _poll(self, task: _Task) -> JobResult | None:
        """The job's result, unless it is still under way or must now wait for another worker."""
        worker = str(task.worker)
        try:
            if not task.future.done():
                raise TimeoutError
            failure = task.future.result(timeout=_FETCH_SECONDS)
        except TimeoutError:
            if worker in self._present:
                return None
            failure = DiedError("its worker died")
        except (KilledWorker, CancelledError):
            failure = DiedError("its worker died")
        except Exception as error:  # it could not even start the task
            hint = "install the same playaudit for the scheduler and for every worker"
            failure = UnfitError(f"it failed with {type(error).__name__}: {error}", hint)
        with suppress(*_LOST):  # the next look at the workers reports it
            task.future.cancel()
        task.worker = task.future = None
        return self._handle_ending(task, worker, failure)

    def _handle_ending(
        self, task: _Task, worker: str, failure: AuditError | None
    ) -> JobResult | None:
        folder = task.job.folder
        match failure:
            case UnfitError():
                self._refused[worker] = failure
                self._threads.pop(worker, None)
                self._notice_once(f"the worker {worker} is refused: {failure.message}")
            case BusyError():
                self._notice_once(f"waiting for the process that is still writing {folder.path}")
            case EvidenceError() if not failure.findings:  # no damage, so another platform
                task.mismatched[worker] = failure
            case DiedError():
                sealed = folder.summary_or_damage()["actions"]
                task.deaths[sealed] += 1
                if task.deaths[sealed] >= MAX_DEATHS:
                    message = f"{folder.path} lost {MAX_DEATHS} workers without getting further"
                    hint = "check the workers' memory and time limits, then repeat the command"
                    return (task.job, WorkerError(message, hint))
                self._context.on_notice(
                    f"{folder.path}: {failure.message}; it resumes from {sealed:,} actions"
                )
            case _:
                return (task.job, failure)
        return None

    def _notice_once(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            self._context.on_notice(text)


def _absolute(job: Job) -> Job:
    """A worker has a working folder of its own."""
    experiment = replace(job.experiment, path=job.experiment.path.absolute())
    return replace(job, experiment=experiment, folder=RunFolder(job.folder.path.resolve()))
