"""The reward of a declared run, which must reach worker processes and resume exactly."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any

from audit.base.errors import AuditError, RunError
from audit.base.hashing import canonical
from audit.declare.own_code import OwnName
from audit.envs.gameboy.lane import LaneReward
from audit.envs.gameboy.state import GameState
from audit.kanto.own_reward import OwnReward, import_reward
from audit.kanto.reward import WeightedReward

TOTAL = "total"
"""Among a user's logged values, which need not add up, the one that is the episode's return."""

_FIELDS = [field.name for field in fields(GameState) if field.name != "step_count"]


class RewardError(RunError):
    reason = "the reward failed"


@dataclass(frozen=True)
class RewardSpec:
    """Weights, or the name of a user's reward and the folder of its declaration."""

    declared: Mapping[str, float] | OwnName
    home: Path = Path()

    def make(self) -> LaneReward:
        """One lane's reward. Each imports a user's module anew, so that lanes share nothing."""
        if not isinstance(self.declared, OwnName):
            return WeightedReward(self.declared)
        with _as_reward_error(self.declared):
            factory = import_reward(self.declared, self.home)
        return _ResumableReward(self.declared, factory)


class _ResumableReward:
    """A user's reward, resumed by its own `state` and `restore` if it has them.

    If not, each episode gets a new object, and a diary of the states that it was shown is kept. To
    resume is then to show them to another new object.
    """

    def __init__(self, name: OwnName, factory: Callable[[], Any]) -> None:
        self._name, self._factory = name, factory
        self._paid = 0.0
        self._diary: list[dict[str, Any]] = []
        with _as_reward_error(name):
            self._reward = OwnReward(factory())

    def reset(self) -> None:
        self._paid, self._diary = 0.0, []
        with _as_reward_error(self._name):
            if not self._reward.resumable:
                self._reward = OwnReward(self._factory())
            self._reward.reset()

    def calculate(self, state: GameState, prev: GameState | None) -> float:
        if not self._reward.resumable:
            self._diary.append(_changes(prev or GameState(), state))
        with _as_reward_error(self._name):
            pay = self._reward.calculate(state, prev)
        self._paid += pay
        return pay

    def get_info(self) -> dict[str, float]:
        with _as_reward_error(self._name):
            info = self._reward.get_info()
        numbers = {str(key): float(value) for key, value in info.items() if isinstance(value, Real)}
        return numbers | {TOTAL: self._paid}

    def state(self) -> dict[str, Any]:
        if not self._reward.resumable:
            return {"diary": self._diary}
        with _as_reward_error(self._name):
            canonical(own := self._reward.state())
        return {"own": own, "paid": self._paid}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.reset()
        if "own" in state:
            self._paid = state["paid"]
            with _as_reward_error(self._name):
                self._reward.restore(state["own"])
            return
        prev = None
        for step_count, changes in enumerate(state["diary"]):
            values: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in changes.items()}
            now = replace(prev or GameState(), step_count=step_count, **values)
            self.calculate(now, prev)
            prev = now


def _changes(prev: GameState, state: GameState) -> dict[str, Any]:
    return {n: value for n in _FIELDS if (value := getattr(state, n)) != getattr(prev, n)}


@contextmanager
def _as_reward_error(name: OwnName) -> Iterator[None]:
    """Words whatever a user's code raises, in an error that can cross between processes."""
    try:
        yield
    except AuditError as error:
        raise RewardError(error.message, error.hint) from None
    except (Exception, SystemExit) as error:
        stem = name.module.rpartition(".")[2]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename).stem == stem]
        place = f" at line {lines[-1]}" if lines else ""
        message = f"the reward {name} raised {type(error).__name__}{place}: {error}"
        raise RewardError(message, "correct the reward") from error
