"""Whether a user's environment is the declared one, in every respect that changes the task."""

import re
from contextlib import suppress
from inspect import signature
from typing import Any, NoReturn

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from audit.base.errors import InputError
from audit.envs.environment import DeclaredEnv
from audit.envs.gymnasium.layers import layers
from audit.envs.gymnasium.probing import Env, probe, settings_of

# What `make` and `make_vec` add to a spec without changing the environment's rules.
_INCIDENTAL = {
    *("render_mode", "width", "height", "camera_id", "camera_name", "default_camera_config"),
    *("num_envs", "vectorization_mode", "vector_kwargs", "wrappers", "max_episode_steps"),
}
_CHECKS = OrderEnforcing, PassiveEnvChecker


class DeclaredGymnasiumEnv(DeclaredEnv):
    """It holds no environment, so that it can be sent to a vector's workers."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self._name, self._options = name, options
        self.traits, self._settings = probe(self._make)
        with self._make() as env:
            base = env.unwrapped
            self._kinds = [type(each).__qualname__ for each in _own_layers(env)]
            self._arguments = _arguments(base.spec, base)
            self._limit = _time_limit(env)
            self._spaces = str(base.observation_space), str(base.action_space)

    def find_in(self, env: Env) -> Env:
        base, own = env.unwrapped, _own_layers(env)[: len(self._kinds)]
        self._check_spec(base.spec, base)
        if [type(each).__qualname__ for each in own] != self._kinds:
            self._refuse(f"is {' in '.join(type(each).__name__ for each in own)}")
        self._check_limit(_time_limit(env))
        self._check_spaces(base.observation_space, base.action_space)
        self._check_settings(base)
        if "step" in vars(base) and not hasattr(base.step, "__self__"):
            self._refuse("has had its step() replaced")
        every = layers(env)
        found = every.index(own[-1])
        while every[found + 1 :] and type(every[found + 1]) in (*_CHECKS, TimeLimit):
            found += 1
        if _time_limit(every[found]) != self._limit:
            message = f"{self._name} has its time limit outside another wrapper, where it counts"
            raise InputError(f"{message} other steps", "leave the limit to gymnasium.make")
        declared: Env = every[found]
        return declared

    def check_vector(self, env: Any) -> None:
        if env.spec is None:
            self._refuse(f"is a {type(env).__name__}, which gymnasium.make_vec did not make")
        self._check_spec(env.spec, None)
        self._check_limit(env.spec.kwargs.get("max_episode_steps", env.spec.max_episode_steps))
        self._check_spaces(env.single_observation_space, env.single_action_space)
        self._check_settings(env)

    def seed_of(self, env: Env) -> int | None:
        base, seed = env.unwrapped, getattr(env.unwrapped, "_np_random_seed", None)
        if seed is None or seed < 0 or not self.traits.follows_generator:
            return None
        with suppress(gymnasium.error.Error), self._make() as fresh:  # a worker may not know the id
            fresh.reset(seed=seed)
            states = [each.np_random.bit_generator.state for each in (base, fresh.unwrapped)]
            return seed if str(states[0]) == str(states[1]) else None
        return None

    def _make(self) -> Env:
        return gymnasium.make(self._name, **self._options)

    def _check_spec(self, spec: EnvSpec | None, base: Env | None) -> None:
        """One that was not made from the registry is told by its class and its settings."""
        if spec is None:
            return
        if spec.id != self._name:
            self._refuse(f"is {spec.id}")
        theirs = _arguments(spec, base)
        for key in sorted(theirs.keys() | self._arguments.keys()):
            if key in theirs and key in self._arguments and theirs[key] == self._arguments[key]:
                continue
            if base is None and key not in theirs and key not in self._options:
                continue
            self._refuse(f"has {key}={theirs.get(key)!s:.60}")

    def _check_limit(self, limit: int | None) -> None:
        if limit != self._limit:
            self._refuse(f"has a time limit of {limit} steps" if limit else "has no time limit")

    def _check_spaces(self, observations: Any, actions: Any) -> None:
        for noun, space, declared in zip(
            ("observations", "actions"), (observations, actions), self._spaces, strict=True
        ):
            if str(space) != declared:
                self._refuse(f"has other {noun}: {space!s:.80}")

    def _check_settings(self, base: Any) -> None:
        theirs = settings_of(base)
        for name, declared in self._settings.items():
            if name in vars(base) and theirs.get(name) != declared:
                self._refuse(f"has {name}={theirs.get(name)!s:.60}, and not {declared!s:.60}")

    def _refuse(self, difference: str) -> NoReturn:
        hint = "make them agree; arguments of gymnasium.make go in game.options"
        raise InputError(f"{self._name} was declared, and this {difference}", hint)


def _own_layers(env: Env) -> list[Env]:
    """Without those that `make` may or may not add."""
    return [each for each in layers(env) if type(each) not in (*_CHECKS, TimeLimit)]


def _time_limit(env: Env) -> int | None:
    limits = (each._max_episode_steps for each in layers(env) if isinstance(each, TimeLimit))
    return min(limits, default=None)


def _arguments(spec: EnvSpec | None, base: Env | None) -> dict[str, str]:
    """With the constructor's defaults, since giving one changes nothing."""
    parameters = signature(type(base)).parameters.values() if base else ()
    given = {each.name: each.default for each in parameters if each.default is not each.empty}
    given |= spec.kwargs if spec else {}
    return {key: _written(value) for key, value in given.items() if key not in _INCIDENTAL}


def _written(value: Any) -> str:
    """A declaration has lists where a program has tuples, and may have 10 for 10.0."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    text = repr(int(value) if isinstance(value, float) and value.is_integer() else value)
    return re.sub(r" at 0x[0-9a-f]+", "", text)
