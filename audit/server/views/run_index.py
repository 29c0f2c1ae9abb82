"""The runs below one folder. Each is known by a key, so no request ever names a path."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from audit.base.errors import EvidenceError
from audit.base.hashing import sha256
from audit.base.stored import read_stored_json
from audit.record.folder import DECLARATION, LEDGER, RunFolder, find_runs, is_run
from audit.server.views.entries import keeps_unsealed
from audit.server.views.models import ViewModel

KEY_DIGITS = 16


class ListedRun(ViewModel):
    key: str
    """Names the run in the other routes. It changes if the run's folder is moved."""
    path: str
    """Relative to the folder of runs."""
    status: str
    """`running`, `finished`, `stopped`, `failed`, `dead` or `damaged`."""
    reason: str | None
    name: str | None
    variant: str | None
    seed: int | None
    agent: str | None
    actions: int
    """Sealed ones and, while it runs, those since the last checkpoint."""
    milestones: list[str]
    claims: dict[str, bool]
    written: str | None
    """When its ledger last changed."""


class Listing(ViewModel):
    runs: list[ListedRun]
    """The most recently written first."""


class RunIndex:
    """A link to a run outside the folder is no part of it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._known: dict[str, RunFolder] = {}

    def read(self) -> dict[str, RunFolder]:
        self._known = {
            sha256(os.fsencode(folder.path.relative_to(self._root)))[:KEY_DIGITS]: folder
            for folder in find_runs([self._root] if self._root.is_dir() else [])
            if self._holds(folder)
        }
        return self._known

    def find(self, key: str) -> RunFolder | None:
        folder = self._known.get(key)
        return folder if folder and self._holds(folder) else self.read().get(key)

    def _holds(self, folder: RunFolder) -> bool:
        return is_run(folder.path) and folder.path.resolve().is_relative_to(self._root.resolve())


def listing(root: Path) -> Listing:
    runs = [_listed(key, folder, root) for key, folder in RunIndex(root).read().items()]
    return Listing(runs=sorted(runs, key=lambda run: run.written or "", reverse=True))


def _listed(key: str, folder: RunFolder, root: Path) -> ListedRun:
    summary = folder.summary_or_damage()
    agent = written = None
    with suppress(EvidenceError, KeyError, TypeError):
        agent = str(read_stored_json(folder.path / DECLARATION)["agent"]["kind"])
    if keeps_unsealed(summary["status"], agent):
        summary["actions"] += summary["unsealed_actions"]
        summary["milestones"] += summary["unsealed_milestones"]
    with suppress(OSError):
        changed = datetime.fromtimestamp((folder.path / LEDGER).lstat().st_mtime, UTC)
        written = changed.isoformat(timespec="milliseconds")
    path = folder.path.relative_to(root).as_posix()
    known = {"key": key, "path": path, "agent": agent, "written": written}
    return ListedRun.model_validate(summary | known)
