"""Speeding up the start of a command or a worker. A user's own process is left as it is."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Between collections. At Python's 700 they slow every large import; at far more than this,
# dropped emulators would pile up, since each is a megabyte in few objects.
_ALLOCATIONS = 5_000

_tuned = False


def tune_process() -> None:
    global _tuned
    _tuned = True
    gc.set_threshold(_ALLOCATIONS)
    gc.freeze()  # the modules imported so far are never garbage, so no collection need visit them


@contextmanager
def hide_module(module: str) -> Iterator[None]:
    """In a tuned process, a library that is imported meanwhile does without this module."""
    if not _tuned or module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]
