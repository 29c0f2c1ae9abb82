"""The objects that a program has made before it trains, and will make again when it is resumed."""

from typing import Any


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
        self.numbers: dict[str, float] = {}
        """The first value of each, which tells a setting that has changed from what was learned."""
        self._held: list[Any] = []  # so that no `id` is used again

    def learn(self, value: Any, path: str) -> None:
        if id(value) not in self.paths:
            self._held.append(value)
            self.paths[id(value)], self.objects[path] = path, value

    def leave(self, value: Any, path: str) -> None:
        self.learn(value, path)
        self.left.add(id(value))
