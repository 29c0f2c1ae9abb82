"""`audit mlflow sync` and `audit mlflow ui`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from audit.base.errors import InputError
from audit.cli.options import RUNS
from audit.cli.output import JsonFlag, note, note_error, say, say_json, say_table

if TYPE_CHECKING:
    from audit.mirror.destination import Destination
    from audit.mirror.sync import Mirror

mlflow = Typer(
    rich_markup_mode=None,
    help="Mirror runs to MLflow, and open its page.\n\nRuns go to MLFLOW_TRACKING_URI, or else to "
    "a store in the runs folder. They are mirrored as they go, unless AUDIT_MLFLOW=off.",
)

_TRAINING_VIEW = "/#/experiments?workflowType=machine_learning"

Folder = Annotated[
    Path | None,
    Argument(metavar="[DIR]", help="A runs folder, a study or a run.", show_default="runs"),
]
SameFolder = Annotated[Path | None, Option("--runs", metavar="DIR", help="The same as DIR.")]


@mlflow.command()
def sync(folder: Folder = None, runs: SameFolder = None, as_json: JsonFlag = False) -> None:
    """Send MLflow whatever it lacks. Nothing is sent twice."""
    destination, mirror = _prepare(folder, runs)
    mirror.catch_up(note)
    rows = [
        {
            "path": str(follower.folder.path),
            "standing": "failed" if follower.folder.path in mirror.failures else follower.standing,
            "points": follower.points,
        }
        for follower in mirror.followers
    ]
    if as_json:
        say_json({"ok": not mirror.failures, "destination": str(destination), "runs": rows})
    else:
        say_table(("run", "standing", "points sent"), (list(row.values()) for row in rows))
        say(f"\nstore  {destination}")
    for failure in mirror.failures.values():
        note_error(failure)
    if mirror.failures:
        raise Exit(1)


@mlflow.command()
def ui(
    folder: Folder = None,
    runs: SameFolder = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1; 0 is any free port.")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Catch up, and open MLflow's page. Ctrl-C stops its server."""
    from audit.mirror.destination import VARIABLE, MirrorError
    from audit.mirror.server import free_port, serving
    from audit.mirror.store import Store

    destination, mirror = _prepare(folder, runs)
    if destination.is_server:
        _show(str(destination), mirror, browser)
        return
    if destination.database is None:
        hint = f"open that service's own page, or unset {VARIABLE}"
        raise InputError(f"{destination} is neither a server nor an SQLite file", hint)
    free_port(port)
    note(f"starting MLflow's server on {destination}")
    Store(destination)  # which makes the store, if need be, whole or not at all
    with (
        suppress(KeyboardInterrupt),
        serving(destination.uri, destination.artifacts, port) as (url, server),
    ):
        _show(url, mirror, browser)
        note("up to date; Ctrl-C stops the server")
        server.wait()
        raise MirrorError("MLflow's server stopped", "start it again")


def _prepare(folder: Path | None, runs: Path | None) -> tuple["Destination", "Mirror"]:
    from audit.base.extras import require
    from audit.mirror.destination import Destination, runs_folder_of
    from audit.mirror.sync import Mirror
    from audit.record.folder import find_runs

    if folder and runs:
        raise InputError("the folder is given twice", "drop --runs")
    require("mlflow", "`audit mlflow`")
    path = folder or runs or RUNS
    found = [run.path for run in find_runs([path])]
    if not found:
        raise InputError(f"there is no run in {path}", "start one with `audit run FILE`")
    destination = Destination.of(runs_folder_of(path))
    return destination, Mirror(destination, found)


def _show(url: str, mirror: "Mirror", browser: bool) -> None:
    import webbrowser

    say(url)
    mirror.catch_up(note)
    for failure in mirror.failures.values():
        note_error(failure)
    if browser:
        webbrowser.open(url.rstrip("/") + _TRAINING_VIEW)
