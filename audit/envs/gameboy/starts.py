"""The states at the ends of routes from power-on, each replayed once."""

from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.steps import decode, length


class Starts:
    def __init__(self, console: Console) -> None:
        """The console must be just powered on."""
        self._console = console
        self.power_on = console.snapshot()
        self._known: dict[str, tuple[Snapshot, dict[str, int]]] = {"": (self.power_on, {})}

    def go(self, route: str) -> dict[str, int]:
        """Puts the console at the end of an encoded route. Returns the steps to each milestone.

        A route that extends a known one is replayed only from that one's end.
        """
        parent = max(filter(route.startswith, self._known), key=len)
        snapshot, reached = self._known[parent]
        self._console.restore(snapshot)
        if route != parent:
            taken = length(parent)
            further = self._console.follow(decode(route)[taken:])
            reached = reached | {key: taken + steps for key, steps in further.items()}
            self._known[route] = self._console.snapshot(), reached
        return reached
