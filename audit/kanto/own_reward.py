"""A user's own reward: finding it by name, and giving it the calls that it expects."""

import math
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.declare.own_code import OwnName, import_own
from audit.declare.rewards import TERMS, read_name
from audit.envs.gameboy.lane import LaneReward
from audit.envs.gameboy.state import GameState
from audit.kanto.reward import RewardFunction, WeightedReward

RewardChoice = str | Mapping[str, float] | RewardFunction | type[RewardFunction]

_METHODS = ("calculate", "reset", "get_info")


def choose_reward(choice: RewardChoice) -> LaneReward:
    """From a built-in name, weights, `my_module:MyReward`, a class or an object."""
    chosen: Any = read_name(choice) if isinstance(choice, str) else choice
    if isinstance(chosen, OwnName):
        chosen = import_reward(chosen, Path())
    if isinstance(chosen, Mapping):
        return WeightedReward(_checked(chosen))
    reward = chosen() if isinstance(chosen, type) else chosen
    return reward if type(reward) is WeightedReward else OwnReward(reward)


def describe_reward(reward: LaneReward) -> str:
    """For a report, so it names nothing of the user's."""
    if isinstance(reward, WeightedReward):
        return str(reward)
    return "a reward function of the author's"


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


def import_reward(name: OwnName, home: Path) -> Any:
    return import_own(name, home, "reward", "calculate")


def _checked(weights: Mapping[str, Any]) -> dict[str, float]:
    for term, weight in weights.items():
        if term not in TERMS:
            raise InputError(f"there is no reward term {term!r}", suggest(term, TERMS))
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise InputError(f"the weight of {term} is {weight!r}", "give a finite number")
    return {term: float(weight) for term, weight in weights.items()}
