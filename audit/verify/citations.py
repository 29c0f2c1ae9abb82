"""The hash by which a decision cites a run or a bundle.

A bundle's is its manifest's. A run's is that of a line of its ledger, which binds every line and
checkpoint before it. A ledger only grows, so the citation survives resuming and further sittings,
and does not survive a rewriting. The run's id, the hash of its first line, is a citation too.
"""

from collections.abc import Collection, Iterator
from pathlib import Path

from audit.base.errors import EvidenceError, InputError
from audit.bundle.layout import is_bundle
from audit.record.folder import RunFolder, find_runs, is_run
from audit.record.history import History
from audit.record.ledger import Position, read_entries
from audit.verify.levels import Options, Verification
from audit.verify.run import verify_run


def cite(path: Path) -> tuple[str, str]:
    """The kind, `run` or `bundle`, and the hash of evidence that verifies."""
    if is_bundle(path):
        return "bundle", _sound_bundle(path)
    folder, history = _sound_run(path)
    return "run", next(reversed(list(_own_lines(folder, history, to_the_close=True))))


def check_citation(path: Path, sha256: str) -> str | None:
    """Why the evidence at `path` is not what was cited, or None if it is."""
    try:
        if is_bundle(path):
            found = _sound_bundle(path)
            return None if found == sha256 else f"it is now bundle {found[:12]}"
        folder, history = _sound_run(path)
    except EvidenceError as error:
        return f"it does not verify: {error.findings[0] if error.findings else error.message}"
    if cited_lines(folder, history, [sha256]):
        return None
    return f"the ledger of the run that is there now, {history.run[:12]}, has no such line"


def cited_lines(folder: RunFolder, history: History, hashes: Collection[str]) -> set[str]:
    """Those of the hashes that cite this run."""
    return set(hashes).intersection(_own_lines(folder, history)) if hashes else set()


def _own_lines(folder: RunFolder, history: History, to_the_close: bool = False) -> Iterator[str]:
    """The hash of each line from the run's first. A fork's earlier lines are its parent's."""
    begun = False
    with folder.open_ledger() as ledger:
        for entry, after in read_entries(ledger, Position()):
            begun = begun or after.head == history.run
            if begun:
                yield after.head
            if after == history.position or (to_the_close and entry.get("status") == "finished"):
                return


def _sound_bundle(path: Path) -> str:
    from audit.verify.bundle import verify_bundle  # late, since it needs Arrow

    result = Verification()
    sha256 = verify_bundle(result, path, Options())
    if sha256 is None:
        raise _unsound(path, result)
    return sha256


def _sound_run(path: Path) -> tuple[RunFolder, History]:
    if not is_run(path):
        inside = find_runs([path]) if path.is_dir() else []
        hint = f"name one run, such as {inside[0].path}" if inside else "name the folder of one"
        raise InputError(f"{path} is neither a run nor a bundle", hint)
    result, folder = Verification(), RunFolder(path)
    history = verify_run(result, folder, Options())
    if history is None:
        raise _unsound(path, result)
    return folder, history


def _unsound(path: Path, result: Verification) -> EvidenceError:
    hint = "restore it from a copy; only evidence that verifies can be cited"
    return EvidenceError(f"{path} does not verify", hint, result.findings)
