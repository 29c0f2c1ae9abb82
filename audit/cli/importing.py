"""`audit import`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from audit.base.errors import InputError
from audit.cli.options import RUNS
from audit.cli.output import JsonFlag, note, say_json, say_table


def import_logs(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", help="Logs, or folders that hold some.", show_default=False),
    ],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The method's name.")] = None,
    game: Annotated[
        str | None, Option("--game", metavar="ID", help="The environment's id.")
    ] = None,
    seed: Annotated[
        int | None, Option("--seed", metavar="N", min=0, max=2**32 - 1, help="The seed of one run.")
    ] = None,
    return_metric: Annotated[
        str | None, Option(metavar="NAME", help="The metric that is the training return.")
    ] = None,
    runs: Annotated[Path, Option("--runs", metavar="DIR", help="The folder of runs.")] = RUNS,
    as_json: JsonFlag = False,
) -> None:
    """Import TensorBoard, Stable-Baselines3 and MLflow logs.

    They stand beside your runs in curves and tables, and earn no claim. A name, a seed and an
    environment that are not given are taken from the log's settings and folders.
    """
    from audit.exams.grades import number
    from audit.tracker.importing.search import find_logs
    from audit.tracker.importing.storing import Told, check_runs_folder, check_told, store

    check_runs_folder(runs)
    logs = list({log.source: log for path in paths for log in find_logs(path)}.values())
    endings = list(dict.fromkeys(ending for log in logs for ending in log.endings))
    for ending in endings:
        note(f"warning: {ending}")
    if not (logs := [log for log in logs if any(log.metrics.values())]):
        hint = "name a folder with event files, monitor.csv or progress.csv, mlruns or mlflow.db"
        raise InputError(f"there is no logged metric in {', '.join(map(str, paths))}", hint)
    told = Told(name, game, seed, return_metric)
    check_told(logs, told)
    done = [store(log, told, runs) for log in logs]
    if as_json:
        rows = [asdict(each) | {"path": str(each.path)} for each in done]
        say_json({"runs": rows, "endings": endings})
        return
    cells = (
        (
            *(each.path, each.name, each.game or "unknown"),
            *("unknown" if each.seed is None else each.seed, f"{each.steps:,}"),
            "none" if each.training_return is None else number(each.training_return),
            ", ".join(each.formats),
        )
        for each in done
    )
    say_table(("run", "name", "game", "seed", "steps", "training return", "from"), cells)
    if any(each.game is None for each in done):
        note("hint: import again with --game ID, so that they stand beside that environment's runs")
    if any(each.training_return is None for each in done):
        note("hint: import again with --return-metric NAME, so that they have a score")
