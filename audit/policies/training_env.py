"""Reading, from the environment that a network was trained on, what stands between the two."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from audit.policies.actors import PolicyError
from audit.policies.own_wrappers import passes_through
from audit.policies.preprocessing import ChannelsFirst, Clip, Normalize, Stack, Step
from audit.policies.training_layers import Layer, added_layers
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
    "or give a function that does it as audit.Unwrapped(function)"
)


@dataclass
class Pipeline:
    """Wrappers that change only rewards, episodes' ends or logs are left out."""

    wrappers: list[dict[str, Any]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    """They follow the wrappers."""

    @property
    def form(self) -> str:
        """The same for training and for evaluation, which has its own statistics and lives."""
        wrappers = [each for each in self.wrappers if each["name"] != "EpisodicLifeEnv"]
        return repr([wrappers, [type(each).__name__ for each in self.steps]])

    @property
    def is_needed(self) -> bool:
        """Whether a policy could play without it, and play worse, with no error to show for it."""
        return any(each["name"] != "ClipAction" for each in self.wrappers) or any(
            not isinstance(each, ChannelsFirst) for each in self.steps
        )


def read_pipeline(env: Any, declared: Any = None) -> Pipeline:
    """Of a Gymnasium environment, single or vector, or of Stable-Baselines3's. None has none."""
    pipeline = Pipeline()
    for layer in added_layers(env, declared):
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


def _extends_a_known_one(kind: type) -> bool:
    known = {*GYMNASIUMS, *_SB3_ARGUMENTS, "VecNormalize", "VecFrameStack", "VecTransposeImage"}
    return any(base.__name__ in known for base in kind.__mro__)


def _wrapper(name: str, layer: Layer) -> dict[str, Any]:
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


def _steps(name: str, layer: Layer) -> list[Step] | None:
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
