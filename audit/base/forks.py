"""What a forked child must not inherit: our locks, our workers' pipes and our signal handlers."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakSet

_files: WeakSet[Any] = WeakSet()
_actions: list[Callable[[], object]] = []


def keep_from_forks(*files: Any) -> None:
    """In a child, the descriptors of these open files lead nowhere."""
    _files.update(files)


@contextmanager
def in_forks(action: Callable[[], object]) -> Iterator[None]:
    """Each child that is forked during the block does this first."""
    _actions.append(action)
    try:
        yield
    finally:
        with suppress(ValueError):  # a child has none
            _actions.remove(action)


def _after_fork() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for file in list(_files):
        if not file.closed:  # the number stays taken, since the object will close it
            os.dup2(nowhere, file.fileno(), inheritable=False)
    os.close(nowhere)
    _files.clear()
    while _actions:
        _actions.pop()()


os.register_at_fork(after_in_child=_after_fork)
