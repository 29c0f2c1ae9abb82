"""Training as a tree of episodes, each from power-on or from a place in an earlier one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from audit.envs.gameboy.steps import Route, Step, decode
from audit.envs.routes import Leg, Place, join
from audit.record.entry_types import Piece


class Node(Protocol):
    """An episode in such a tree."""

    @property
    def origin(self) -> Place | None:
        """None is power-on."""

    @property
    def steps(self) -> str | Sequence[Step]: ...


AnyNode = TypeVar("AnyNode", bound=Node)


class EpisodeTree(dict[int, AnyNode]):
    """By number. Steps are only ever added, so a place always names the same state."""

    def legs(self, place: Place | None) -> list[Leg]:
        """The way from power-on to a place."""
        legs: list[Leg] = []
        while place is not None:
            episode = self[place.episode]
            legs.append((place, episode.steps))
            if episode.origin is not None and episode.origin.episode >= place.episode:
                raise ValueError(f"episode {place.episode} starts from a later one")
            place = episode.origin
        return legs[::-1]

    def route(self, place: Place | None) -> Route:
        return route_of(self.legs(place))

    def before(self, place: Place, steps: int) -> Place | None:
        """The place so many steps earlier on the way from power-on. None is power-on itself."""
        while steps >= place.steps:
            origin = self[place.episode].origin
            if origin is None:
                return None
            place, steps = origin, steps - place.steps
        return Place(place.episode, place.steps - steps)


@dataclass(slots=True)
class StoredEpisode:
    """Kept as text, which is far smaller than its steps."""

    origin: Place | None
    pieces: list[str] = field(default_factory=list)

    @property
    def steps(self) -> str:
        return " ".join(self.pieces)


class Episodes(EpisodeTree[StoredEpisode]):
    def add_piece(self, piece: Piece) -> None:
        origin = Place(*piece["from"]) if "from" in piece else None
        steps = join(piece.get("lead", ""), piece["steps"])
        self.setdefault(piece["episode"], StoredEpisode(origin)).pieces.append(steps)


def steps_of(route: str | Sequence[Step]) -> Sequence[Step]:
    return decode(route) if isinstance(route, str) else route


def route_of(legs: Iterable[Leg]) -> Route:
    return tuple(step for end, route in legs for step in steps_of(route)[: end.steps])
