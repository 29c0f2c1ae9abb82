"""Routes as text, in any kind of environment, and places along them.

A route is words separated by spaces. A Game Boy's word is a segment, `HOLD+RELEASE:LETTERS`, with
one letter a step. In every other environment a step is `=ACTION`, and other words, such as
`seed=7`, say how the episode began.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

Move = Any
"""What a route stores of one step. Each kind of environment has its own type."""


class Place(NamedTuple):
    """A state in a run's training: an episode, and a number of steps into it."""

    episode: int
    steps: int


Leg = tuple[Place, str | Sequence[Move]]
"""A place, with a route whose first `steps` lead there from where its episode began."""


def length(route: str) -> int:
    """The number of steps in a route."""
    if "=" in route:
        return route.count(" =") + route.startswith("=")
    return sum(len(segment.partition(":")[2]) for segment in route.split())


def join(*routes: str) -> str:
    return " ".join(route for route in routes if route)
