"""What is done to an observation inside a policy file's graph, before the network reads it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from audit.policies.actors import PolicyError
from audit.policies.building import Draft
from audit.policies.graphs import input_types

Parts = dict[str | None, spaces.Space[Any]]
"""An observation's spaces by key. One that is no dictionary has the one key None."""


@dataclass(frozen=True)
class Step(ABC):
    key: str | None

    def space_after(self, space: spaces.Box) -> spaces.Box:
        return space

    @abstractmethod
    def add(self, draft: Draft, values: str, space: spaces.Box) -> str:
        """Adds its nodes. `values` are float64, in the space's shape."""


@dataclass(frozen=True)
class Normalize(Step):
    mean: Any
    variance: Any
    epsilon: float

    def space_after(self, space: spaces.Box) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, space.shape)

    def add(self, draft: Draft, values: str, space: spaces.Box) -> str:
        deviation = np.sqrt(np.float64(self.variance) + self.epsilon)
        return draft.op("Div", draft.op("Sub", values, np.float64(self.mean)), deviation)


@dataclass(frozen=True)
class Clip(Step):
    low: Any
    high: Any

    def add(self, draft: Draft, values: str, space: spaces.Box) -> str:
        return draft.op("Min", draft.op("Max", values, np.float64(self.low)), np.float64(self.high))


@dataclass(frozen=True)
class Stack(Step):
    """Joins the newest frames along an axis, oldest first. Those before the episode are zeros."""

    frames: int
    axis: int

    def space_after(self, space: spaces.Box) -> spaces.Box:
        low, high = (np.concatenate([b] * self.frames, self.axis) for b in (space.low, space.high))
        return spaces.Box(low, high, dtype=low.dtype.type)

    def add(self, draft: Draft, values: str, space: spaces.Box) -> str:
        shape, axis = self.space_after(space).shape, self.axis % len(space.shape)
        before = draft.add_input(f"playaudit.frames.{len(draft.memory)}", space.dtype, shape)
        kept = draft.op("Slice", before, [space.shape[axis]], [shape[axis]], [axis])
        stacked = draft.op("Concat", kept, draft.cast(values, space.dtype), axis=axis)
        draft.memory[before] = draft.add_output(stacked, space.dtype, shape)
        return draft.cast(stacked, np.float64)


@dataclass(frozen=True)
class ChannelsFirst(Step):
    def space_after(self, space: spaces.Box) -> spaces.Box:
        low, high = space.low.transpose(2, 0, 1), space.high.transpose(2, 0, 1)
        return spaces.Box(low, high, dtype=low.dtype.type)

    def add(self, draft: Draft, values: str, space: spaces.Box) -> str:
        return draft.op("Transpose", values, perm=[2, 0, 1])


def parts_of_space(space: spaces.Space[Any]) -> Parts:
    parts: Parts = dict(space.spaces.items()) if isinstance(space, spaces.Dict) else {None: space}
    for key, part in parts.items():
        if isinstance(part, spaces.Tuple) and all(isinstance(p, spaces.Discrete) for p in part):
            counts, starts = zip(*((each.n, each.start) for each in part), strict=True)
            parts[key] = spaces.MultiDiscrete(list(counts), start=list(starts))
        elif part.shape is None:
            hint = "wrap the environment in FlattenObservation, or give a Python function"
            raise PolicyError(f"a network cannot read observations in {part}", hint)
    return parts


def parts_after(parts: Parts, steps: Sequence[Step]) -> Parts:
    """What the network is given."""
    after = dict(parts)
    for step in steps:
        after[step.key] = step.space_after(_as_box(after[step.key]))
    return after


def prepend(draft: Draft, parts: Parts, steps: Sequence[Step]) -> None:
    """Makes the draft take observations of these parts, and put them through the steps."""
    types = input_types(draft.model)
    for name, key in list(draft.observations.items()):
        if own := [step for step in steps if step.key == key]:
            space = _as_box(parts[key])
            raw = draft.add_input(f"raw.{name}", space.dtype, (1, *space.shape))
            values = draft.cast(
                draft.op("Reshape", raw, np.array(space.shape, np.int64)), np.float64
            )
            for step in own:
                values, space = step.add(draft, values, space), step.space_after(space)
            dtype, shape = types[name]
            draft.op("Reshape", draft.cast(values, dtype), np.array(shape, np.int64), output=name)
            draft.remove_input(name)
            draft.observations[raw] = draft.observations.pop(name)


def _as_box(space: spaces.Space[Any]) -> spaces.Box:
    return space if isinstance(space, spaces.Box) else spaces.Box(-np.inf, np.inf, space.shape)
