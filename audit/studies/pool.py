"""Doing a study's jobs, one after another in this process or several at once in others.

A job in another process is watched and stopped through its folder alone, so the same supervision
serves local workers and a cluster.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from audit.base.errors import AuditError, InputError
from audit.base.extras import require
from audit.base.files import replace_file
from audit.record.folder import STOP, is_run
from audit.runner.context import Context, Progress, StudyProgress
from audit.runner.experiment import Experiment
from audit.runner.jobs import Job
from audit.studies.executors import Executor, Outcome, local_executor
from audit.studies.scheduler import Scheduler

_REPORT_SECONDS = 1.0


def execute(
    jobs: Sequence[Job],
    context: Context,
    workers: int | None = None,
    cluster: Scheduler | None = None,
) -> list[AuditError]:
    """Returns the failures. A request to stop reaches every run, and starts no more.

    By default there is one run at a time here, and on a cluster as many as it has threads.
    """
    if not jobs:
        return []
    waiting = deque(jobs)
    failures: list[AuditError] = []

    def tell(done: int) -> None:
        if len(jobs) > 1:
            context.on_study_progress(StudyProgress("runs", len(jobs), done, len(failures)))

    experiments, folder = [job.experiment for job in jobs], jobs[0].folder.path.parent
    with hire(experiments, folder, context, workers, cluster, len(jobs)) as crew:
        tell(0)
        outcomes = supervise(crew, lambda: waiting.popleft() if waiting else None, context)
        for done, (_, failure) in enumerate(outcomes, 1):
            failures += [failure] if failure else []
            tell(done)
    begun = any(is_run(job.folder.path) for job in jobs)
    if failures and isinstance(failures[0], InputError) and not begun:
        raise failures[0]
    return list({str(failure): failure for failure in failures}.values())


def hire(
    experiments: Sequence[Experiment],
    folder: Path,
    context: Context,
    workers: int | None,
    cluster: Scheduler | None,
    jobs: int,
) -> AbstractContextManager[Executor]:
    """A crew for this many runs of these experiments, which will be kept below `folder`."""
    if cluster is None:
        return local_executor(experiments, context, workers or 1, jobs)
    require("cluster", "--cluster")
    from audit.studies.cluster import cluster_executor

    return cluster_executor(cluster, folder, context, workers or jobs)


def supervise(
    crew: Executor, next_job: Callable[[], Job | None], context: Context
) -> Iterator[Outcome]:
    """Keeps the crew busy, reports progress and passes on a request to stop.

    `next_job` is asked whenever there is room, so it can depend on the outcomes so far. The work
    ends when it has nothing to give and no job is under way.
    """
    active: dict[Path, Job] = {}
    reported = time.monotonic()
    while True:
        while not context.stop.reason and crew.has_room() and (job := next_job()):
            active[job.folder.path] = job
            crew.start(job)
        if not active:
            return
        for outcome in crew.collect():
            job = active.pop(outcome.job.folder.path)
            if context.stop.reason and is_run(job.folder.path):
                (job.folder.path / STOP).unlink(missing_ok=True)
            _report(job, context, ended=True)
            yield outcome
        for job in active.values():
            _pass_on(context.stop.reason, job)
        if time.monotonic() - reported >= _REPORT_SECONDS:
            reported = time.monotonic()
            for job in active.values():
                _report(job, context, ended=False)


def _pass_on(reason: str | None, job: Job) -> None:
    """Done again at every turn: the run may not have begun, and resuming clears the file."""
    path = job.folder.path / STOP
    if reason and is_run(job.folder.path) and not path.exists():
        with suppress(OSError):
            replace_file(path, reason.encode(), job.folder.unsealed)


def _report(job: Job, context: Context, ended: bool) -> None:
    with suppress(AuditError, OSError):  # it may not have begun
        summary = job.folder.summary()
        running = summary["status"] == "running"
        if running == ended:  # not yet taken up, or written by someone else
            return
        context.on_progress(
            Progress(
                job.folder.title(summary["name"]),
                "training" if running else summary["status"],
                summary["actions"] + summary["unsealed_actions"],
                job.experiment.declaration.budget.actions,
                tuple(summary["milestones"] + summary["unsealed_milestones"]),
            )
        )
