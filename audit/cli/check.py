"""`audit check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument

from audit.base.errors import DocumentError, InputError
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
    paths = [found for path in files or [Path("experiments")] for found in declarations_in(path)]
    findings: list[Finding] = []
    for path in paths:
        try:
            check_file(path, overrides or ())
        except DocumentError as error:
            findings += error.findings
    clean = f"ok: {paths[0]}" if len(paths) == 1 else f"ok: {len(paths)} files"
    conclude(findings, as_json, clean)


def declarations_in(path: Path) -> list[Path]:
    """The file itself, a folder's declaration, or those of the experiments in a folder."""
    from audit.declare.reader import FILE_NAMES, find_declaration

    below = sorted(file for name in FILE_NAMES for file in path.glob(f"*/{name}"))
    if below and not any((path / name).is_file() for name in FILE_NAMES):
        return below
    return [find_declaration(path)]


def check_file(path: Path, overrides: Sequence[str] = ()) -> None:
    """Raises `DocumentError` for a faulty declaration, profile, benchmark or agents.yaml."""
    from audit.base.document import read_document
    from audit.envs.gameboy.profile import read_profile, shipped_profile
    from audit.studies.benchmarks.file import is_benchmark, read_benchmark
    from audit.studies.variants import variants_of

    document = read_document(path)
    keys = document.value.keys() if isinstance(document.value, dict) else set()
    is_agents = ("agents" in keys or path.stem == "agents") and not keys & {"question", "game"}
    is_profile = "agent" not in keys and keys & {"rom", "extends"}
    if overrides and (is_agents or is_profile or is_benchmark(document.value)):
        raise InputError(f"--set changes a declaration, which {path} is not", "check it apart")
    if is_agents:  # as `audit serve` reads it for its default game
        from audit.server.agent_registry import AgentRegistry

        AgentRegistry(path, "practice", shipped_profile("practice"))
    elif is_profile:
        read_profile(path)
    elif is_benchmark(document.value):
        read_benchmark(document)
    else:
        variants_of(document, path, overrides)
