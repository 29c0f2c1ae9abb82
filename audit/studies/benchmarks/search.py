"""A search: trials that are ordinary runs, and then the winner on seeds that they never had.

A trial stops at a checkpoint at each rung of its budget. It is then pruned, or resumed, which
changes nothing in its results. What to do next follows from the journal and the run's ledger alone,
so a search that was killed at any point goes on with the same trials.
"""

from collections import deque
from dataclasses import replace
from pathlib import Path

from optuna.trial import Trial, TrialState

from audit.base.errors import AuditError, DivergedError, RunError
from audit.exams.run_record import RunRecord, read_record
from audit.record.folder import is_run
from audit.record.writer import RunWriter
from audit.runner.context import Context, Progress, StudyProgress
from audit.runner.jobs import Job
from audit.runner.stopping import PAUSED
from audit.studies.benchmarks.declarations import check_declaration, write_declaration
from audit.studies.benchmarks.journal import Journal, opened
from audit.studies.benchmarks.parameters import inexact_batch
from audit.studies.benchmarks.tiers import pace, score, tier_result
from audit.studies.benchmarks.trials import PRUNED, Search, TrialResult
from audit.studies.pool import open_executor
from audit.studies.scheduler import Scheduler

RUNGS = (0.25, 0.5, 0.75)

_STATES = {
    TrialState.COMPLETE: "complete",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
    TrialState.RUNNING: "unfinished",
}
_OWN_FAULTS = (DivergedError.reason, RunError.reason)


def run_search(
    search: Search, trials: int, context: Context, workers: int | None, cluster: Scheduler | None
) -> tuple[list[TrialResult], list[AuditError]]:
    """Brings the search up to this many trials. Returns all that it has, and today's failures."""

    def on_progress(progress: Progress) -> None:
        if progress.phase != "stopped" or context.stop.reason:  # a pause is not worth a word
            context.on_progress(progress)

    quiet = replace(context, on_progress=on_progress)
    experiments = check_declaration(search.baseline.values)
    with opened(search.folder, search.id) as journal:
        driver = _SearchDriver(search, journal, trials, context)
        if left := driver.left:
            with open_executor(
                experiments, search.folder, quiet, workers, cluster, left
            ) as executor:
                driver.report_progress()
                for job, failure in executor.run(driver.next_job):
                    driver.job_ended(job, failure)
        return driver.results(), driver.failures


class _SearchDriver:
    """One command's part of a search."""

    def __init__(self, search: Search, journal: Journal, trials: int, context: Context) -> None:
        self._search, self._journal, self._context = search, journal, context
        self._wanted = max(trials, len(journal.trials))
        self._rungs = sorted({round(search.budget * share) for share in RUNGS} - {0})
        unfinished = (trial for trial in journal.trials if trial.state == TrialState.RUNNING)
        self._waiting = deque(journal.reopen(trial.number) for trial in unfinished)
        self._active: dict[Path, Trial] = {}
        self._halted = False
        self.failures: list[AuditError] = []

    @property
    def left(self) -> int:
        return self._wanted - sum(trial.state.is_finished() for trial in self._journal.trials)

    def next_job(self) -> Job | None:
        """The next stretch of a trial that is under way, or else the first of a new one."""
        while not self._halted and (self._waiting or len(self._journal.trials) < self._wanted):
            trial = self._waiting.popleft() if self._waiting else self._journal.study.ask()
            job = self._job(trial)
            if not self._settle(trial, job):
                self._active[job.folder.path] = trial
                reported = self._journal.trials[trial.number].intermediate_values
                rungs = (rung for rung in self._rungs if rung not in reported)
                return replace(job, pause_at=next(rungs, None))
        return None

    def job_ended(self, job: Job, failure: AuditError | None) -> None:
        """Trouble that is not the trial's own halts the search, and leaves the trial open."""
        trial = self._active.pop(job.folder.path)
        if failure:
            self.failures.append(failure)
        summary = job.folder.summary_or_damage()
        if summary["status"] in ("finished", "failed") and self._settle(trial, job):
            return
        if failure or summary["reason"] != PAUSED:
            self._halted = True
        else:
            self._waiting.append(trial)

    def report_progress(self) -> None:
        failed = sum(trial.state == TrialState.FAIL for trial in self._journal.trials)
        self._context.on_study_progress(
            StudyProgress("trials", self._wanted, self._wanted - self.left, failed)
        )

    def results(self) -> list[TrialResult]:
        return [
            TrialResult(
                number=trial.number + 1,
                state=_STATES[trial.state],
                score=trial.value if trial.state == TrialState.COMPLETE else None,
                parameters={n: trial.params[n] for n in self._search.space if n in trial.params},
                seed=self._search.seed_of(trial.number + 1),
                folder=self._search.folder_of(trial.number + 1),
            )
            for trial in self._journal.trials
        ]

    def _job(self, trial: Trial) -> Job:
        search, number = self._search, trial.number + 1
        parameters = self._journal.parameters(trial, search.space)
        folder = search.folder_of(number)
        inexact = inexact_batch(parameters, search.baseline.values)
        if inexact and not is_run(folder.path):
            self._context.on_notice(f"trial {number}: {inexact}")
        path = search.folder / "declarations" / f"trial-{number}.yaml"
        (experiment,) = write_declaration(search.trial_values(number, parameters), path)
        return Job(experiment, search.seed_of(number), folder)

    def _settle(self, trial: Trial, job: Job) -> bool:
        """Tells the study how the trial ended, if it has, or is now to be pruned."""
        if not is_run(job.folder.path):
            return False
        record, search, study = read_record(job.folder), self._search, self._journal.study
        if record.status == "finished":
            self._report(trial, record, search.budget)  # one that ended early still sets the pace
            study.tell(trial, score(record, search.baseline.tier, search.budget))
        elif record.status == "failed" and record.reason in _OWN_FAULTS:
            study.tell(trial, state=TrialState.FAIL)
        elif record.reason == PRUNED or (record.reason == PAUSED and self._lags(trial, record)):
            self._prune(job, record)
            study.tell(trial, state=TrialState.PRUNED)
        else:
            return False
        self.report_progress()
        return True

    def _lags(self, trial: Trial, record: RunRecord) -> bool:
        """A trial that has discovered the tier is always examined."""
        self._report(trial, record, record.actions)
        arrived = tier_result(record, self._search.baseline.tier).discovered_at is not None
        return not arrived and trial.should_prune()

    def _report(self, trial: Trial, record: RunRecord, actions: int) -> None:
        search, reported = self._search, self._journal.trials[trial.number].intermediate_values
        for rung in self._rungs:
            if rung <= actions and rung not in reported:
                trial.report(pace(record, search.baseline.tier, search.budget, rung), rung)

    def _prune(self, job: Job, record: RunRecord) -> None:
        with RunWriter(job.folder) as writer:
            if writer.history.reason != PRUNED:
                writer.append({"type": "ended", "status": "stopped", "reason": PRUNED})
            writer.seal()
        title, found = job.folder.title(record.declaration.name), tuple(record.milestones)
        self._context.on_progress(
            Progress(title, "pruned", record.actions, self._search.budget, found)
        )
