"""The archive tells situations apart in one of two ways: by game memory, or by the screen.

Either way, a situation has a level, which is its count of milestones, and views of two parts: where
the player is, and what is going on. The parts are counted separately. Returning to a rarely seen
position explores the map, and returning to a rarely seen activity advances battles and dialogues.
If whole situations were counted, an old place would look new after each event, or whenever a
passer-by moved.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from audit.agents.contract import Arena, Feedback
from audit.agents.screens import signatures

VIEW_BITS = 20
"""A view is hashed to a number of this many bits, so counting them takes a fixed table."""

_SQUARE, _THIRDS, _SHADES = 8, 3, 4

Views = NDArray[np.intp]


class Situation(NamedTuple):
    level: int
    where: Views
    what: Views


def view_of(*facts: int) -> int:
    return hash(facts) % (1 << VIEW_BITS)  # unlike text, numbers hash alike in every process


def memory_cells(arena: Arena, feedback: Feedback, levels: Sequence[int]) -> list[Situation | None]:
    """Where is the tile, and what is the profile's other cell fields. None is a defeat.

    Tiles count anew at every level, since a new errand may lead through old streets.
    """
    return [
        Situation(cell[0], np.array([view_of(*cell[:2])]), np.array([view_of(*cell[2:])]))
        if cell
        else None
        for cell in feedback.cells
    ]


def pixel_cells(arena: Arena, feedback: Feedback, levels: Sequence[int]) -> list[Situation | None]:
    """Where is each square of the screen, and what is the amount of each shade in each third.

    Squares count anew at every level, since a new errand may lead through old streets. Whatever
    moves or ripples adds a few views for each square, and never multiplies them. Amounts of shades
    hardly notice movement at all, yet they tell pages of text and lengths of a health bar apart.
    """
    screens = arena.observe()["pixels"][: len(feedback.reached), -1]
    lanes, height, width = screens.shape
    squares = screens.reshape(lanes, height // _SQUARE, _SQUARE, width // _SQUARE, _SQUARE)
    hashes = signatures(squares.swapaxes(2, 3), _SHADES).reshape(lanes, -1)
    contents = (hashes >> np.uint64(64 - VIEW_BITS)).astype(np.intp)
    spots = np.arange(contents.shape[1])
    thirds = screens.reshape(lanes, _THIRDS, -1) // (256 // _SHADES)
    situations: list[Situation | None] = []
    for lane, reached in enumerate(feedback.reached):
        level = levels[lane] + len(reached)
        where = (contents[lane] + spots + view_of(level)) % (1 << VIEW_BITS)
        what = [view_of(n, *np.bincount(third).tolist()) for n, third in enumerate(thirds[lane])]
        situations.append(Situation(level, where, np.array(what)))
    return situations
