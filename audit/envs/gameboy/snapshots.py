"""Putting a console at the end of a route, without replaying all of it each time."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from math import inf

from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.episodes import steps_of
from audit.envs.gameboy.steps import decode
from audit.envs.routes import Leg, Place, length

_WORTH_A_SNAPSHOT = 600  # frames; replaying fewer is quicker than saving a state
_WORTH_A_REPLAY = 40  # frames; so few cost nothing beside the loading of a state
_SNAPSHOTS_KEPT = 2000  # about 10 KB each


class SnapshotCache:
    """Snapshots of one game, for any of its consoles and any thread. Losing one costs only time.

    Args:
        spacing: The frames after which a long replay leaves a snapshot on its way. Without it,
            one is left only at the end of a leg that has been worth it.
    """

    def __init__(self, spacing: float = inf) -> None:
        self._spacing = spacing
        self._lock = threading.Lock()
        self._episodes: OrderedDict[Hashable, dict[int, Snapshot]] = OrderedDict()
        """By episode and steps into it. The least recently used episode comes first."""
        self._count = 0
        self._replayed: Counter[Place] = Counter()
        """The frames spent on reaching each place, in all the returns to it."""
        self._routes: dict[str, Mapping[str, int]] = {"": {}}
        """The steps to each milestone along each route that has been played from power-on."""

    def get(self, place: Place) -> Snapshot | None:
        return self._episodes.get(place.episode, {}).get(place.steps)

    def keep(self, episode: Hashable, steps: int, snapshot: Snapshot) -> None:
        with self._lock:
            kept = self._episodes.setdefault(episode, {})
            self._episodes.move_to_end(episode)
            self._count += steps not in kept
            kept[steps] = snapshot
            if self._count > _SNAPSHOTS_KEPT:
                oldest = next(iter(self._episodes))
                self._episodes[oldest].pop(next(iter(self._episodes[oldest])))
                self._count -= 1
                if not self._episodes[oldest]:
                    del self._episodes[oldest]

    def go(self, console: Console, legs: Sequence[Leg], at: Place | None = None) -> None:
        """Goes to the end of the last leg. `at` is where the console is, if that is known."""
        first, taken = self._restore_nearest(console, legs, at)
        frames = 0
        for end, route in legs[first:]:
            steps = steps_of(route)[taken : end.steps]
            for number, step in enumerate(steps, taken + 1):
                frames += step.hold + step.release
                spaced = frames >= self._spacing
                console.play(step, draw=spaced or number == end.steps)
                if spaced:
                    self.keep(end.episode, number, console.snapshot())
                    frames = 0
            taken = 0
            if self._spacing == inf and self._is_worth_keeping(end, frames):
                self.keep(*end, console.snapshot())
                frames = 0

    def go_along(self, console: Console, route: str) -> Mapping[str, int]:
        """Goes to the end of a route from power-on. Returns the steps to each milestone on it.

        A route that extends a known one is replayed only from that one's end.
        """
        known = (each for each in self._routes if not each or each in self._episodes)
        parent = max(filter(route.startswith, known), key=len)
        console.restore(self._episodes[parent][0] if parent else console.power_on)
        if route != parent:
            taken = length(parent)
            further = console.follow(decode(route)[taken:])
            reached = {**self._routes[parent], **{key: taken + n for key, n in further.items()}}
            self.keep_route(route, reached, console.snapshot())
        return self._routes[route]

    def end_of(self, route: str) -> Snapshot:
        """The snapshot that `keep_route` was just given."""
        return self._episodes[route][0]

    def keep_route(self, route: str, reached: Mapping[str, int], snapshot: Snapshot) -> None:
        self._routes[route] = reached
        self.keep(route, 0, snapshot)

    def _restore_nearest(
        self, console: Console, legs: Sequence[Leg], at: Place | None
    ) -> tuple[int, int]:
        """Returns the leg that the console is then on, and the steps that it has taken of it."""
        for index in reversed(range(len(legs))):
            end = legs[index][0]
            nearest = self._nearest(*end)
            from_steps = nearest[0] if nearest else 0
            if at and at.episode == end.episode and from_steps <= at.steps <= end.steps:
                return index, at.steps
            if nearest:
                console.restore(nearest[1])
                return index, from_steps
        console.restore(console.power_on)
        return 0, 0

    def _nearest(self, episode: Hashable, steps: int) -> tuple[int, Snapshot] | None:
        """The last snapshot of an episode that is no further into it than this."""
        if episode not in self._episodes:
            return None
        with self._lock:
            kept = self._episodes.get(episode, {})
            best = max((taken for taken in kept if taken <= steps), default=None)
            if best is None:
                return None
            self._episodes.move_to_end(episode)
            return best, kept[best]

    def _is_worth_keeping(self, place: Place, frames: int) -> bool:
        if len(self._replayed) > 10 * _SNAPSHOTS_KEPT:
            self._replayed.clear()
        self._replayed[place] += frames
        return self._replayed[place] >= _WORTH_A_SNAPSHOT and frames >= _WORTH_A_REPLAY
