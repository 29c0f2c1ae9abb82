"""Finding out, by playing a declared environment for a moment, what its episodes depend on."""

import dis
from collections.abc import Callable
from copy import deepcopy
from types import FunctionType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding

from audit.base.hashing import sha256
from audit.envs.environment import EnvTraits

Env = gymnasium.Env[Any, Any]

_EPISODES, _STEPS = 3, 30
_FOR_DRAWING = ("render", "screen", "window", "camera", "width", "height", "fullpath")


def probe(make: Callable[[], Env]) -> tuple[EnvTraits, dict[str, Any]]:
    """Its traits, and its settings: the attributes that play leaves as they were made."""
    with make() as one, make() as other:
        made = settings_of(one.unwrapped)
        unseeded = _play(one)[0], _play(other)[0]
        seeded, draws = _play(one, seed=0)
        _play(other, seed=1)
        other.unwrapped.np_random = seeding.np_random(0)[0]
        # An Atari console has a generator of its own, which short play may not show.
        follows = _play(other)[0] == seeded and not hasattr(one.unwrapped, "ale")
        deterministic = _play(other, seed=0)[0] == seeded
        played = settings_of(one.unwrapped), settings_of(other.unwrapped)
        assigned = _assigned_in_play(type(one.unwrapped))
    settings = {
        name: value
        for name, value in made.items()
        if name not in assigned and all(each.get(name) == value for each in played)
    }
    traits = EnvTraits(
        deterministic=deterministic,
        follows_generator=follows and deterministic,
        needs_seed=deterministic and not follows and unseeded[0] != unseeded[1],
        draws_in_steps=draws,
        numbers={name: each for name, each in settings.items() if type(each) in (int, float, bool)},
    )
    return traits, settings


def settings_of(env: Any) -> dict[str, Any]:
    """The attributes that could be part of the task, as values that compare between processes."""
    found = {name: _comparable(value) for name, value in vars(env).items()}
    return {
        name: value
        for name, value in found.items()
        if value is not None and not name.lstrip("_").startswith((*_FOR_DRAWING, "ezpickle"))
    }


def _comparable(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int | float | str):
        return value if value == value else "nan"
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return repr(value.tolist()) if value.size < 9 else f"array {sha256(value.tobytes())[:12]}"
    if isinstance(value, list | tuple) and len(value) < 1000:
        items = tuple(map(_comparable, value))
        return None if None in items else items
    if type(value).__name__ == "MjModel":  # MuJoCo's masses, frictions and gravity
        return f"physics {sha256(value.__getstate__())[:12]}"
    return None


def _assigned_in_play(kind: type) -> set[str]:
    """The attributes that a method sets, other than the constructor, perhaps only now and then."""
    methods = (item for base in kind.__mro__ for item in vars(base).items())
    return {
        instruction.argval
        for name, method in methods
        if isinstance(method, FunctionType) and name != "__init__"
        for instruction in dis.get_instructions(method)
        if instruction.opname == "STORE_ATTR"
    }


def _play(env: Env, seed: int | None = None) -> tuple[list[Any], bool]:
    """What a few episodes showed, and whether a step drew from the environment's generator."""
    space, shown, draws = deepcopy(env.action_space), [], False
    space.seed(0)
    for episode in range(_EPISODES):
        shown.append(digest(env.reset(seed=None if episode else seed)[0]))
        before = env.unwrapped.np_random.bit_generator.state
        for _ in range(_STEPS):
            observation, reward, terminated, truncated, _ = env.step(_any_action(env, space))
            shown += digest(observation), repr(reward)
            if terminated or truncated:
                break
        draws |= str(before) != str(env.unwrapped.np_random.bit_generator.state)
    return shown, draws


def _any_action(env: Env, space: gymnasium.Space[Any]) -> Any:
    masks = getattr(env.unwrapped, "action_masks", None)
    if callable(masks) and isinstance(space, gymnasium.spaces.Discrete):
        return space.sample(np.asarray(masks(), np.int8))
    return space.sample()


def digest(observation: Any) -> str:
    if isinstance(observation, dict):
        observation = tuple(observation.items())
    if isinstance(observation, tuple | list):
        return sha256(" ".join(map(digest, observation)).encode())
    array = np.asarray(observation)
    return sha256(repr(observation).encode() if array.dtype.hasobject else array.tobytes())
