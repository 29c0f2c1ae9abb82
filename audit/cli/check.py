"""`audit check`."""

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
            metavar="[FILE]...",
            help="Declarations, profiles, benchmarks or agents.yaml; by default, experiments/*.",
        ),
    ] = None,
    overrides: Overrides = None,
    as_json: JsonFlag = False,
) -> None:
    """List every mistake in the files that you write.

    The files that a declaration names are checked with it.
    """
    from audit.studies.checking import check_file, declarations_in

    paths = [each for path in files or [Path("experiments")] for each in declarations_in(path)]
    findings: list[Finding] = []
    for path in paths:
        try:
            check_file(path, overrides or (), _check_roster)
        except DocumentError as error:
            findings += error.findings
    clean = f"ok: {paths[0]}" if len(paths) == 1 else f"ok: {len(paths)} files"
    conclude(findings, as_json, clean)


def _check_roster(path: Path) -> None:
    """As `audit serve` reads it for its default game."""
    from audit.envs.gameboy.profile import shipped_profile
    from audit.server.agent_registry import AgentRegistry

    AgentRegistry(path, "practice", shipped_profile("practice"))
