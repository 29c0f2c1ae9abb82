"""`audit check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument

from audit.base.errors import DocumentError
from audit.base.findings import Finding
from audit.cli.options import Overrides
from audit.cli.output import JsonFlag, conclude


def check(
    files: Annotated[
        list[Path] | None,
        Argument(
            metavar="[FILE]...", help="Declarations or game profiles; by default, experiments/*."
        ),
    ] = None,
    overrides: Overrides = None,
    as_json: JsonFlag = False,
) -> None:
    """List every mistake in declarations and profiles.

    The files that a declaration names are checked with it.
    """
    from audit.running.experiment import check_file, declarations_in

    paths = [each for path in files or [Path("experiments")] for each in declarations_in(path)]
    findings: list[Finding] = []
    for path in paths:
        try:
            if path.stem == "agents":
                _check_agents(path, overrides or ())
            else:
                check_file(path, overrides or ())
        except DocumentError as error:
            findings += error.findings
    clean = f"ok: {paths[0]}" if len(paths) == 1 else f"ok: {len(paths)} files"
    conclude(findings, as_json, clean)


def _check_agents(path: Path, overrides: Sequence[str]) -> None:
    """As `audit serve` reads it for its default game, unless it only shares the name."""
    from audit.base.document import read_document
    from audit.games.profile import shipped_profile
    from audit.live.server.roster import Roster
    from audit.running.experiment import check_file

    values = read_document(path).value
    if isinstance(values, dict) and "agents" in values:
        Roster(path, "practice", shipped_profile("practice"))
    else:
        check_file(path, overrides)
