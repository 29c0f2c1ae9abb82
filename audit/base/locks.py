"""Advisory locks on open files. A lock lasts until its file is closed or its process dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_RETRY_SECONDS = 0.02


def try_lock(file: BinaryIO, timeout: float = 0) -> bool:
    """Takes the exclusive lock. False if someone else still holds it after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not _acquire(file, fcntl.LOCK_EX):
        if time.monotonic() >= deadline:
            return False
        time.sleep(_RETRY_SECONDS)
    return True


def is_locked(file: BinaryIO) -> bool:
    """Whether someone else holds the exclusive lock. If not, `file` holds a shared one."""
    return not _acquire(file, fcntl.LOCK_SH)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Waits for the folder's exclusive lock. NFS cannot lock a folder, so there it goes without."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _acquire(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
