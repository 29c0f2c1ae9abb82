"""Who does a study's jobs: this process, or several others on this machine."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from audit.agents.families import require_family
from audit.base.errors import AuditError, WorkerError
from audit.base.workers import Worker
from audit.envs.gameboy.rom import load_rom
from audit.runner.context import Context
from audit.runner.experiment import Experiment
from audit.runner.jobs import Job
from audit.runner.reopening import refuse_external

POLL_SECONDS = 0.25


class Outcome(NamedTuple):
    job: Job
    failure: AuditError | None


class Executor(Protocol):
    """Does jobs, and gives one outcome for each."""

    def has_room(self) -> bool: ...

    def start(self, job: Job) -> None: ...

    def collect(self) -> list[Outcome]:
        """The jobs that have ended. If none has, waits a moment for one."""


@contextmanager
def local_executor(
    experiments: Sequence[Experiment], context: Context, workers: int, jobs: int
) -> Iterator[Executor]:
    """Up to `workers` runs at a time, which share the cores and never outnumber them."""
    for each in experiments:  # what would refuse one run should refuse before any has begun
        refuse_external(each.declaration.agent)
        require_family(each.declaration.agent["kind"])
    for profile in {each.profile.sha256: each.profile for each in experiments}.values():
        load_rom(profile, context.rom)
    threads = max((each.declaration.agent.get("threads", 1) for each in experiments), default=1)
    places = min(workers, jobs, max(1, context.cores // threads))
    if places < min(workers, jobs):
        cores = "is 1 core" if context.cores == 1 else f"are {context.cores} cores"
        each_takes = f", and a run takes {threads} threads" * (threads > 1)
        context.on_notice(f"running {places} at a time, not {workers}: there {cores}{each_takes}")
    if places <= 1:
        yield _Here(context)
        return
    crew = _Processes(context.rom, places, context.cores // places)
    try:
        yield crew
    finally:
        crew.close()


class _Here:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._jobs: list[Job] = []

    def has_room(self) -> bool:
        return not self._jobs

    def start(self, job: Job) -> None:
        self._jobs.append(job)

    def collect(self) -> list[Outcome]:
        job = self._jobs.pop()
        return [Outcome(job, job.execute(self._context))]


class _Processes:
    """A process does one job after another, so that each imports torch only once."""

    def __init__(self, rom: Path | None, places: int, cores_each: int) -> None:
        self._rom, self._places, self._cores_each = rom, places, cores_each
        self._listeners = ThreadPoolExecutor(places)
        self._idle: list[Worker] = []
        self._busy: dict[Future[AuditError | None], tuple[Job, Worker]] = {}

    def has_room(self) -> bool:
        return len(self._busy) < self._places

    def start(self, job: Job) -> None:
        worker = self._idle.pop() if self._idle else Worker(_Runner)
        self._busy[self._listeners.submit(self._do, job, worker)] = job, worker

    def collect(self) -> list[Outcome]:
        outcomes = []
        for future in wait(self._busy, POLL_SECONDS, FIRST_COMPLETED).done:
            job, worker = self._busy.pop(future)
            try:
                outcomes.append(Outcome(job, future.result()))
                self._idle.append(worker)
            except WorkerError:
                worker.close()
                message = f"the process running {job.folder.path} died"
                hint = "check the free memory, then repeat the command to resume it"
                outcomes.append(Outcome(job, WorkerError(message, hint)))
        return outcomes

    def close(self) -> None:
        for worker in (*self._idle, *(worker for _, worker in self._busy.values())):
            worker.close()
        self._listeners.shutdown()

    def _do(self, job: Job, worker: Worker) -> AuditError | None:
        worker.ask("execute", job, self._rom, self._cores_each)
        failure: AuditError | None = worker.answer()
        return failure


class _Runner:
    def execute(self, job: Job, rom: Path | None, cores: int) -> AuditError | None:
        return job.execute(Context(rom, cores))
