"""The environment's observation keys, and the space of each."""

from collections.abc import Iterable

from gymnasium import spaces

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.sights import FIELDS, SCREENS
from audit.envs.gameboy.spaces import sight_spaces

KEYS = ("screens", "health", "level", "badges", "events", "map", "recent_actions")
"""The observation by default. `position` can be asked for too."""


def sight_of(key: str) -> str:
    """The word that a declaration's `sees` has for an observation key."""
    return "pixels" if key == "screens" else key


def observation_space(profile: Profile, sees: Iterable[str] | None) -> spaces.Dict:
    """By default, every one of `KEYS` that the profile has the memory fields for."""
    known = sight_spaces(SCREENS)
    known = {"screens": known.pop("pixels")} | known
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
