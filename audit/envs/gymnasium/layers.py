"""The wrappers around an environment: Gymnasium's, single or vector, and Stable-Baselines3's."""

import gc
from types import CodeType
from typing import Any

_KINDS = {"Wrapper", "VectorEnv", "VecEnv"}
_ACTIONS = ("a", "act", "action", "actions")


def layers(env: Any) -> list[Any]:
    """Itself and all that it wraps, the innermost first. A vector's members are not among them."""
    inner = _wrapped(env)
    return [env] if inner is None else [*layers(inner), env]


def live_wrappers() -> list[Any]:
    """All in this process. An environment does not know what its user has put around it."""
    everything = gc.get_objects()
    classes = set(map(type, everything))
    holders = {
        each
        for each in classes
        if _KINDS & {base.__name__ for base in each.__mro__} or acts_as_wrapper(each)
    }
    return [each for each in everything if type(each) in holders]


def acts_as_wrapper(kind: type) -> bool:
    """Whether it has `reset`, and a `step` that takes an action and steps its own `env`."""
    step = getattr(vars(kind).get("step"), "__code__", None)
    if not (isinstance(step, CodeType) and hasattr(kind, "reset") and kind.__dictoffset__):
        return False
    return (
        step.co_argcount == 2
        and step.co_varnames[1] in _ACTIONS
        and {"env", "step"} <= {*step.co_names}
    )


def directly_around(env: Any, wrappers: list[Any]) -> list[Any]:
    """A vector environment counts as being around its first member."""
    return [each for each in wrappers if _wrapped(each) is env or _first_member(each) is env]


def _first_member(env: Any) -> Any:
    members = vars(env).get("envs")
    return members[0] if isinstance(members, list | tuple) and members else None


def _wrapped(env: Any) -> Any:
    is_wrapper = any(base.__name__.endswith("Wrapper") for base in type(env).__mro__)
    return vars(env).get("env", vars(env).get("venv")) if is_wrapper else None
