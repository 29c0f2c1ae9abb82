"""Doing a study's jobs, one after another in this process or several at once in others.

A job in another process is watched and stopped through its folder alone, so the same supervision
serves local workers and a cluster.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from typing import Any

from audit.base.errors import AuditError, WorkerError
from audit.base.files import replace_file
from audit.base.workers import Worker
from audit.envs.opening import open_environment
from audit.record.folder import STOP, is_run
from audit.runner.context import Context, Progress
from audit.runner.experiment import Experiment
from audit.runner.jobs import Job

POLL_SECONDS = 0.25

_REPORT_SECONDS = 1.0

JobResult = tuple[Job, AuditError | None]
"""A job that has ended, and its failure if it has one."""


class Executor(ABC):
    """Supervises jobs. A subclass says where they are done."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def run(self, next_job: Callable[[], Job | None]) -> Iterator[JobResult]:
        """Gives one result for each job, reports progress and passes on a request to stop.

        `next_job` is asked whenever there is room, so it can depend on the results so far. The work
        ends when it has nothing to give and no job is under way.
        """
        stop = self._context.stop
        active: dict[Path, Job] = {}
        reported = time.monotonic()
        while True:
            while not stop.reason and len(active) < self._capacity() and (job := next_job()):
                active[job.folder.path] = job
                self._start(job)
            if not active:
                return
            for job, failure in self._collect():
                del active[job.folder.path]
                if stop.reason and is_run(job.folder.path):
                    (job.folder.path / STOP).unlink(missing_ok=True)
                self._report(job, ended=True)
                yield job, failure
            if stop.reason:
                for job in active.values():
                    _ask_to_stop(job, stop.reason)
            if time.monotonic() - reported >= _REPORT_SECONDS:
                reported = time.monotonic()
                for job in active.values():
                    self._report(job, ended=False)

    @abstractmethod
    def _capacity(self) -> int:
        """How many jobs may be under way now."""

    @abstractmethod
    def _start(self, job: Job) -> None: ...

    @abstractmethod
    def _collect(self) -> list[JobResult]:
        """The jobs that have ended. If none has, waits a moment for one."""

    def _report(self, job: Job, ended: bool) -> None:
        with suppress(AuditError, OSError):  # it may not have begun
            summary = job.folder.summary()
            running = summary["status"] == "running"
            if running == ended:  # not yet taken up, or written by someone else
                return
            phase = summary["status"]
            if running:
                phase = "examining" if job.folder.seems_in_final_sitting() else "training"
            self._context.on_progress(
                Progress(
                    job.folder.title(summary["name"]),
                    phase,
                    summary["actions"] + summary["unsealed_actions"],
                    job.experiment.declaration.budget.actions,
                    tuple(summary["milestones"] + summary["unsealed_milestones"]),
                )
            )


class SerialExecutor(Executor):
    """One job at a time, in this process."""

    def _capacity(self) -> int:
        return 1

    def _start(self, job: Job) -> None:
        self._job = job

    def _collect(self) -> list[JobResult]:
        return [(self._job, self._job.execute(self._context))]


class ProcessExecutor(Executor):
    """A process does one job after another, so that each imports torch only once."""

    def __init__(self, context: Context, processes: int) -> None:
        super().__init__(context)
        self._processes = processes
        self._threads = ThreadPoolExecutor(processes)
        self._idle: list[JobProcess] = []
        self._busy: dict[Future[AuditError | None], tuple[Job, JobProcess]] = {}

    def close(self) -> None:
        for process in (*self._idle, *(process for _, process in self._busy.values())):
            process.close()
        self._threads.shutdown()

    def _capacity(self) -> int:
        return self._processes

    def _start(self, job: Job) -> None:
        process = self._idle.pop() if self._idle else JobProcess()
        rom, cores = self._context.rom, self._context.cores // self._processes
        self._busy[self._threads.submit(process.call, _execute, job, rom, cores)] = job, process

    def _collect(self) -> list[JobResult]:
        results = []
        for future in wait(self._busy, POLL_SECONDS, FIRST_COMPLETED).done:
            job, process = self._busy.pop(future)
            try:
                failure = future.result()
                self._idle.append(process)
            except WorkerError:
                process.close()
                hint = "check the free memory, then repeat the command to resume it"
                failure = WorkerError(f"the process running {job.folder.path} died", hint)
            results.append((job, failure))
        return results


class JobProcess(Worker):
    """A fresh interpreter in which jobs are done, here or on a cluster's worker."""

    def __init__(self) -> None:
        super().__init__(_Caller)

    def call(
        self, function: Callable[..., AuditError | None], *arguments: Any
    ) -> AuditError | None:
        """Calls a module's function there. Raises `WorkerError` if the process dies."""
        self.ask("call", function, *arguments)
        failure: AuditError | None = self.answer()
        return failure


class _Caller:
    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)


def local_executor(
    experiments: Sequence[Experiment], context: Context, workers: int, jobs: int
) -> AbstractContextManager[Executor]:
    """Up to `workers` runs at a time, which share the cores and never outnumber them."""
    for each in experiments:  # what would refuse one run should refuse before any has begun
        each.kind.check_startable(each.declaration)
    profiles = {experiment.profile.sha256: experiment.profile for experiment in experiments}
    for profile in profiles.values():
        open_environment(profile, context.rom)
    agents = [experiment.declaration.agent for experiment in experiments]
    threads = max((agent.get("threads", 1) for agent in agents), default=1)
    processes = min(workers, jobs, max(1, context.cores // threads))
    if processes < min(workers, jobs):
        why = "there is 1 core" if context.cores == 1 else f"there are {context.cores} cores"
        if threads > 1:
            why += f", and a run takes {threads} threads"
        context.on_notice(f"running {processes} at a time, not {workers}: {why}")
    if processes <= 1:
        return nullcontext(SerialExecutor(context))
    return closing(ProcessExecutor(context, processes))


def _execute(job: Job, rom: Path | None, cores: int) -> AuditError | None:
    return job.execute(Context(rom, cores))


def _ask_to_stop(job: Job, reason: str) -> None:
    """Done again at every turn: the run may not have begun, and resuming clears the file."""
    path = job.folder.path / STOP
    if is_run(job.folder.path) and not path.exists():
        with suppress(OSError):
            replace_file(path, reason.encode(), job.folder.unsealed)
