"""`audit mcp`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from audit.cli.options import RUNS, Overrides, Rom
from audit.cli.output import note


def mcp(
    file: Annotated[Path, Argument(metavar="FILE", help="A declaration, or its folder.")],
    runs: Annotated[Path, Option("--runs", metavar="DIR", help="Where runs are kept.")] = RUNS,
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, max=2**32 - 1, help="Which run; by default the first seed's."),
    ] = None,
    overrides: Overrides = None,
    rom: Rom = None,
) -> None:
    """Let an MCP client play a declared game.

    The client starts this command, and speaks to it on standard input and output. Starting it again
    goes on with the same run.
    """
    from audit.base.extras import require

    require("mcp", "audit mcp")

    from audit.mcp.play import Play
    from audit.mcp.server import serve
    from audit.studies.variants import load_variants

    serve(Play(load_variants(file, overrides or ()), runs, seed, rom, note))
