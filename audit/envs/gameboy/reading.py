"""What a profile's fields say of where the player is, and of whether they are free to walk."""

from enum import IntEnum
from typing import NamedTuple

Tile = tuple[int, int, int]
"""Map, x and y."""


class Mode(IntEnum):
    WALK = 0
    """Neither of the others. A scene may still hold the player, or lead them."""
    OPENING = 1
    TEXT = 2
    BATTLE = 3
    DEFEAT = 4


class Reading(NamedTuple):
    """A field that the profile lacks reads as 0."""

    mode: Mode
    tile: Tile = (0, 0, 0)
    facing: int = 0
    flags: int = 0
    """The bits of all the profile's `cell` fields that are flags."""
    health: int = 0
    enemy_health: int = 0
