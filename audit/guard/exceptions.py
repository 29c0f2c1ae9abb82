"""The committed list of content that may pass, each entry pinned by hash and given a reason."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.base.files import replace_file
from audit.base.git import run_git
from audit.base.hashing import file_sha256, sha256
from audit.base.text import decode, read_text

FILE_NAME = ".audit-guard.yaml"
_MAX_BYTES = 128 * 1024
_HEADER = "# Content that `audit guard` lets pass. Add to it with `audit guard --allow`.\n"


class Exceptions:
    """The allowed digests. Parsing costs more than a small commit's scan, so it waits for need."""

    def __init__(self, name: str, read: Callable[[], str | None]) -> None:
        self._name = name
        self._read = read
        self._digests: set[str] | None = None

    @classmethod
    def on_disk(cls, path: Path) -> "Exceptions":
        return cls(str(path), lambda: read_text(path, _MAX_BYTES) if path.exists() else None)

    @classmethod
    def in_git(cls, root: Path, revision: str = "") -> "Exceptions":
        """The file in a revision or, by default, in the index: an unstaged exception is none."""

        def read() -> str | None:
            done = run_git(root, "cat-file", "blob", f"{revision}:{FILE_NAME}")
            return None if done.returncode else decode(done.stdout, FILE_NAME)

        return cls(FILE_NAME, read)

    def __contains__(self, digest: object) -> bool:
        return digest in self.check()

    def check(self) -> set[str]:
        """Returns the digests. Raises `DocumentError` if the file has mistakes."""
        if self._digests is None:
            self._digests = {entry["sha256"].lower() for entry in _parse(self._read(), self._name)}
        return self._digests


def allow(files: Sequence[Path], reason: str, listing: Path) -> list[Path]:
    """Pins files as they are now, and returns those that were not pinned already."""
    if not (reason := " ".join(reason.split())):
        raise InputError("an exception needs a reason", "add --reason 'why this may be public'")
    text = read_text(listing, _MAX_BYTES) if listing.exists() else None
    entries = _parse(text, str(listing))
    known = {entry["sha256"].lower() for entry in entries}
    added, new = [], []
    for file in files:
        if (digest := _digest(file)) not in known:
            known.add(digest)
            added.append(file)
            new.append({"path": _relative(file, listing), "sha256": digest, "reason": reason})
    if new:
        replace_file(listing, _extended(text, entries, new, str(listing)).encode())
    return added


def _parse(text: str | None, name: str) -> list[dict[str, str]]:
    if text is None:
        return []
    from audit.base.document import parse_document
    from audit.base.schema import conform

    document = parse_document(text, name)
    conform(document, "guard-exceptions")
    document.raise_findings()
    entries: list[dict[str, str]] = document.value["exceptions"]
    return entries


def _extended(text: str | None, old: list[Any], new: list[Any], name: str) -> str:
    """Appends, which keeps comments. A file laid out so that this fails is written afresh."""
    if text:
        appended = text.rstrip("\n") + "\n" + _formatted(new)
        try:
            if _parse(appended, name) == old + new:
                return appended
        except InputError:
            pass
    fresh = f"{_HEADER}version: 1\nexceptions:\n{_formatted(old + new)}"
    _parse(fresh, name)
    return fresh


def _formatted(entries: list[dict[str, str]]) -> str:
    def line(key: str, value: str) -> str:
        return f"{key}: {json.dumps(value, ensure_ascii=not value.isprintable())}\n"

    return "".join("  - " + "    ".join(map(line, entry, entry.values())) for entry in entries)


def _digest(file: Path) -> str:
    if file.is_symlink():
        return sha256(os.fsencode(file.readlink()))
    if not file.is_file():
        raise InputError(f"{file} is not a file", "name each file that may pass")
    return file_sha256(file)


def _relative(file: Path, listing: Path) -> str:
    """Where the file is, for the reader, without giving away folders outside the project."""
    path, folder = file.parent.resolve() / file.name, listing.parent.resolve()
    name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else file.name
    return os.fsencode(name).decode(errors="replace")
