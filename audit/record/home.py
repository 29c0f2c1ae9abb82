"""Where a run's declaration, and so its author's own files, now lie."""

from pathlib import Path

from audit.base.hashing import file_sha256
from audit.record.entry_types import StartEntry


def home_of(run: Path, start: StartEntry) -> Path | None:
    """The folder that holds those files just as the run bound them, if there is one."""
    bound = {n: sha for n, sha in start["binding"]["source"]["files"].items() if n[:2] == "./"}
    # The run may have been moved together with its workspace, or away from it.
    for home in (run.resolve() / each for each in start["home"]):
        if all((home / n).is_file() and file_sha256(home / n) == bound[n] for n in bound):
            return Path(home).resolve()
    return None
