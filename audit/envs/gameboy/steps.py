"""Buttons, steps, and the text in which routes are stored.

A route is written as segments of equal timing, `HOLD+RELEASE:LETTERS`, separated by spaces:
`0+137:. 2+2:SUUA` waits 137 frames, then presses Start, Up, Up and A for 2 frames of every 4.
"""

import random
import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import NamedTuple

BUTTONS = ("noop", "up", "down", "left", "right", "a", "b", "start", "select")
LETTERS = ".UDLRABSE"
ACTIONS = 8
"""How many a policy chooses from: none, and every button but Select."""
MAX_IDLE = 255
"""The most idle frames with which an episode can begin."""

_SEGMENT = re.compile(r"([0-9]{1,5})\+([0-9]{1,5}):([.UDLRABSE]+)")


class Step(NamedTuple):
    button: int
    hold: int
    release: int


Route = tuple[Step, ...]


class Timing(NamedTuple):
    """The frames of one action."""

    hold: int
    release: int

    @property
    def steps(self) -> Route:
        """The step of each button at this timing, in the order of `BUTTONS`."""
        return tuple(_steps_by_letter(*self).values())

    def stretched(self, frames: int) -> "Timing":
        """This timing if it has that many frames, or else a hold of half of them, up to eight."""
        hold = self.hold if frames == sum(self) else min(frames // 2, 8)
        return Timing(hold, frames - hold)

    def spell(self, letters: str) -> Route:
        return tuple(map(_steps_by_letter(*self).__getitem__, letters))


def draw_button(generator: random.Random) -> int:
    """Uses `random()` alone: Python keeps that stream, and no other, the same in every version."""
    return int(generator.random() * ACTIONS)


def idle(frames: int) -> Route:
    return (Step(0, 0, frames),) if frames else ()


def frames_in(route: Iterable[Step]) -> int:
    return sum(step.hold + step.release for step in route)


def encode(route: Iterable[Step]) -> str:
    return " ".join(
        f"{hold}+{release}:" + "".join([LETTERS[step.button] for step in steps])
        for (hold, release), steps in groupby(route, key=lambda step: step[1:])
    )


def decode(text: str) -> Route:
    """Raises ValueError for anything that `encode` cannot have written."""
    route: list[Step] = []
    for timing, letters in map(_parse, text.split()):
        route += timing.spell(letters)
    return tuple(route)


def actions_in(text: str) -> int:
    """The number of steps in an encoded route that are actions, not waits."""
    segments = (_parse(segment) for segment in text.split())
    return sum(len(letters) for timing, letters in segments if timing.hold)


def _parse(segment: str) -> tuple[Timing, str]:
    match = _SEGMENT.fullmatch(segment)
    if not match or not int(match[2]):
        raise ValueError(f"{segment[:40]!r} is not a route segment")
    return Timing(int(match[1]), int(match[2])), match[3]


@cache
def _steps_by_letter(hold: int, release: int) -> dict[str, Step]:
    return {letter: Step(button, hold, release) for button, letter in enumerate(LETTERS)}
