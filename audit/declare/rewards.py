"""The rewards that can be given by name."""

import re

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.declare.own_code import OwnName, read_own_name

TERMS = ("milestone", "event", "badge", "map", "tile", "novelty", "heal", "stuck", "step")
REWARDS = {
    "default": {
        "event": 4.0,
        "badge": 5.0,
        "map": 1.0,
        "tile": 0.005,
        "heal": 5.0,
        "stuck": -0.025,
    },
    "badges_only": {"badge": 0.5, "step": -0.001},
    "exploration": {"map": 0.5, "tile": 0.05},
}
"""The weights of each built-in reward."""


def read_name(text: str) -> dict[str, float] | OwnName:
    """The weights of a built-in reward, or where a user's is."""
    if weights := REWARDS.get(re.sub(r"[-\s]", "_", text.lower())):
        return dict(weights)
    if own := read_own_name(text):
        return own
    hint = f"{suggest(text, REWARDS)} (or name your own as my_module:MyReward)"
    raise InputError(f"there is no reward named {text[:80]!r}", hint)
