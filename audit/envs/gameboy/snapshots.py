"""Going back to a place in an earlier episode."""

from collections import Counter, OrderedDict

from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.episodes import Leg, Place
from audit.envs.gameboy.steps import decode, frames_in

_WORTH_A_SNAPSHOT = 600  # frames; replaying fewer is quicker than saving a state
_WORTH_A_REPLAY = 40  # frames; so few cost nothing beside the loading of a state
_SNAPSHOTS_KEPT = 2000  # about 10 KB each


class Returns:
    """Puts consoles at places, replaying from the nearest snapshot that it has kept."""

    def __init__(self, power_on: Snapshot) -> None:
        self._power_on = power_on
        self._snapshots: OrderedDict[Place, Snapshot] = OrderedDict()
        self._replayed: Counter[Place] = Counter()
        """The frames spent on reaching each place, in all the returns to it."""

    def go(self, console: Console, legs: list[Leg]) -> None:
        known = max((n for n, (end, _) in enumerate(legs) if end in self._snapshots), default=-1)
        if known < 0:
            console.restore(self._power_on)
        else:
            self._snapshots.move_to_end(legs[known][0])
            console.restore(self._snapshots[legs[known][0]])
        frames = 0
        for end, text in legs[known + 1 :]:
            route = decode(text)[: end.steps]
            console.follow(route)
            frames += frames_in(route)
            self._replayed[end] += frames
            if self._replayed[end] >= _WORTH_A_SNAPSHOT and frames >= _WORTH_A_REPLAY:
                self._snapshots[end], frames = console.snapshot(), 0
                if len(self._snapshots) > _SNAPSHOTS_KEPT:
                    self._snapshots.popitem(last=False)
        if len(self._replayed) > 10 * _SNAPSHOTS_KEPT:
            self._replayed.clear()
