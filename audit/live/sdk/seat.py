"""All that passes between a live agent and wherever it is playing."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

State = dict[str, Any]


class Stopped(BaseException):
    """Unwinds an agent whose play has ended. `except Exception` lets it pass."""


class Rewound(BaseException):
    """Unwinds an agent whose game a person has taken back."""


class Seat(Protocol):
    def state(self) -> State: ...

    def screenshot(self) -> bytes: ...

    def play(self, steps: Sequence[Mapping[str, Any]]) -> State: ...

    def save(self, name: str, shared: bool) -> bool: ...

    def load(self, name: str) -> bool: ...

    def emit(self, type: str, payload: Mapping[str, Any]) -> None: ...

    def begin_turn(self, goal: str | None) -> None: ...

    def end_turn(self, error: BaseException | None) -> None: ...

    def should_stop(self) -> bool: ...
