"""Where a run's declaration, and so its author's own files, now lie."""

import os
from pathlib import Path

from audit.base.hashing import file_sha256
from audit.record.entry_types import StartEntry


def possible_homes(run: Path, start: StartEntry) -> list[Path]:
    """The run may have moved with its workspace or away from it, or the workspace without it."""
    homes = [run.resolve() / each for each in start["home"]]
    parts = homes[-1].parts
    homes += (Path.cwd().joinpath(*parts[depth:]) for depth in range(len(parts), 0, -1))
    named = dict.fromkeys(Path(os.path.normpath(home)) for home in homes)
    return [home for number, home in enumerate(named) if number == 0 or home.is_dir()]


def home_of(run: Path, start: StartEntry) -> Path | None:
    """The folder that holds those files just as the run bound them, if there is one."""
    bound = {n: sha for n, sha in start["binding"]["source"]["files"].items() if n[:2] == "./"}
    for home in possible_homes(run, start):
        if all((home / n).is_file() and file_sha256(home / n) == bound[n] for n in bound):
            return Path(home).resolve()
    return None
