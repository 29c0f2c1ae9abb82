"""A policy makes an actor for each attempt. A user's own may be offered in several forms."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from audit.base.errors import InputError

Actor = Callable[[Any], Any]
"""From an observation to an action. Its memory lasts one attempt."""
Policy = Callable[[int], Actor]
"""Frozen: given an attempt's seed, makes an actor with a clear memory."""


def as_policy(offered: Any) -> Policy:
    """Each attempt gets `offered.begin(seed)`, a copy that was `reset()`, or `offered` itself."""
    if not (callable(offered) or hasattr(offered, "begin")):
        hint = "pass a function from an observation to an action"
        raise InputError(f"a {type(offered).__name__} is not a policy", hint)

    def begin(seed: int) -> Actor:
        actor: Actor = offered
        if hasattr(offered, "begin"):
            actor = offered.begin(seed)
        elif hasattr(offered, "reset"):
            actor = copy = deepcopy(offered)
            copy.reset()
        return actor

    return begin
