"""Reading, from the environment that a network was trained on, what stands between the two."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, VectorEnv, VectorWrapper

from audit.envs.gymnasium.layers import directly_around, live_wrappers
from audit.policies.actors import PolicyError
from audit.policies.own_wrappers import passes_through
from audit.policies.preprocessing import ChannelsFirst, Clip, Normalize, Stack, Step
from audit.policies.wrappers import GYMNASIUMS

_SB3_ARGUMENTS: dict[str, dict[str, str]] = {
    "NoopResetEnv": {"noop_max": "noop_max"},
    "FireResetEnv": {},
    "EpisodicLifeEnv": {},
    "MaxAndSkipEnv": {"skip": "_skip"},
    "WarpFrame": {"width": "width", "height": "height"},
}
"""The attribute that holds each argument."""
_NOISE = ("StickyAction", "AddWhiteNoise", "ObstructView")
"""These make training harder, and are no part of the policy."""
_TRANSFORMS = (
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
    gymnasium.vector.VectorObservationWrapper,
    gymnasium.vector.VectorActionWrapper,
)
_ADVICE = (
    "do what it does inside the network, and give audit.Network an env= without it; "
    "or give a Python function as the policy"
)


class _Layer(NamedTuple):
    kind: type
    arguments: Mapping[str, Any]
    read: Callable[[str], Any]
    """Gives an attribute."""


@dataclass
class Pipeline:
    """Wrappers that change only rewards, episodes' ends or logs are left out."""

    wrappers: list[dict[str, Any]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    """They follow the wrappers."""


def read_pipeline(env: Any, declared: Any = None) -> Pipeline:
    """Of a Gymnasium environment, single or vector, or of Stable-Baselines3's. None has none.

    The wrappers that the `declared` environment comes with are the task's, and not the policy's.
    """
    pipeline, given = Pipeline(), [layer.kind for layer in _layers(declared)]
    for layer in _layers(env):
        if layer.kind in given:
            given.remove(layer.kind)
            continue
        name, library = layer.kind.__name__, layer.kind.__module__.partition(".")[0]
        ours = library in ("gymnasium", "stable_baselines3")
        if ours and (name in GYMNASIUMS or name in _SB3_ARGUMENTS):
            if pipeline.steps and not issubclass(layer.kind, gymnasium.ActionWrapper):
                raise PolicyError(f"{name} cannot follow normalisation in a policy file", _ADVICE)
            pipeline.wrappers.append(_wrapper(name, layer))
        elif ours and (steps := _steps(name, layer)) is not None:
            pipeline.steps += steps
        elif issubclass(layer.kind, _TRANSFORMS) and not (ours and name in _NOISE):
            message = f"the wrapper {name} changes what the network sees or does, and a policy file"
            raise PolicyError(f"{message} cannot hold its code", _ADVICE)
        elif not passes_through(layer.kind) or _extends_a_known_one(layer.kind):
            message = f"the wrapper {name} may change what the network sees or does, and a policy"
            hint = f"if it does not, give audit.Network an env= without it; if it does, {_ADVICE}"
            raise PolicyError(f"{message} file cannot hold its code", hint)
    return pipeline


def outermost(env: Any) -> Any:
    """The environment with the wrappers that its user has put around it, which it does not know."""
    wrappers = live_wrappers()
    while outer := directly_around(env, wrappers):
        if len(outer) > 1:
            hint = "name the one that the network reads: audit.Network(..., env=env)"
            raise PolicyError("the recorded environment is wrapped in more than one way", hint)
        env = outer[0]
    return env


def _extends_a_known_one(kind: type) -> bool:
    known = {*GYMNASIUMS, *_SB3_ARGUMENTS, "VecNormalize", "VecFrameStack", "VecTransposeImage"}
    return any(base.__name__ in known for base in kind.__mro__)


def _layers(env: Any) -> Iterator[_Layer]:
    """The innermost first. Of a vector, those of its first member."""
    if isinstance(env, gymnasium.Wrapper | VectorWrapper):
        yield from _layers(env.env)
        single = vars(env).get("wrapper", env)  # which a vector's wrapper applies to each member
        yield _Layer(type(single), vars(single).get("_saved_kwargs", {}), partial(getattr, single))
    elif isinstance(env, AsyncVectorEnv):  # a copy, since not every wrapper can be sent here
        with env.env_fns[0]() as member:
            for layer in _layers(member):
                yield layer._replace(read=lambda name: env.get_attr(name)[0])
    elif isinstance(env, VectorEnv):
        yield from _layers(getattr(env, "envs", [None])[0])
    elif hasattr(env, "venv"):
        yield from _layers(env.venv)
        yield _Layer(type(env), {}, vars(env).get)
    elif hasattr(env, "envs"):
        yield from _layers(env.envs[0])
    elif hasattr(env, "get_attr") and (spec := env.get_attr("spec", 0)[0]):  # SubprocVecEnv
        for wrapper in spec.additional_wrappers:
            module, _, name = wrapper.entry_point.partition(":")
            unknown = type(name, (), {"step": None, "__module__": module})  # with no source to read
            kind = getattr(sys.modules.get(module), name, unknown)
            yield _Layer(kind, wrapper.kwargs or {}, lambda key: env.get_attr(key, 0)[0])


def _wrapper(name: str, layer: _Layer) -> dict[str, Any]:
    if name in _SB3_ARGUMENTS:
        arguments = {key: layer.read(source) for key, source in _SB3_ARGUMENTS[name].items()}
    else:
        arguments = dict(layer.arguments)
        arguments.pop("terminal_on_life_loss", None)  # an attempt is a whole game
    if "dtype" in arguments:
        arguments["dtype"] = np.dtype(arguments["dtype"]).name
    return {
        "name": "MaxAndSkipObservation" if name == "MaxAndSkipEnv" else name,
        "arguments": {key: np.asarray(value).tolist() for key, value in arguments.items()},
    }


def _steps(name: str, layer: _Layer) -> list[Step] | None:
    """None if the graph cannot do what this wrapper does."""
    read = layer.read
    steps: list[Step] = []
    if name == "NormalizeObservation":
        statistics = read("obs_rms")
        steps.append(Normalize(None, statistics.mean, statistics.var, read("epsilon")))
    elif name == "TransformObservation":
        return _as_clip(layer.arguments.get("func") or read("func"), read("observation_space"))
    elif name == "VecNormalize":
        for key, each in _by_key(read("obs_rms")).items() if read("norm_obs") else ():
            steps.append(Normalize(key, each.mean, each.var, read("epsilon")))
            steps.append(Clip(key, -read("clip_obs"), read("clip_obs")))
    elif name == "VecFrameStack":
        stacks = getattr(read("stacked_obs"), "sub_stacked_observations", read("stacked_obs"))
        steps += (Stack(key, s.n_stack, s.repeat_axis) for key, s in _by_key(stacks).items())
    elif name == "VecTransposeImage":
        keys = [None] if read("image_space_keys") is None else read("image_space_keys")
        steps += () if read("skip") else map(ChannelsFirst, keys)
    else:
        return None
    return steps


def _by_key(values: Any) -> dict[str | None, Any]:
    return values if isinstance(values, dict) else {None: values}


def _as_clip(function: Callable[[Any], Any], space: gymnasium.Space[Any]) -> list[Step] | None:
    """Many scripts clip what they have normalised, with a lambda."""
    if not isinstance(space, gymnasium.spaces.Box):
        return None
    generator = np.random.default_rng(0)
    samples = [scale * generator.normal(size=space.shape) for scale in np.logspace(-2, 4, 25)]
    try:
        low, high = (function(np.full(space.shape, end)).flat[0] for end in (-np.inf, np.inf))
        clips = all(np.allclose(function(each), each.clip(low, high)) for each in samples)
    except Exception:  # it is the user's, and was written for other values
        return None
    return [Clip(None, low, high)] if clips else None
