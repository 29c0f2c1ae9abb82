"""The names that `sees` may list, and the shape of what each gives the actor."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `audit check` reads these tables, and should not wait for NumPy
    from numpy.typing import NDArray

Observation = dict[str, "NDArray[Any]"]
"""One array for each name in `sees`, and nothing else."""

SHAPES: dict[str, tuple[int, ...]] = {
    "pixels": (2, 72, 80),  # the previous and the current frame, grey, every second pixel
    "recent_actions": (3,),  # newest last
    "position": (3,),  # map, x, y
    "health": (1,),  # the party's share of its HP
    "level": (8,),  # four sines, then four cosines, of the party's mean level
    "badges": (8,),
    "events": (2560,),
    "map": (48, 48),  # 255 on each tile of this map visited in the episode, around the player
}

DTYPES = {
    **dict.fromkeys(("pixels", "position", "map"), "uint8"),
    **dict.fromkeys(("health", "level"), "float32"),
    **dict.fromkeys(("badges", "events"), "int8"),
    "recent_actions": "int64",
}

SCREENS = 3
"""The frames in `pixels` for a user's own loop, where `KantoRedEnv` calls it `screens`."""

FIELDS: dict[str, tuple[str, ...]] = {
    "position": ("map", "x", "y"),
    "health": ("party_hp", "party_max_hp"),
    "level": ("party_levels",),
    "badges": ("badges",),
    "events": ("events",),
    "map": ("map", "x", "y"),
}
"""The sights that come from game memory, with the profile's fields that each reads."""
