"""From whatever a user offers as a policy to one that the examiner can freeze."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from audit.agents.contract import Actor, Policy
from audit.base.errors import InputError


def as_policy(offered: Any, on_console: bool) -> Policy:
    """Each attempt gets `offered.begin(seed)`, a copy that was `reset()`, or `offered` itself."""
    if not (callable(offered) or hasattr(offered, "begin")):
        hint = "pass a function from an observation to an action"
        raise InputError(f"a {type(offered).__name__} is not a policy", hint)

    def begin(seed: int) -> Actor:
        if hasattr(offered, "begin"):
            actor = offered.begin(seed)
        elif hasattr(offered, "reset"):
            (actor := deepcopy(offered)).reset()
        else:
            actor = offered
        return _with_screens(actor) if on_console else actor

    return begin


def _with_screens(actor: Callable[[Any], Any]) -> Actor:
    """`KantoRedEnv` calls the sight `pixels` by another name."""
    return lambda seen: actor({"screens" if k == "pixels" else k: v for k, v in seen.items()})
