"""How a call finds the run that it is made in, with no help from the agent's author."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol


class Meter(Protocol):
    def admit_call(self) -> None:
        """Raises if no more may be asked of a model."""

    def record_call(self, call: dict[str, Any]) -> dict[str, Any] | None:
        """Its `status` is `started`, `retry` or how it ended.

        For a call that starts again after an interruption, this may return how it ended then.
        """

    def has_ended(self) -> bool:
        """Whether play has. This does not wait."""


_own: ContextVar[Meter] = ContextVar("meter")
_active: list[Meter] = []


@contextmanager
def metering(meter: Meter) -> Iterator[None]:
    token = _own.set(meter)
    _active.append(meter)
    try:
        yield
    finally:
        _active.remove(meter)
        _own.reset(token)


def current_meter() -> Meter | None:
    """This thread's. A thread that an agent started has none, and takes the newest."""
    return _own.get(next(reversed(_active), None))
