"""A user's own reward: finding it by name, checking what it pays, and resuming it."""

import math
from collections.abc import Callable, Mapping
from importlib import import_module
from numbers import Real
from typing import Any

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.declare.rewards import REWARDS, TERMS, users_reward
from audit.kanto.reward import LaneReward, RewardFunction, WeightedReward
from audit.kanto.state import GameState

RewardChoice = str | Mapping[str, float] | RewardFunction | Callable[[], RewardFunction]

_METHODS = ("calculate", "reset", "get_info")
_SHAPE = "a reward has the methods calculate(state, prev), reset() and get_info()"


def choose_reward(choice: RewardChoice) -> LaneReward:
    """From a built-in name, weights, `my_module:MyReward`, a class or an object."""
    if isinstance(choice, str):
        if choice not in REWARDS and not users_reward(choice):
            hint = f"{suggest(choice, REWARDS)} (or name your own as my_module:MyReward)"
            raise InputError(f"there is no reward named {choice!r}", hint)
        choice = REWARDS.get(choice) or find_reward(choice)
    if isinstance(choice, Mapping):
        return WeightedReward(_checked_weights(choice))
    reward = choice() if isinstance(choice, type) else choice
    return reward if type(reward) is WeightedReward else OwnReward(reward)


class OwnReward:
    """Gives a user's object the calls that it expects: one `calculate` for each action."""

    def __init__(self, reward: Any) -> None:
        if lacking := [name for name in _METHODS if not callable(getattr(reward, name, None))]:
            raise InputError(f"{type(reward).__name__} has no {', '.join(lacking)}", _SHAPE)
        self.reward = reward

    def reset(self) -> None:
        self.reward.reset()

    def calculate(self, state: GameState, prev: GameState | None) -> float:
        if prev is None:
            if sync := getattr(self.reward, "sync_to_state", None):
                sync(state)
            return 0.0
        pay = self.reward.calculate(state, prev if prev.step_count else None)
        if not hasattr(pay, "__float__") or not math.isfinite(pay):
            name = type(self.reward).__name__
            raise InputError(f"{name}.calculate returned {pay!r}", "return a finite number")
        return float(pay)

    def get_info(self) -> dict[str, Any]:
        return dict(self.reward.get_info() or {})

    def state(self) -> Any:
        return self.reward.state()

    def restore(self, state: Any) -> None:
        self.reward.restore(state)


def find_reward(name: str) -> type:
    module, _, attribute = name.partition(":")
    try:
        found: type = getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load the reward {name}: {error}", "check its name") from None
    return found


def _checked_weights(weights: Mapping[str, float]) -> Mapping[str, float]:
    for term, weight in weights.items():
        if term not in TERMS:
            raise InputError(f"there is no reward term {term!r}", suggest(term, TERMS))
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise InputError(f"the weight of {term} is {weight!r}", "give a finite number")
    return weights
