"""Reading a register: a folder with one file for each decision."""

import os
from pathlib import Path

from audit.base.errors import EvidenceError, InputError
from audit.base.files import is_plain_file
from audit.base.findings import Finding
from audit.decisions.chain import check_chain
from audit.decisions.committed import committed_entries
from audit.decisions.entry import Decision
from audit.decisions.names import is_entry_name, with_lf
from audit.decisions.page import stored_record

MAX_ENTRY_BYTES = 1024 * 1024


def is_register(folder: Path) -> bool:
    """Whether the folder holds an entry, or held one at git's HEAD."""
    if folder.is_file():
        return False
    return bool(_entry_files(folder) or committed_entries(folder, "HEAD"))


def read_register(folder: Path) -> list[Decision]:
    """The decisions, oldest first; none if there is no such folder yet.

    Raises `EvidenceError` if an entry was edited, removed or reordered. Cited evidence is not read.
    """
    decisions, findings = examine(folder)
    if findings:
        hint = "restore these entries from git, then try again"
        raise EvidenceError(f"the register {folder} does not verify", hint, findings)
    return decisions


def examine(
    folder: Path, earlier: dict[str, dict[str, bytes]] | None = None
) -> tuple[list[Decision], list[Finding]]:
    """Checks the entries against each other and against `earlier` ones, by default HEAD's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder", "name the register's folder")
    if earlier is None:
        earlier = {"HEAD": committed_entries(folder, "HEAD") or {}}
    return check_chain(folder, _entry_files(folder), earlier)


def project_of(folder: Path) -> Path:
    """The register's parent, which the paths of evidence start from."""
    return Path(os.path.normpath(folder / os.pardir))


def _entry_files(folder: Path) -> dict[str, bytes]:
    """What is named like an entry, and any other page that holds an entry's record."""
    files = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if is_entry_name(path.name):
            files[path.name] = _content(path)
        elif path.suffix.lower() == ".md" and not path.name.startswith("."):
            record = stored_record(with_lf(data := _content(path)))
            if isinstance(record, dict) and "follows" in record:
                files[path.name] = data
    return files


def _content(path: Path) -> bytes:
    """Nothing, which fits no entry's hash, for a link, a pipe or a folder."""
    if not is_plain_file(path):
        return b""
    with path.open("rb") as file:
        return file.read(2 * MAX_ENTRY_BYTES)  # room for CRLF line ends
