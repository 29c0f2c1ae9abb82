"""The word of a route that says how its episode began.

`seed=7` is a reset with that seed. `generator=...` is a reset with none, while the environment's
`np_random` had that state, as in every episode that follows a program's one seeded reset.
"""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np


def generator_start(state: Mapping[str, Any] | None) -> str | None:
    """None unless it is the kind of generator that Gymnasium makes."""
    if not isinstance(state, Mapping) or state["bit_generator"] != "PCG64":
        return None
    spare = f":{state['uinteger']:x}" if state["has_uint32"] else ""
    return f"generator={state['state']['state']:x}:{state['state']['inc']:x}{spare}"


def reset_at(env: gymnasium.Env[Any, Any], start: str) -> Any:
    """Returns the observation."""
    kind, _, value = start.partition("=")
    if kind != "generator":
        return env.reset(seed=int(value))[0]
    state, increment, *spare = (int(part, 16) for part in value.split(":"))
    bits = np.random.PCG64(0)
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": increment},
        "has_uint32": len(spare),
        "uinteger": sum(spare),
    }
    env.unwrapped.np_random = np.random.Generator(bits)
    return env.reset()[0]
