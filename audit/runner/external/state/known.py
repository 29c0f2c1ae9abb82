"""The objects that a program has made before it trains, and will make again when it is resumed."""

from queue import Queue
from typing import Any

import numpy as np

from audit.base.hashing import sha256
from audit.runner.external.state.objects import ATOMS

_MOST_ITEMS = 32


class Known:
    """Each goes by the path at which it was first met, such as `agent.buffer`.

    One that is still there at a checkpoint is restored in place. Any other is built anew, so that
    nothing is written into an array which training had only replaced.
    """

    def __init__(self) -> None:
        self.paths: dict[int, str] = {}
        """By `id`."""
        self.objects: dict[str, Any] = {}
        self.left: set[int] = set()
        """Those that are not stored here: code, and what another file holds."""
        self.iterators: list[str] = []
        """The paths of those that are left, and move on all the same."""
        self.settings: dict[str, Any] = {}
        """Numbers, words and short lists, any of which may be a setting."""
        self.first_values: dict[str, Any] = {}
        """What those were at first, which tells a changed setting from what was learned."""
        self._held: list[Any] = []  # so that no `id` is used again

    def learn(self, value: Any, path: str) -> None:
        if id(value) not in self.paths:
            self._held.append(value)
            self.paths[id(value)], self.objects[path] = path, value

    def note_if_setting(self, value: Any, path: str) -> None:
        if path not in self.settings and (form := as_setting(value)) is not None:
            self.settings[path], self.first_values[path] = value, form

    def moved_on(self) -> list[str]:
        """The paths of those iterators, but for queues that hold nothing."""
        held = ((path, self.objects.get(path)) for path in self.iterators)
        return [path for path, each in held if not (isinstance(each, Queue) and each.empty())]

    def leave(self, value: Any, path: str) -> None:
        self.learn(value, path)
        self.left.add(id(value))


def as_setting(value: Any) -> Any:
    """Its form in `first_values`. None if it is too large to be a setting."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (bool, int, float):
        return value
    if isinstance(value, np.ndarray) and value.size <= _MOST_ITEMS and not value.dtype.hasobject:
        return _digest(value.tolist())
    short = type(value) in (list, tuple) and 0 < len(value) <= _MOST_ITEMS
    if value is None or type(value) is str or (short and {*map(type, value)} <= ATOMS):
        return _digest(value)
    return None


def _digest(value: Any) -> str:
    """A program's text may be a key or a password, and is only ever compared."""
    return sha256(ascii(value).encode())[:16]
