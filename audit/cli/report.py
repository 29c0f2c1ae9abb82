"""`audit report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from audit.cli.options import Public
from audit.cli.output import JsonFlag, note, say, say_json


def report(
    path: Annotated[
        Path, Argument(metavar="RUN|RUNS_DIR|BUNDLE", help="A run, a folder of runs or a bundle.")
    ],
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where the pages and charts go.")],
    run: Annotated[
        str | None, Option("--run", metavar="ID", help="The one run to give sections of its own.")
    ] = None,
    public: Public = None,
    as_json: JsonFlag = False,
) -> None:
    """Render the report of runs or of a bundle."""
    from audit.publish.report import write_report

    done = write_report(path, out, note, run, public or ())
    if as_json:
        pages = {"report": str(done.html), "markdown": str(done.markdown)}
        say_json({**pages, "charts": list(map(str, done.charts)), "runs": done.runs})
    else:
        say(f"report  {done.html}")
