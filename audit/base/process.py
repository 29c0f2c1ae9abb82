"""Liberties that only a process of our own may take: a command or a worker, never a user's."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Between collections. At Python's 700 they slow every large import; at far more than this,
# dropped emulators would pile up, since each is a megabyte in few objects.
_ALLOCATIONS = 5_000

_claimed = False


def claim() -> None:
    global _claimed
    _claimed = True
    gc.set_threshold(_ALLOCATIONS)


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """In a process of our own, a library that is imported meanwhile does without this module."""
    if not _claimed or module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]
