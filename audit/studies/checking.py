"""Finding the files that `audit check` is asked for, and reading each as what it holds."""

from collections.abc import Callable, Sequence
from pathlib import Path

from audit.base.document import read_document
from audit.base.errors import InputError
from audit.declare.reader import FILE_NAMES, find_declaration
from audit.envs.gameboy.profile import read_profile
from audit.runner.experiment import variants_of
from audit.studies.benchmarks.file import is_benchmark, read_benchmark


def declarations_in(path: Path) -> list[Path]:
    """The file itself, a folder's declaration, or those of the experiments in a folder."""
    if not path.is_dir() or any((path / name).is_file() for name in FILE_NAMES):
        return [find_declaration(path)]
    return sorted(f for name in FILE_NAMES for f in path.glob(f"*/{name}")) or [
        find_declaration(path)
    ]


def check_file(
    path: Path, overrides: Sequence[str] = (), check_roster: Callable[[Path], None] | None = None
) -> None:
    """Raises `DocumentError` with the mistakes of a declaration, profile, benchmark or roster.

    A roster is the server's to read, which lies above this layer.
    """
    document = read_document(path)
    keys = document.value.keys() if isinstance(document.value, dict) else set()
    listed = "agents" in keys or path.stem == "agents"
    roster = check_roster if listed and keys.isdisjoint(("question", "game")) else None
    profile = "agent" not in keys and keys & {"rom", "extends"}
    if overrides and (roster or profile or is_benchmark(document.value)):
        raise InputError(f"--set changes a declaration, which {path} is not", "check it apart")
    if roster:
        roster(path)
    elif profile:
        read_profile(path)
    elif is_benchmark(document.value):
        read_benchmark(document)
    else:
        variants_of(document, path, overrides)
