"""Rebuilding the wrappers that a policy file names, around an attempt in progress.

A name only chooses among the classes here. schemas/policy-file.schema.json bounds its arguments.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from audit.base.extras import require
from audit.policies import atari
from audit.policies.actors import Actor, PolicyError, View, blaming
from audit.policies.atari import Env

GYMNASIUMS = (
    *("AtariPreprocessing", "MaxAndSkipObservation", "RepeatAction", "ClipAction", "RescaleAction"),
    *("DelayObservation", "DiscretizeObservation", "DtypeObservation", "FilterObservation"),
    *("FlattenObservation", "FrameStackObservation", "GrayscaleObservation", "RescaleObservation"),
    *("ReshapeObservation", "ResizeObservation", "TimeAwareObservation"),
)
_SB3S: dict[str, Callable[..., Env]] = {
    "NoopResetEnv": atari.NoopReset,
    "FireResetEnv": atari.FireReset,
    "EpisodicLifeEnv": atari.EpisodicLife,
    "WarpFrame": atari.WarpFrame,
}
_NEED_OPENCV = ("AtariPreprocessing", "ResizeObservation", "WarpFrame")
_MAX_VALUES = 1 << 21  # of an observation that another wrapper may then multiply

Wrappers = Sequence[Mapping[str, Any]]
"""Each has a `name` and `arguments`. The innermost is first."""


class _Attempt(gymnasium.Env[Any, Any]):
    """It shows no reward or info, and is never reset: the examiner has begun the episode."""

    def __init__(self, view: View) -> None:
        self._view, self._real = view, view.episode.gymnasium_env
        self.observation_space, self.action_space = view.episode.spaces()
        self.spec = self._real and self._real.spec

    def __getattr__(self, name: str) -> Any:
        if name not in ("ale", "get_action_meanings", "_frameskip"):  # for Atari's wrappers
            raise AttributeError(name)
        return getattr(self._real and self._real.unwrapped, name)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return self._view.observe(), {}

    def step(self, action: Any) -> Any:
        self._view.play(self._view.move(action))
        return self._view.observe(), 0.0, False, False, {}


def wrap(wrappers: Wrappers, view: View) -> Env:
    env: Env = _Attempt(view)
    for wrapper in wrappers:
        name = wrapper["name"]
        if name in _NEED_OPENCV:
            require("atari", f"the policy's wrapper {name}", "cv2")
        with blaming(f"the wrapper {name}", "it does not fit this environment"):
            arguments = {key: _argument(key, each) for key, each in wrapper["arguments"].items()}
            env = (_SB3S.get(name) or getattr(gymnasium.wrappers, name))(env, **arguments)
            if gymnasium.spaces.flatdim(env.observation_space) > _MAX_VALUES:
                raise PolicyError(f"the wrapper {name} gives more than {_MAX_VALUES:,} values")
    return env


def play_wrapped(
    wrappers: Wrappers, view: View, seed: int, actor: Actor, forget: Callable[[], None]
) -> None:
    """Plays until the view raises. `forget` clears the actor's memory."""
    env = wrap(wrappers, view)
    with blaming("playing through the policy's wrappers", "they do not fit this environment"):
        observation, _ = env.reset(seed=seed)
        while True:
            observation, _, life_lost, _, _ = env.step(actor(observation))
            if life_lost:
                forget()
                observation, _ = env.reset()


def _argument(key: str, value: Any) -> Any:
    """From JSON to the type that the wrapper asks for."""
    if key == "dtype":
        return np.dtype(value).type
    if key.startswith(("min_", "max_")):
        return np.float32(value)
    return tuple(value) if isinstance(value, list) else value
