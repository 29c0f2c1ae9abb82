"""How a call finds the run that it is made in, with no help from the agent's author."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol
from weakref import WeakSet


class Meter(Protocol):
    def admit_call(self) -> None:
        """Raises if no more may be asked of a model."""

    def record_call(self, call: dict[str, Any]) -> dict[str, Any] | None:
        """Its `status` is `started`, `retry` or how it ended.

        For a call that starts again after an interruption, this may return how it ended then.
        """

    def has_ended(self) -> bool:
        """Whether play has. This does not wait."""


class NoCalls:
    """A meter for where no call may be made."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def admit_call(self) -> None:
        raise self._error

    def record_call(self, call: dict[str, Any]) -> None:
        raise self._error

    def has_ended(self) -> bool:
        return True


_own: ContextVar[Meter] = ContextVar("meter")
_active: list[Meter] = []
_left_behind: WeakSet[threading.Thread] = WeakSet()


@contextmanager
def metering(meter: Meter) -> Iterator[None]:
    token, before = _own.set(meter), set(threading.enumerate())
    _active.append(meter)
    try:
        yield
    finally:
        _left_behind.update(set(threading.enumerate()) - before)
        _active.remove(meter)
        _own.reset(token)


def current_meter() -> Meter | None:
    """This thread's. A thread that an agent started has none, and takes the newest.

    If it outlives the agent's play, its next call ends it.
    """
    meter = _own.get(next(reversed(_active), None))
    if meter is None and threading.current_thread() in _left_behind:
        return NoCalls(SystemExit())
    return meter
