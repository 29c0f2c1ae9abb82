"""Runs that a command's mirror had no time for. The next mirror to the same place takes them up."""

import os
from contextlib import suppress
from pathlib import Path

from audit.base.files import children
from audit.base.hashing import json_sha256, sha256
from audit.mirror.destination import Destination


class Backlog:
    """A file for each run, so that commands side by side need no lock. Paths are relative."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._folder = destination.home / "backlog" / json_sha256(destination.named)[:16]

    def add(self, run: Path) -> None:
        with suppress(OSError):  # `audit mlflow sync` needs no backlog
            self._destination.make_home()
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(run).write_bytes(self._relative(run))

    def discard(self, run: Path) -> None:
        with suppress(OSError):
            self._file(run).unlink()

    def runs(self) -> list[Path]:
        found = []
        for file in children(self._folder) if self._folder.is_dir() else ():
            with suppress(OSError):
                found.append((self._destination.runs / os.fsdecode(file.read_bytes())).resolve())
        return found

    def _relative(self, run: Path) -> bytes:
        return os.fsencode(os.path.relpath(run.resolve(), self._destination.runs))

    def _file(self, run: Path) -> Path:
        return self._folder / sha256(self._relative(run))[:16]
