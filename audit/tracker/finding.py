"""Finding all that holds results below some folders: runs, imported runs and bundles."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from audit.base.errors import InputError
from audit.bundle.layout import is_bundle
from audit.record.folder import RunFolder, find_runs
from audit.tracker.imported import FACTS, is_imported


class Found(NamedTuple):
    runs: list[RunFolder]
    imported: list[Path]
    bundles: list[Path]

    @classmethod
    def of(cls, folders: Sequence[Path]) -> "Found":
        runs = [RunFolder(path) for path in folders if not is_imported(path)]
        return cls(runs, list(filter(is_imported, folders)), [])

    @property
    def folders(self) -> list[Path]:
        """Of the runs, imported or not."""
        return [*(each.path for each in self.runs), *self.imported]


def find(paths: Sequence[Path]) -> Found:
    """Each once."""
    runs = find_runs(paths)
    known = {str(each.path) for each in runs}
    imported: dict[Path, Path] = {}
    bundles: dict[Path, Path] = {}
    for path in paths:
        for top, folders, files in os.walk(path):
            here = Path(top)
            if FACTS in files:
                imported.setdefault(here.resolve(), here)
            elif str(here) not in known and is_bundle(here):
                bundles.setdefault(here.resolve(), here)
            elif str(here) not in known:
                folders[:] = sorted(
                    n for n in folders if n[0] != "." and str(here / n) not in known
                )
                continue
            folders.clear()
    return Found(runs, list(imported.values()), list(bundles.values()))


def find_some(paths: Sequence[Path]) -> Found:
    if not any(found := find(paths)):
        message = f"there is no run or bundle in {', '.join(map(str, paths))}"
        raise InputError(message, "`audit ls` lists runs")
    return found
