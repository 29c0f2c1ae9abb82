"""A user's own reward: finding it by name, and giving it the calls that it expects."""

import math
import sys
from collections.abc import Mapping
from importlib import import_module, invalidate_caches
from numbers import Real
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.declare.rewards import TERMS, RewardName, read_name
from audit.kanto.reward import LaneReward, RewardFunction, WeightedReward
from audit.kanto.state import GameState

RewardChoice = str | Mapping[str, float] | RewardFunction | type[RewardFunction]

_METHODS = ("calculate", "reset", "get_info")


def choose_reward(choice: RewardChoice) -> LaneReward:
    """From a built-in name, weights, `my_module:MyReward`, a class or an object."""
    chosen: Any = read_name(choice) if isinstance(choice, str) else choice
    if isinstance(chosen, RewardName):
        chosen = import_reward(chosen, Path())
    if isinstance(chosen, Mapping):
        return WeightedReward(_checked(chosen))
    reward = chosen() if isinstance(chosen, type) else chosen
    return reward if type(reward) is WeightedReward else OwnReward(reward)


class OwnReward:
    """Calls `calculate` once for each action, and never for an episode's start.

    An object that wants to see the start has a method `sync_to_state(state)`.
    """

    def __init__(self, reward: Any) -> None:
        if lacking := [name for name in _METHODS if not callable(getattr(reward, name, None))]:
            hint = "a reward has the methods calculate(state, prev), reset() and get_info()"
            raise InputError(f"{type(reward).__name__} has no {', '.join(lacking)}", hint)
        self._reward = reward
        self.resumable = all(callable(getattr(reward, n, None)) for n in ("state", "restore"))

    def reset(self) -> None:
        self._reward.reset()

    def calculate(self, state: GameState, prev: GameState | None) -> float:
        if prev is None:
            if sync := getattr(self._reward, "sync_to_state", None):
                sync(state)
            return 0.0
        pay = self._reward.calculate(state, prev if prev.step_count else None)
        if not hasattr(pay, "__float__") or not math.isfinite(pay):
            name = type(self._reward).__name__
            raise InputError(f"{name}.calculate returned {pay!r}", "return a finite number")
        return float(pay)

    def get_info(self) -> dict[str, Any]:
        return dict(self._reward.get_info() or {})

    def state(self) -> Any:
        return self._reward.state()

    def restore(self, state: Any) -> None:
        self._reward.restore(state)


def import_reward(name: RewardName, home: Path) -> Any:
    """From `home` if the module is there, and otherwise from wherever Python finds it."""
    try:
        file = name.file(home)
        module = _import_afresh(name, home, file) if file else import_module(name.module)
    except ImportError as error:
        hint = "check its name, and that all it imports is installed"
        raise InputError(f"cannot import the reward {name}: {error}", hint) from None
    if not hasattr(module, name.attribute):
        classes = [key for key, value in vars(module).items() if hasattr(value, "calculate")]
        hint = suggest(name.attribute, classes) if classes else "define it there"
        raise InputError(f"{name.module} has no {name.attribute}", hint)
    return getattr(module, name.attribute)


def _import_afresh(name: RewardName, home: Path, file: Path) -> Any:
    """Leaves nothing cached, since another experiment may have a module of the same name."""
    root, known = (home / name.folder).resolve(), set(sys.modules)
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(root))
    invalidate_caches()
    try:
        module = import_module(name.module)
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(root))
        for key in sys.modules.keys() - known:
            top = key.partition(".")[0]
            if top not in known and ((root / top).is_dir() or (root / f"{top}.py").is_file()):
                del sys.modules[key]
    if Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
        raise InputError(f"Python already has a module named {name.module}", f"rename {file.name}")
    return module


def _checked(weights: Mapping[str, Any]) -> dict[str, float]:
    for term, weight in weights.items():
        if term not in TERMS:
            raise InputError(f"there is no reward term {term!r}", suggest(term, TERMS))
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise InputError(f"the weight of {term} is {weight!r}", "give a finite number")
    return {term: float(weight) for term, weight in weights.items()}
