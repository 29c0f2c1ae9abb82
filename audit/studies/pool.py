"""Choosing the executor for a study, and doing all of its jobs there."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from audit.base.errors import AuditError, InputError
from audit.base.extras import require
from audit.record.folder import is_run
from audit.runner.context import Context, StudyProgress
from audit.runner.experiment import Experiment
from audit.runner.jobs import Job
from audit.studies.executors import Executor, local_executor
from audit.studies.scheduler import Scheduler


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
    waiting = iter(jobs)
    failures: list[AuditError] = []

    def report(done: int) -> None:
        if len(jobs) > 1:
            context.on_study_progress(StudyProgress("runs", len(jobs), done, len(failures)))

    experiments, folder = [job.experiment for job in jobs], jobs[0].folder.path.parent
    with open_executor(experiments, folder, context, workers, cluster, len(jobs)) as executor:
        report(0)
        results = executor.run(lambda: next(waiting, None))
        for done, (_, failure) in enumerate(results, 1):
            if failure:
                failures.append(failure)
            report(done)
    begun = any(is_run(job.folder.path) for job in jobs)
    if failures and isinstance(failures[0], InputError) and not begun:
        raise failures[0]
    return list({str(failure): failure for failure in failures}.values())


def open_executor(
    experiments: Sequence[Experiment],
    folder: Path,
    context: Context,
    workers: int | None,
    cluster: Scheduler | None,
    jobs: int,
) -> AbstractContextManager[Executor]:
    """For this many runs of these experiments, which will be kept below `folder`."""
    if cluster is None:
        return local_executor(experiments, context, workers or 1, jobs)
    require("cluster", "--cluster")
    from audit.studies.cluster import cluster_executor

    return cluster_executor(cluster, folder, context, workers or jobs)
