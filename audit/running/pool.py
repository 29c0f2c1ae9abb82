"""Doing a study's jobs, one after another in this process or several at once in others.

A job in another process is watched and stopped through its folder alone, so the same supervision
serves local workers and a cluster.
"""

import queue
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from audit.agents.families import require_family
from audit.base.errors import AuditError, WorkerError
from audit.base.workers import Worker
from audit.games.rom import load_rom
from audit.record.folder import STOP, is_run
from audit.running.context import Context, Progress
from audit.running.study import Job

_POLL_SECONDS = 0.25


def execute(jobs: Sequence[Job], context: Context, workers: int = 1) -> list[AuditError]:
    """Returns the failures. A request to stop reaches every run, and starts no more."""
    for job in jobs:  # what would refuse one run should refuse before any has begun
        require_family(job.experiment.declaration.agent["kind"])
        load_rom(job.experiment.profile, context.rom)
    threads = max((job.experiment.declaration.agent.get("threads", 1) for job in jobs), default=1)
    workers = min(workers, len(jobs), max(1, context.cores // threads))
    if workers <= 1:
        outcomes = (job.execute(context) for job in jobs if not context.stop.reason)
        return [failure for failure in outcomes if failure]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    with ThreadPoolExecutor(workers) as pool, ExitStack() as started:

        def do(job: Job) -> AuditError | None:
            try:
                worker = idle.get_nowait()
            except queue.Empty:
                worker = started.enter_context(closing(Worker(_Runner)))
            worker.ask("execute", job, context.rom, context.cores // workers)
            failure: AuditError | None = worker.answer()
            idle.put(worker)  # not reached if it died, so the next job gets a new one
            return failure

        return supervise({pool.submit(do, job): job for job in jobs}, context)


def supervise(futures: Mapping[Any, Job], context: Context) -> list[AuditError]:
    """Reports progress and passes on a request to stop, until every future is done."""
    failures, waiting = [], set(futures)
    while waiting:
        done, waiting = wait(waiting, _POLL_SECONDS, FIRST_COMPLETED)
        for future in done:
            job = futures[future]
            if context.stop.reason:
                (job.folder.path / STOP).unlink(missing_ok=True)
            if not future.cancelled() and (failure := _outcome(future, job)):
                failures.append(failure)
            _report(job, context)
        for future in list(waiting):
            if context.stop.reason and future.cancel():
                waiting.remove(future)
            elif future.running() and is_run((job := futures[future]).folder.path):
                _report(job, context)
                if context.stop.reason:
                    (job.folder.path / STOP).write_text(context.stop.reason)
    return failures


class _Runner:
    def execute(self, job: Job, rom: Path | None, cores: int) -> AuditError | None:
        return job.execute(Context(rom, cores))


def _outcome(future: Future[AuditError | None], job: Job) -> AuditError | None:
    try:
        return future.result()
    except WorkerError:
        return WorkerError(
            f"the process running {job.folder.path} died", "repeat the command to resume it"
        )
    except AuditError as error:
        return error


def _report(job: Job, context: Context) -> None:
    with suppress(AuditError, OSError):  # it may not have begun
        summary = job.folder.summary()
        phase = "training" if summary["status"] == "running" else summary["status"]
        actions = summary["actions"] + summary["unsealed_actions"]
        budget = job.experiment.declaration.budget.actions
        found = tuple(summary["milestones"] + summary["unsealed_milestones"])
        context.on_progress(
            Progress(job.folder.title(summary["name"]), phase, actions, budget, found)
        )
