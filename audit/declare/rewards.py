"""The rewards that can be given by name."""

import re

TERMS = ("milestone", "event", "badge", "map", "tile", "heal", "stuck", "step")
REWARDS = {
    "default": {"event": 4.0, "badge": 5.0, "map": 1.0, "tile": 0.005}
    | {"heal": 5.0, "stuck": -0.025},
    "badges_only": {"badge": 0.5, "step": -0.001},
    "exploration": {"map": 0.5, "tile": 0.05},
}
"""The weights of each built-in reward."""

_USERS = re.compile(r"([^\W\d]\w*(?:\.[^\W\d]\w*)*):([^\W\d]\w*)")


def users_reward(name: str) -> tuple[str, str] | None:
    """The module and the class, if a name has the form `my_module:MyReward`."""
    match = _USERS.fullmatch(name)
    return (match[1], match[2]) if match else None
