"""From a graph's scores to an action. The examiner draws the samples, and not the graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import accumulate, pairwise
from math import isfinite, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.policies.actors import TOLERANCE, PolicyError
from audit.policies.graphs import GraphError

Floats = NDArray[np.float64]


class Head(ABC):
    """How the actions of one space are chosen. `noise` is None for the most likely action."""

    size: int
    """How many scores it takes."""

    @abstractmethod
    def draw(self, generator: np.random.Generator) -> Floats:
        """The noise of one step, which does not depend on the scores."""

    @abstractmethod
    def choose(self, scores: Floats, noise: Floats | None) -> Any: ...

    def nearly_chooses(self, scores: Floats, noise: Floats | None, action: Any) -> bool:
        """Whether scores that are rounded otherwise could give this other action."""
        return False


class Choices(Head):
    """The logits or Q-values of each part of the action, one part after another."""

    def __init__(self, counts: list[int], starts: list[int], shape: list[int]) -> None:
        self.size, self._starts, self._shape = sum(counts), starts, shape
        self._parts = [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]

    def draw(self, generator: np.random.Generator) -> Floats:
        return generator.random(len(self._parts))

    def choose(self, scores: Floats, noise: Floats | None) -> Any:
        chosen = []
        for index, logits in enumerate(self._logits(scores)):
            best = int(logits.argmax())
            if not isfinite(logits[best]):
                raise _not_finite()
            if noise is not None:
                best = int(
                    _cumulative(logits, logits[best])[:-1].searchsorted(noise[index], "right")
                )
            chosen.append(self._starts[index] + best)
        return np.reshape(chosen, self._shape) if self._shape else chosen[0]

    def nearly_chooses(self, scores: Floats, noise: Floats | None, action: Any) -> bool:
        chosen = np.ravel(action) - self._starts
        for index, logits in enumerate(self._logits(scores)):
            choice, top = chosen[index], logits.max()
            slack = TOLERANCE * max(1.0, abs(top))
            if not 0 <= choice < len(logits):
                return False
            if noise is None:
                near = logits[choice] >= top - slack
            else:
                edges = [0.0, *_cumulative(logits, top)]
                near = edges[choice] - slack <= noise[index] <= edges[choice + 1] + slack
            if not near:
                return False
        return True

    def _logits(self, scores: Floats) -> list[Floats]:
        return [scores[part] for part in self._parts]


class Binary(Choices):
    """The logit of each switch being on."""

    def __init__(self, shape: list[int]) -> None:
        super().__init__([1] * prod(shape), [0] * prod(shape), shape)

    def _logits(self, scores: Floats) -> list[Floats]:
        return list(np.stack((np.zeros_like(scores), scores), 1))


class Continuous(Head):
    """The means of normal distributions and then, for sampled play, their standard deviations."""

    def __init__(self, actions: Mapping[str, Any], sample: bool) -> None:
        self._shape, self._squash = actions["shape"], actions["squash"]
        self._low = np.array([-np.inf if each is None else each for each in actions["low"]])
        self._high = np.array([np.inf if each is None else each for each in actions["high"]])
        self._count = len(self._low)
        self.size = self._count * (2 if sample else 1)

    def draw(self, generator: np.random.Generator) -> Floats:
        return generator.standard_normal(self._count)

    def choose(self, scores: Floats, noise: Floats | None) -> Any:
        if not np.isfinite(scores).all():
            raise _not_finite()
        action, deviations = scores[: self._count], scores[self._count :]
        if noise is not None:
            if deviations.min() <= 0:
                message = f"the network gave {deviations.min():.3g} as a standard deviation"
                raise PolicyError(message, "give the deviation itself, and not its logarithm")
            action = action + deviations * noise
        if self._squash:
            action = self._low + (np.tanh(action) + 1) / 2 * (self._high - self._low)
        return np.minimum(np.maximum(action, self._low), self._high).reshape(self._shape)


def head_of(description: Mapping[str, Any]) -> Head:
    actions = description["actions"]
    lists = [actions[key] for key in ("counts", "starts", "low", "high") if key in actions]
    if prod(actions["shape"]) > 10_000 or any(
        len(each) != prod(actions["shape"]) for each in lists
    ):
        raise GraphError("its actions do not have the shape that it describes")
    if actions["kind"] == "choices":
        return Choices(actions["counts"], actions["starts"], actions["shape"])
    if actions["kind"] == "binary":
        return Binary(actions["shape"])
    return Continuous(actions, description["sample"])


def describe_actions(space: Any, squash: bool = False) -> dict[str, Any]:
    """A Gymnasium action space, as a policy file describes it."""
    from gymnasium import spaces

    actions: dict[str, Any] = {"shape": list(space.shape or ())}
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        lists = {"counts": np.ravel(counts).tolist(), "starts": np.ravel(space.start).tolist()}
        return actions | lists | {"kind": "choices"}
    if isinstance(space, spaces.MultiBinary):
        return actions | {"kind": "binary"}
    if not (isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)):
        hint = "give a Python function as the policy"
        raise PolicyError(f"a network cannot choose actions in {space}", hint)
    if squash and not space.is_bounded():
        raise PolicyError(f"actions cannot be squashed into {space}", "leave squash out")
    for key, bounds in (("low", space.low), ("high", space.high)):
        actions[key] = [each if isfinite(each) else None for each in bounds.ravel().tolist()]
    return actions | {"kind": "continuous", "squash": squash}


def _cumulative(logits: Floats, top: float) -> Floats:
    sums: Floats = np.exp(logits - top).cumsum()
    return sums / sums.item(-1)


def _not_finite() -> PolicyError:
    return PolicyError("the network's output is not finite", "its training may have diverged")
