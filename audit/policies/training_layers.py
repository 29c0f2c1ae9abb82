"""Finding the wrappers that a user has put around the environment of training."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import gymnasium
from gymnasium.vector import AsyncVectorEnv, VectorEnv, VectorWrapper

from audit.base.classes import subclasses
from audit.envs.gymnasium.layers import acts_as_wrapper, directly_around, live_wrappers
from audit.policies.actors import PolicyError
from audit.policies.wrappers import GYMNASIUMS


class Layer(NamedTuple):
    kind: type
    arguments: Mapping[str, Any]
    read: Callable[[str], Any]
    """Gives an attribute."""


def added_layers(env: Any, declared: Any) -> Iterator[Layer]:
    """The wrappers that the `declared` environment comes with are the task's, and are left out."""
    given = [layer.kind for layer in _layers(declared)]
    for layer in _layers(env):
        if layer.kind in given:
            given.remove(layer.kind)
        else:
            yield layer


def outermost(env: Any) -> Any:
    """The environment with the wrappers that its user has put around it, which it does not know."""
    wrappers = live_wrappers()
    alike = [each for each in wrappers if acts_as_wrapper(type(each))]
    while outer := directly_around(env, wrappers) or [e for e in alike if _inside(e) is env]:
        if len(outer) > 1:
            hint = "name the one that the network reads: audit.Network(..., env=env)"
            raise PolicyError("the recorded environment is wrapped in more than one way", hint)
        env = outer[0]
    return env


def _layers(env: Any) -> Iterator[Layer]:
    """The innermost first. Of a vector, those of its first member."""
    if isinstance(env, gymnasium.Wrapper | VectorWrapper):
        yield from _layers(env.env)
        single = vars(env).get("wrapper", env)  # which a vector's wrapper applies to each member
        yield Layer(type(single), vars(single).get("_saved_kwargs", {}), partial(getattr, single))
    elif isinstance(env, AsyncVectorEnv):  # a copy, since not every wrapper can be sent here
        with env.env_fns[0]() as member:
            for layer in _layers(member):
                yield layer._replace(read=lambda name: env.get_attr(name)[0])
    elif isinstance(env, VectorEnv):
        yield from _layers(getattr(env, "envs", [None])[0])
    elif acts_as_wrapper(type(env)) and _inside(env) is not None:
        yield from _layers(_inside(env))
        yield Layer(type(env), {}, vars(env).get)
    elif hasattr(env, "venv"):
        yield from _layers(env.venv)
        yield Layer(type(env), {}, vars(env).get)
    elif hasattr(env, "envs"):
        yield from _layers(env.envs[0])
    elif hasattr(env, "get_attr"):  # SubprocVecEnv
        for kind, arguments in _wrappers_in_worker(env):
            yield Layer(kind, arguments, lambda key: env.get_attr(key, 0)[0])


def _inside(wrapper: Any) -> Any:
    return vars(wrapper).get("env")


def _wrappers_in_worker(env: Any) -> Iterator[tuple[type, Mapping[str, Any]]]:
    """A member that `gymnasium.make` did not make tells only their names."""
    if spec := env.get_attr("spec", 0)[0]:
        for wrapper in spec.additional_wrappers:
            module, _, name = wrapper.entry_point.partition(":")
            yield getattr(sys.modules.get(module), name, _unknown(name)), wrapper.kwargs or {}
        return
    for name in reversed(re.findall(r"<(\w+)(?=<)", env.env_method("__str__", indices=0)[0])):
        kinds = {each for each in subclasses(gymnasium.Wrapper) if each.__name__ == name}
        has_arguments = name in GYMNASIUMS and name not in ("ClipAction", "FlattenObservation")
        yield kinds.pop() if len(kinds) == 1 and not has_arguments else _unknown(name), {}


def _unknown(name: str) -> type:
    """With no source to read."""
    return type(name, (), {"step": None, "__module__": "unknown"})
