"""The environment's observation keys, and the space of each."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.sights import FIELDS, SCREENS, SHAPES
from audit.envs.gameboy.steps import ACTIONS

KEYS = ("screens", "health", "level", "badges", "events", "map", "recent_actions")
"""The observation by default. `position` can be asked for too."""


def sight_of(key: str) -> str:
    """The word that a declaration's `sees` has for an observation key."""
    return "pixels" if key == "screens" else key


def observation_space(profile: Profile, sees: Iterable[str] | None) -> spaces.Dict:
    """By default, every one of `KEYS` that the profile has the memory fields for."""
    known = _spaces()
    if sees is None:
        sees = [key for key in KEYS if not _lacking(profile, key)]
    names = [sees] if isinstance(sees, str) else sees
    keys = ["screens" if name == "pixels" else name for name in names]
    if not keys:
        raise InputError("`sees` is empty", suggest("", known))
    for key in keys:
        if key not in known:
            raise InputError(f"there is no observation {key!r}", suggest(key, known))
        if lacking := _lacking(profile, key):
            message = f"'{key}' reads {', '.join(lacking)}, which the profile does not define"
            raise InputError(message, "add them to its 'memory'")
    return spaces.Dict({key: known[key] for key in keys})


def _lacking(profile: Profile, key: str) -> list[str]:
    return [name for name in FIELDS.get(key, ()) if name not in profile.memory]


def _spaces() -> dict[str, spaces.Space[Any]]:
    return {
        "screens": spaces.Box(0, 255, (SCREENS, *SHAPES["pixels"][1:]), np.uint8),
        "health": spaces.Box(0, 1, SHAPES["health"], np.float32),
        "level": spaces.Box(-1, 1, SHAPES["level"], np.float32),
        "badges": spaces.MultiBinary(SHAPES["badges"][0]),
        "events": spaces.MultiBinary(SHAPES["events"][0]),
        "map": spaces.Box(0, 255, SHAPES["map"], np.uint8),
        "recent_actions": spaces.MultiDiscrete([ACTIONS] * SHAPES["recent_actions"][0]),
        "position": spaces.Box(0, 255, SHAPES["position"], np.uint8),
    }
