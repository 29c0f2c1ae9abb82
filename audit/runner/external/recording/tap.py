"""Listening to the declared environment's `reset` and `step`, and playing an episode again."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from operator import attrgetter
from typing import Any, Protocol, SupportsFloat

import numpy as np
from gymnasium.utils import seeding

from audit.base.errors import InputError
from audit.base.hashing import derive_seed
from audit.envs.environment import DeclaredEnv, Info
from audit.envs.gymnasium.environment import Env
from audit.envs.gymnasium.layers import layers
from audit.envs.gymnasium.probing import digest
from audit.envs.gymnasium.starts import generator_start
from audit.runner.external.recording.between_episodes import Carried

_IMMUTABLE = int, np.generic


class Listener(Protocol):
    """A `Lane`, or what stands for one in a worker."""

    def begin(self, start: str | None, info: Info, whole: bool = True) -> None: ...

    def disturb(self) -> None: ...

    def step(
        self, action: Any, reward: SupportsFloat, terminated: bool, truncated: bool, info: Info
    ) -> None: ...


class Hooks:
    """Takes the place of some methods of one object. A copy of that object is left in peace."""

    def __init__(self, owner: Any, *names: str) -> None:
        if isinstance(earlier := getattr(getattr(owner, names[0]), "__self__", None), type(self)):
            earlier.remove()
        self.active = True
        self._owner, self._own = owner, {name: vars(owner).get(name) for name in names}
        self._inner: dict[str, Callable[..., Any]] = {name: getattr(owner, name) for name in names}
        vars(owner).update({name: getattr(self, name) for name in names})

    def __getstate__(self) -> dict[str, Any]:
        return {"active": False, "_inner": self._inner}

    def remove(self) -> None:
        for name, own in self._own.items() if self.active else ():
            vars(self._owner).pop(name, None)
            vars(self._owner).update({name: own} if own else {})
        self.active = False


class Tap(Hooks):
    """Keeps the start and the actions of the episode under way.

    Args:
        env: The layer that is the declared environment.
        declared: What is known of it.
        listener: Is told of each reset and step.
        seed: What the seeds of its episodes derive from, if the program gives it none.
        info: That of its last reset, if it has been reset.
    """

    def __init__(
        self, env: Env, declared: DeclaredEnv, listener: Listener, seed: int, info: Info | None
    ) -> None:
        super().__init__(env, "step", "reset")
        self._base, self._traits, self._listener = env.unwrapped, declared.traits, listener
        self._carried, self._seed = Carried(env.unwrapped), seed
        self._names = [name for name in self._traits.numbers if name in vars(self._base)]
        self._numbers = _reader(self._names)
        self._declared_numbers, self._left_as = self._numbers(self._base), self._watched()
        self._start: dict[str, Any] | None = None
        self._actions: list[Any] = []
        self._disturbances: dict[int, Any] = {}
        self._observation: Any = None
        self._total, self._derived = 0.0, 0
        held = {name: value for layer in layers(env) for name, value in vars(layer).items()}
        was_reset = held.get("_has_reset", self._base._np_random is not None)
        self._derives = not was_reset
        if was_reset and (info or not declared.needs_info):
            whole = not held.get("_elapsed_steps")
            found = declared.seed_of(env) if whole and "_elapsed_steps" in held else None
            self._start = {"word": None if found is None else f"seed={found}"}
            self._start |= {} if found is None else {"seed": found, "options": None}
            listener.begin(self._start["word"], info or {}, whole)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if not self.active:
            return self._inner["reset"](seed=seed, options=options)
        word = None if seed is None else f"seed={seed}"
        unseeded = self._derived or self._base._np_random is None or self._traits.needs_seed
        self._derives = self._derives and seed is None and bool(unseeded)
        if self._derives:  # in the place of the system's entropy, which nobody could replay
            self._derived += 1
            derived = derive_seed(self._seed, self._derived) >> 32
            if self._traits.needs_seed:
                seed = derived
            else:
                self._base._np_random, self._base._np_random_seed = seeding.np_random(derived)
            word = f"seed={derived}" if seed is not None or self._traits.follows_generator else None
        carried = self._carried.read(len(self._actions))
        if word is None and self._traits.follows_generator:
            word = generator_start(carried["generator"])
        if options or not self._traits.deterministic:
            word = None
        start = {"word": word, "seed": seed, "options": options and deepcopy(options)}
        return self._begin(start | {"carried": carried, "numbers": self._numbers(self._base)})

    def step(self, action: Any) -> Any:
        if not self.active:
            return self._inner["step"](action)
        draws = self._traits.draws_in_steps
        watched = self._watched() if draws else (self._numbers(self._base), None)
        if watched != self._left_as:
            self._disturbances[len(self._actions)] = watched
            self._left_as = watched
            self._listener.disturb()
        if isinstance(action, _IMMUTABLE):
            kept: Any = action
        else:
            kept = action.copy() if type(action) is np.ndarray else deepcopy(action)
        result = self._observation, reward, terminated, truncated, info = self._inner["step"](
            action
        )
        if self._start is None:
            raise InputError("a step was taken before any reset was recorded", "reset it first")
        self._actions.append(kept)
        self._total += reward
        if draws:
            self._left_as = self._watched()
        self._listener.step(kept, reward, terminated, truncated, info)
        return result

    def save(self) -> dict[str, Any]:
        numbers, generator = self._numbers(self._base), self._carried.generator()
        return {
            "start": self._start,
            "actions": self._actions,
            "disturbances": self._disturbances | {len(self._actions): (numbers, generator)},
            "outcome": self._outcome(),
            "derives": (self._derives, self._derived),
        }

    def replay(self, saved: Mapping[str, Any]) -> bool:
        """Plays a saved episode again, and says whether it is then where it was."""
        start, disturbances = saved["start"], saved["disturbances"]
        self._derives, self._derived = saved["derives"]
        if start is None:
            return True
        if "seed" in start:
            if "carried" in start:
                self._carried.write(start["carried"])
                self._put(start["numbers"], None)
            self._begin(start)
        elif self._start != start or self._actions:  # it began before it was recorded
            return False
        over = False
        for number, action in enumerate(saved["actions"]):
            if over and not self._traits.deterministic:
                return False
            if number in disturbances:
                self._put(*disturbances[number])
            over = any(self.step(action)[2:4])
        self._put(*disturbances[len(self._actions)])
        return saved["outcome"] in (None, self._outcome())

    def _begin(self, start: dict[str, Any]) -> Any:
        result = self._inner["reset"](seed=start["seed"], options=start["options"])
        self._start, self._actions, self._disturbances = start, [], {}
        self._observation, self._total, self._left_as = result[0], 0.0, self._watched()
        self._listener.begin(start["word"], result[1])
        if self._left_as[0] != self._declared_numbers:
            self._listener.disturb()
        return result

    def _watched(self) -> tuple[Any, Any]:
        """What a wrapper may change between two steps, so that the actions alone do not replay."""
        generator = self._base._np_random if self._traits.draws_in_steps else None
        bits = getattr(generator, "bit_generator", None)
        return self._numbers(self._base), bits.state if type(bits) is np.random.PCG64 else None

    def _put(self, numbers: tuple[Any, ...], generator: Any) -> None:
        vars(self._base).update(zip(self._names, numbers, strict=True))
        self._carried.set_generator(generator)

    def _outcome(self) -> str | None:
        seen = self._observation
        return None if seen is None else digest([seen, float(self._total), len(self._actions)])


def _reader(names: list[str]) -> Callable[[Any], tuple[Any, ...]]:
    """It runs at every step, and `attrgetter` is quick."""
    if len(names) > 1:
        return attrgetter(*names)
    return lambda env: tuple(getattr(env, name) for name in names)
