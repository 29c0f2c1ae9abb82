"""`audit benchmark single`, `run` and `search`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from audit.base.errors import AuditError, InputError, RunError
from audit.base.extras import require
from audit.cli.benchmark_options import BenchmarkOptions, with_shared_options
from audit.cli.output import note, note_error, say, say_json, say_table
from audit.cli.run import do_jobs, mirrored, run_context

if TYPE_CHECKING:
    from audit.base.document import Document
    from audit.envs.gameboy.profile import Profile
    from audit.runner.experiment import Experiment
    from audit.studies.benchmarks.baseline import Baseline
    from audit.studies.benchmarks.file import BenchmarkFile
    from audit.studies.benchmarks.results import Results
    from audit.studies.benchmarks.trials import Search

benchmark = Typer(help="Train PPO towards a tier, or search for its settings.")

_BEST_SHOWN = 10


@benchmark.command()
@with_shared_options
def single(options: BenchmarkOptions) -> None:
    """Train the baseline towards one tier."""
    _run_configs(options, None)


@benchmark.command()
@with_shared_options
def run(
    options: BenchmarkOptions,
    file: Annotated[Path, Argument(metavar="FILE", help="KantoRL's file, or a declaration.")],
) -> None:
    """Run each configuration of a file with each seed. Options override the file."""
    from audit.base.document import read_document
    from audit.declare.reader import find_declaration
    from audit.studies.benchmarks.file import is_declaration

    path = find_declaration(file)
    document = read_document(path)
    if is_declaration(document.value):
        _run_declared(options, path)
    else:
        _run_configs(options, document)


@benchmark.command()
@with_shared_options
def search(
    options: BenchmarkOptions,
    trials: Annotated[
        int, Option(metavar="N", min=1, max=10_000, help="Trials in all, earlier ones included.")
    ] = 50,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="KantoRL's file, for its settings and its space.")
    ] = None,
    confirm: Annotated[
        int, Option(metavar="N", min=1, max=1000, help="Fresh seeds that confirm the winner.")
    ] = 3,
) -> None:
    """Search with Optuna, and confirm the winner on unseen seeds.

    Repeating the command goes on with the same search.
    """
    from audit.base.document import read_document
    from audit.declare.writer import as_yaml
    from audit.studies.benchmarks.trials import DEFAULT_SPACE, Search

    file, base = _baseline(options, "search", read_document(config) if config else None)
    if file.configs:
        note(f"note: a search does not use 'configs'; `audit benchmark run {config}` does")
    if config and not file.space:
        note(f"note: {config} has no 'search_space', so the default one is searched")
    planned = Search(base, file.space or DEFAULT_SPACE, options.runs)
    if options.dry_run and options.as_json:
        say_json({"declaration": base.values, "search_space": planned.space})
    elif options.dry_run:
        space = as_yaml({"search_space": planned.space}).splitlines()
        say(as_yaml(base.values) + "\n".join(f"# {line}" for line in space))
    else:
        _search(options, planned, trials, confirm)


def _profile(options: BenchmarkOptions) -> "Profile":
    """A cluster's workers find their own ROMs, and a dry run needs none."""
    from audit.envs.gameboy.choice import choose_game
    from audit.envs.gameboy.profile import load_profile

    if options.game and (options.cluster or options.dry_run):
        return load_profile(options.game)
    return choose_game(options.game, options.rom).profile


def _baseline(
    options: BenchmarkOptions, kind: str, document: "Document | None"
) -> "tuple[BenchmarkFile, Baseline]":
    from audit.studies.benchmarks.baseline import baseline
    from audit.studies.benchmarks.file import BenchmarkFile, read_benchmark

    profile, file = _profile(options), BenchmarkFile()
    if document:
        file = read_benchmark(document, None if "tier" in options.settings else profile)
    base = baseline(
        kind, profile, options.game, {**file.settings, **options.settings}, options.overrides
    )
    if not options.cluster and not options.dry_run:
        require("learn", "a benchmark")
    for notice in file.notices:
        note(f"note: {notice}")
    note(f"{profile.title}, {base.tier} tier")
    return file, base


def _run_configs(options: BenchmarkOptions, document: "Document | None") -> None:
    from audit.declare.writer import as_yaml
    from audit.studies.benchmarks.declarations import check_declaration, declare_study
    from audit.studies.benchmarks.parameters import inexact_batch, translate

    file, base = _baseline(options, "benchmark", document)
    if document and file.space:
        command = f"audit benchmark search --config {shlex.quote(document.name)}"
        note(f"note: 'search_space' is not used here; `{command}` uses it")
    for name, config in file.configs.items():
        if "n_envs" in config and "n_envs" in options.settings:
            note(f"note: {name} keeps its own n_envs, {config['n_envs']}, in spite of --envs")
        if inexact := inexact_batch(config, base.values):
            note(f"note: {name}: {inexact}")
    variants = {name: translate(config, base.values) for name, config in file.configs.items()}
    values = {**base.values, "variants": variants} if variants else base.values
    if not options.dry_run:
        _conclude(options, *_run_study(options, declare_study(values, options.runs), base.tier))
        return
    check_declaration(values)
    if options.as_json:
        say_json({"declaration": values})
    else:
        say(as_yaml(values).rstrip())


def _run_declared(options: BenchmarkOptions, path: Path) -> None:
    """A declaration is run as it is, and each option that changes it is a recorded deviation."""
    from audit.studies.benchmarks.declarations import load_declared

    if options.game:
        raise InputError("a declaration names its own game", "leave out --game")
    variants, tier = load_declared(path, options.settings, options.overrides)
    if options.dry_run:
        say_json({variant.variant: variant.declaration.as_json() for variant in variants})
    else:
        _conclude(options, *_run_study(options, variants, tier, options.settings.get("seeds", ())))


def _search(options: BenchmarkOptions, planned: "Search", wanted: int, seeds: int) -> None:
    require("search", "a search")
    from audit.studies.benchmarks.declarations import declare_study
    from audit.studies.benchmarks.results import save, tables
    from audit.studies.benchmarks.search import run_search
    from audit.studies.benchmarks.trials import ranked, trials_table

    with mirrored(planned.open_folders(wanted)), run_context(options.rom) as context:
        trials, failures = run_search(planned, wanted, context, options.workers, options.cluster)
    states, best = [trial.state for trial in trials], ranked(trials)
    counts = {
        state: states.count(state) for state in ("complete", "pruned", "failed", "unfinished")
    }
    whole = len(trials) >= wanted and not counts["unfinished"] and not context.stop.reason
    results: Results = {"tier": planned.baseline.tier, "variants": [], "runs": []}
    if whole and best:
        values = planned.confirmation_values(trials, best[0], seeds)
        note(f"confirming trial {best[0].number} on fresh seeds, beside the baseline")
        results, more = _run_study(
            options, declare_study(values, options.runs), planned.baseline.tier
        )
        failures += more
    elif whole:
        failures.append(RunError("no trial ran to its end", "narrow the search space"))
    else:
        note("hint: the search is not finished; repeat the command to go on with it")
    results["search"] = {"path": str(planned.folder), "tried": len(trials), **counts}
    results["search"]["winner"] = best[0].as_json() if whole and best else None
    results["search"]["trials"] = [trial.as_json() for trial in trials]
    shown = [trials_table(trials, planned.space), *(tables(results) if results["runs"] else ())]
    results["results"] = str(save(planned.folder, results, shown))
    if not options.as_json:
        told = ", ".join(f"{number} {state}" for state, number in counts.items() if number)
        say(f"Trials: {len(trials)} tried ({told})" if trials else "Trials: 0 tried")
        if best:
            say("The best, whose scores flatter them because they were picked:\n")
            say_table(*trials_table(best[:_BEST_SHOWN], planned.space))
        say()
        if results["runs"]:
            say(f"Trial {best[0].number}, on seeds that the search never saw:\n")
    _conclude(options, results, failures)


def _run_study(
    options: BenchmarkOptions,
    variants: Sequence["Experiment"],
    tier: str,
    seeds: Sequence[int] = (),
) -> "tuple[Results, list[AuditError]]":
    """Takes the path of `audit run`, and saves the results beside the runs."""
    from audit.runner.jobs import plan, study_folder
    from audit.studies.benchmarks.results import gather, save, tables

    jobs = plan(variants, options.runs, seeds)
    failures = do_jobs(jobs, options.rom, options.workers, options.cluster)
    folder, results = study_folder(variants, options.runs), gather(jobs, tier)
    results |= {"path": str(folder)}
    return results | {"results": str(save(folder, results, tables(results)))}, failures


def _conclude(
    options: BenchmarkOptions, results: "Results", failures: Sequence[AuditError]
) -> None:
    from audit.studies.benchmarks.results import tables

    runs = results["runs"]
    if options.as_json:
        say_json(results)
    else:
        for table in tables(results) if runs else ():
            say_table(*table)
            say()
        for key in ("declaration", "results"):
            if key in results:
                say(f"{key.capitalize() + ':':<13}{results[key]}")
    if len(runs) == 1 and runs[0]["status"] == "stopped":
        note("hint: repeat the command to go on")
    cut_short = (run for run in runs if str(run["reason"]).startswith("discovered"))
    if any(not run["done_by_frozen_policy"] for run in cut_short):
        note("hint: training ended at the discovery; --no-early-stop lets the policy learn it")
    if len(results["variants"]) > 1:
        note(f"hint: `audit compare {shlex.quote(results['path'])}` says whether they truly differ")
    for failure in failures:
        note_error(failure)
    if failures:
        raise Exit(1)
