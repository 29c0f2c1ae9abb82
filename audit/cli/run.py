"""`audit run`, `audit resume` and `audit exam`."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from audit.base.errors import AuditError, InputError, RunError
from audit.cli.options import (
    RUNS,
    Cluster,
    Modules,
    Overrides,
    Rom,
    Run,
    Spend,
    TlsCaFile,
    TlsCert,
    TlsKey,
    Workers,
    import_modules,
)
from audit.cli.output import JsonFlag, note, note_error, say, say_json
from audit.cli.own_sitting import exam_bundle
from audit.cli.tables import say_grades, say_verdicts, with_verdict

if TYPE_CHECKING:
    from audit.record.folder import RunFolder
    from audit.runner.context import Context, OnPosition
    from audit.runner.experiment import Experiment
    from audit.runner.jobs import Job
    from audit.studies.scheduler import Scheduler


def run(
    file: Annotated[Path, Argument(metavar="FILE", help="A declaration, or its folder.")],
    runs: Annotated[Path, Option("--runs", metavar="DIR", help="Where runs are kept.")] = RUNS,
    seed: Annotated[
        list[int] | None, Option(metavar="N", min=0, max=2**32 - 1, help="Run this seed alone.")
    ] = None,
    overrides: Overrides = None,
    rom: Rom = None,
    workers: Workers = None,
    cluster: Cluster = None,
    tls_ca_file: TlsCaFile = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    as_json: JsonFlag = False,
) -> None:
    """Run an experiment, once for each variant and seed.

    Repeating the command skips the runs that are finished and resumes the others. Ctrl-C stops at
    a checkpoint.
    """
    from audit.studies.scheduler import name_scheduler
    from audit.studies.variants import load_variants

    scheduler = name_scheduler(cluster, tls_ca_file, tls_cert, tls_key)
    variants = load_variants(file, overrides or ())
    run_study(variants, runs, seed or (), rom, workers, as_json, scheduler)


def resume(
    path: Run,
    checkpoint: Annotated[
        int | None, Option(metavar="N", help="Go on from this checkpoint, not the newest.")
    ] = None,
    fork: Annotated[
        bool, Option("--fork", help="Go on in a child run, which records what differs.")
    ] = False,
    overrides: Overrides = None,
    spend: Spend = None,
    rom: Rom = None,
    as_json: JsonFlag = False,
) -> None:
    """Continue a run exactly, or name what has changed."""
    from audit.record.folder import one_run
    from audit.runner import lifecycle
    from audit.studies.variants import kind_of

    if overrides and not fork:
        raise InputError("a run's declaration cannot change", "add --fork to change it in a child")
    folder, failures = one_run(path), []
    with ExitStack() as mirror, run_context(rom, spend) as context:
        try:
            if fork:
                folder = lifecycle.fork(folder, kind_of, context, checkpoint, overrides or ())
            mirror.enter_context(mirrored([folder]))
            lifecycle.resume(folder, kind_of, context, None if fork else checkpoint)
        except RunError as error:
            failures.append(error)
    conclude_runs([folder], failures, as_json)


def exam(
    path: Annotated[
        Path,
        Argument(metavar="RUN|BUNDLE", help="A run's folder, or a bundle's.", show_default=False),
    ],
    final: Annotated[
        bool, Option("--final", help="Close an unfinished run by holding its final sitting.")
    ] = False,
    seed: Annotated[
        int | None,
        Option(metavar="N", help="For a bundle: your own seed; by default, a random one."),
    ] = None,
    modules: Modules = None,
    spend: Spend = None,
    rom: Rom = None,
    as_json: JsonFlag = False,
) -> None:
    """Hold a further sitting of a run, or your own of a bundle.

    A run's is recorded, and never replaces the final one. Nothing is written into a bundle.
    """
    from audit.bundle.layout import is_bundle
    from audit.exams.run_record import RunRecord
    from audit.record.folder import one_run
    from audit.runner.examining import examine
    from audit.studies.variants import kind_of

    import_modules(modules)
    if is_bundle(path):
        if final:
            raise InputError("--final is for a run", "a bundle's final sitting has been held")
        exam_bundle(path, seed, rom, as_json)
        return
    if seed is not None:
        hint = "a run's further sittings draw their own; or name a bundle"
        raise InputError(f"--seed is for a bundle, and {path} is none", hint)
    folder = one_run(path)
    with mirrored([folder]), run_context(rom, spend) as context:
        sitting = examine(folder, kind_of, context, final)
    grades = RunRecord.from_history(folder.read_history()).grades(sitting) if sitting else []
    if as_json:
        held = sitting and {"number": sitting.number, "kind": sitting.kind}
        rows = [asdict(grade) | {"standing": grade.standing} for grade in grades]
        say_json({"runs": [with_verdict(folder)], "sitting": held, "grades": rows})
        return
    if sitting:
        say(f"Sitting {sitting.number} ({sitting.kind})")
        say_grades(grades)
        say()
    say_verdicts([with_verdict(folder)])


def run_study(
    variants: Sequence["Experiment"],
    runs: Path,
    seeds: Sequence[int],
    rom: Path | None,
    workers: int | None,
    as_json: bool,
    cluster: "Scheduler | None" = None,
) -> None:
    from audit.record.folder import is_run
    from audit.runner.jobs import plan

    jobs = plan(variants, runs, seeds)
    failures = do_jobs(jobs, rom, workers, cluster)
    begun = [job.folder for job in jobs if is_run(job.folder.path)]
    conclude_runs(begun, failures, as_json, hint_resume=len(jobs) == 1)


def do_jobs(
    jobs: Sequence["Job"],
    rom: Path | None,
    workers: int | None,
    cluster: "Scheduler | None",
    on_position: "OnPosition | None" = None,
) -> list[AuditError]:
    """Does those that are not finished, and says what is left of a study afterwards."""
    from audit.runner.jobs import twins
    from audit.studies.pool import execute

    for names in twins(list({job.experiment.variant: job.experiment for job in jobs}.values())):
        note(f"note: {' and '.join(names)} have the same settings, so their runs will be the same")
    waiting = [job for job in jobs if not job.finished]
    if skipped := len(jobs) - len(waiting):
        note(f"{skipped} of {len(jobs)} already finished; to run again, give another --runs folder")
    with mirrored([job.folder for job in waiting]), run_context(rom) as context:
        failures = execute(waiting, replace(context, on_position=on_position), workers, cluster)
    if len(jobs) > 1 and (left := sum(not job.finished for job in waiting)):
        note(f"{left} of {len(jobs)} runs not finished")
        note("hint: repeat the command to go on with them")
    return failures


def mirrored(folders: Sequence["RunFolder"]) -> AbstractContextManager[None]:
    """One MLflow mirror for these runs of one study."""
    from audit.mirror.background import mirroring
    from audit.mirror.destination import runs_folder_of

    runs = runs_folder_of(folders[0].path.resolve().parent) if folders else RUNS
    return mirroring(runs, [folder.path for folder in folders], note)


@contextmanager
def run_context(rom: Path | None, spend: Sequence[str] | None = None) -> Iterator["Context"]:
    """Shows progress, and turns signals into a request to stop."""
    from audit.cli.progress import showing_progress
    from audit.runner.context import Context
    from audit.runner.stopping import listening

    limits: Mapping[str, float] = {}
    if spend:
        from audit.live.game import spending

        limits = spending.read(spend)
    with listening() as stop, showing_progress() as show:
        yield Context(
            rom,
            stop=stop,
            on_progress=show,
            on_study_progress=show.study,
            on_notice=show.notice,
            spend=limits,
        )


def conclude_runs(
    runs: Sequence["RunFolder"],
    failures: Sequence[AuditError],
    as_json: bool,
    hint_resume: bool = True,
) -> None:
    summaries = list(map(with_verdict, runs))
    if as_json:
        say_json({"runs": summaries})
    else:
        say_verdicts(summaries)
    for summary in summaries:
        if hint_resume and not failures and summary["status"] == "stopped":
            note(f"hint: go on with `audit resume {shlex.quote(summary['path'])}`")
    for failure in failures:
        note_error(failure)
    if failures:
        raise Exit(1)
