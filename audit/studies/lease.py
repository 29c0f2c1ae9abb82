"""A file that a command keeps locked, in the runs folder, while a cluster works for it.

A worker that can see the file shares the file system. One that also finds it locked shares the
locks, on which a run's single writer depends. When the lock goes, the command is gone.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from audit.base.locks import is_locked, try_lock

_PREFIX = ".lease-"


@contextmanager
def leasing(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.resolve() / f"{_PREFIX}{os.urandom(8).hex()}"
    with path.open("xb") as file:
        try:
            try_lock(file, timeout=math.inf)
            yield path
        finally:
            path.unlink(missing_ok=True)
            with suppress(OSError):  # only if no run was begun in it
                folder.rmdir()


def is_held(lease: Path) -> bool:
    with suppress(OSError), lease.open("rb") as file:
        return is_locked(file)
    return False
