"""Training as a tree of episodes, each from power-on or from a place in an earlier one.

A place therefore names a route, and so an emulator state. Snapshots are only a cache of that.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from audit.envs.gameboy.steps import Route, decode


class Place(NamedTuple):
    episode: int
    steps: int


Leg = tuple[Place, str]
"""A place, with an encoded route whose first `steps` lead there from its episode's origin."""


def route_of(legs: Iterable[Leg]) -> Route:
    return tuple(step for end, text in legs for step in decode(text)[: end.steps])


@dataclass(slots=True)
class Episode:
    origin: Place | None
    pieces: list[str] = field(default_factory=list)


class Episodes(dict[int, Episode]):
    def add_piece(self, piece: Mapping[str, Any]) -> None:
        """Takes in one of the `pieces` of a ledger's `actions` entry."""
        origin = Place(*piece["from"]) if "from" in piece else None
        steps = f"{piece['lead']} {piece['steps']}" if "lead" in piece else piece["steps"]
        self.setdefault(piece["episode"], Episode(origin)).pieces.append(steps)

    def legs(self, place: Place | None) -> list[Leg]:
        """The way from power-on to a place."""
        legs = []
        while place is not None:
            episode = self[place.episode]
            legs.append((place, " ".join(episode.pieces)))
            if episode.origin is not None and episode.origin.episode >= place.episode:
                raise ValueError(f"episode {place.episode} starts from a later one")
            place = episode.origin
        return legs[::-1]

    def route(self, place: Place) -> Route:
        return route_of(self.legs(place))

    def before(self, place: Place, steps: int) -> Place | None:
        """The place so many steps earlier on the way from power-on. None is power-on itself."""
        while steps >= place.steps:
            if (origin := self[place.episode].origin) is None:
                return None
            place, steps = origin, steps - place.steps
        return Place(place.episode, place.steps - steps)
