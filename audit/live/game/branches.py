"""The episodes of a live game, and putting a console at any place in them."""

from bisect import bisect_right
from dataclasses import dataclass, field

from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.episodes import Place
from audit.envs.gameboy.steps import Route, Step

SNAPSHOT_FRAMES = 2400
"""Between two snapshots. Taking one costs about 400 frames."""


@dataclass
class Branch:
    kind: str
    """How it began: `start`, `load`, `rewind` or `branch`."""
    name: str | None = None
    origin: Place | None = None
    from_seq: int | None = None
    first_seq: int = 0
    last_seq: int = 0
    actions: int = 0
    steps: list[Step] = field(default_factory=list)
    snapshots: dict[int, Snapshot] = field(default_factory=dict)
    """By steps taken. Only a cache."""


class Branches(list[Branch]):
    """Steps are only ever added, so a place always names the same state."""

    def route(self, place: Place | None) -> Route:
        """From power-on."""
        legs = []
        while place is not None:
            legs.append(self[place.episode].steps[: place.steps])
            place = self[place.episode].origin
        return tuple(step for leg in reversed(legs) for step in leg)

    def before(self, place: Place, steps: int) -> Place:
        """The place that many steps earlier on the same route."""
        while steps > place.steps and (origin := self[place.episode].origin):
            place, steps = origin, steps - place.steps
        return Place(place.episode, place.steps - steps)

    def recent(self, place: Place | None, count: int) -> list[int]:
        """The last buttons on the way to a place, newest last."""
        buttons: list[int] = []
        while place is not None and len(buttons) < count:
            branch, taken = self[place.episode], place.steps
            while taken and len(buttons) < count:
                taken -= 1
                if branch.steps[taken].hold:
                    buttons.append(branch.steps[taken].button)
            place = branch.origin
        return buttons[::-1]

    def put(self, console: Console, place: Place, at: Place | None = None) -> None:
        """Replays from the nearest snapshot, or from `at`, where the console is, if that is nearer.

        The first branch must have a snapshot of power-on.
        """
        legs: list[tuple[Branch, range]] = []
        while True:
            branch = self[place.episode]
            kept = sorted(branch.snapshots)
            nearest = kept[index - 1] if (index := bisect_right(kept, place.steps)) else -1
            if at and at.episode == place.episode and nearest <= at.steps <= place.steps:
                start = at.steps
            elif nearest >= 0:
                console.restore(branch.snapshots[start := nearest])
            else:
                legs.append((branch, range(place.steps)))
                place = branch.origin or Place(0, 0)
                continue
            legs.append((branch, range(start, place.steps)))
            break
        todo = [(branch, index) for branch, indexes in reversed(legs) for index in indexes]
        frames = 0
        for number, (branch, index) in enumerate(todo, 1):
            step = branch.steps[index]
            frames += step.hold + step.release
            console.play(step, draw=number == len(todo) or frames >= SNAPSHOT_FRAMES)
            if frames >= SNAPSHOT_FRAMES:
                branch.snapshots[index + 1], frames = console.snapshot(), 0
