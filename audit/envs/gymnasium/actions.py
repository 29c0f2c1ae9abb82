"""Actions of any Gymnasium space, as the words of a route."""

import json
from functools import cache
from typing import Any

import gymnasium
import numpy as np

Space = gymnasium.Space[Any]

_DOUBLES, _LIST = "float64", "list"
_ROUNDING = 1e-6  # as a share of a bound, which scaling an action to its range may overshoot
_UNBOUNDED = 1e6  # a range that stands for no bound at all


def write_action(space: Space, action: Any, short_floats: bool) -> str:
    action = _as_sample(space, action)
    if isinstance(space, gymnasium.spaces.Discrete):
        return f"={action:d}"
    if short_floats and space.dtype == np.float32 and action.ndim == 1:
        text = ",".join(map(str, action))
        if "n" not in text:  # JSON has its own words for nan and inf
            return f"=[[{text}]]"
    text = json.dumps(space.to_jsonable([action]), separators=(",", ":"))
    return "=" + text.replace(" ", "\\u0020")  # only text has spaces, and routes split on them


def write_played(space: Space, action: Any, short_floats: bool) -> str:
    """As a loop gave it. An environment computes differently with NumPy's default, float64."""
    if type(space) is gymnasium.spaces.Discrete and isinstance(action, int | np.integer):
        return f"={action:d}"
    if type(action) is list and type(space) is gymnasium.spaces.Box:
        return f"={_LIST}{json.dumps(np.asarray(action).tolist(), separators=(',', ':'))}"
    if _has_doubles(space, action):
        return f"={_DOUBLES}{write_action(_with_doubles(space), action, False)[1:]}"
    return write_action(space, action, short_floats)


def _has_doubles(space: Space, action: Any) -> bool:
    if isinstance(space, gymnasium.spaces.Box):
        narrow = space.low.dtype.kind == "f" and space.low.itemsize < 8
        return narrow and getattr(action, "itemsize", 8) == 8
    if isinstance(space, gymnasium.spaces.Dict):
        return any(_has_doubles(each, action[key]) for key, each in space.spaces.items())
    return isinstance(space, gymnasium.spaces.Tuple) and any(map(_has_doubles, space, action))


def _with_doubles(space: Space) -> Space:
    if isinstance(space, gymnasium.spaces.Dict):
        return gymnasium.spaces.Dict([(key, _with_doubles(each)) for key, each in space.items()])
    if isinstance(space, gymnasium.spaces.Tuple):
        return gymnasium.spaces.Tuple(map(_with_doubles, space))
    is_float = isinstance(space, gymnasium.spaces.Box) and space.low.dtype.kind == "f"
    return _doubles(space.shape) if is_float else space


@cache
def _doubles(shape: tuple[int, ...]) -> Space:
    return gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float64)


def within(space: Space, action: Any) -> Any:
    """The action as the space would have drawn it. Raises if the space has no such action."""
    if isinstance(space, gymnasium.spaces.Discrete) and isinstance(action, int | np.integer):
        if space.start <= action < space.start + space.n:
            return action
        raise ValueError(f"it is outside {space}")
    sample = _as_sample(space, action)
    if space.dtype is not None and space.dtype.kind != "f":
        given = action.tolist() if hasattr(action, "tolist") else action
        if space.shape is not None and not np.array_equal(np.ravel(given), np.ravel(sample)):
            raise ValueError(f"it is outside {space}")
    elif isinstance(space, gymnasium.spaces.Box):
        if ((space.low <= sample) & (sample <= space.high)).all():
            return sample
        clipped = np.asarray(np.clip(sample, space.low, space.high))
        if np.allclose(sample, clipped, _ROUNDING, _ROUNDING):
            return clipped
    if not space.contains(sample):
        raise ValueError(f"it is outside {space}")
    return sample


def _as_sample(space: Space, action: Any) -> Any:
    """Lists and tensors in the form that the space itself would have drawn."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _as_sample(each, action[key]) for key, each in space.spaces.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        return tuple(map(_as_sample, space.spaces, action))
    if hasattr(action, "detach"):  # a torch tensor
        action = action.detach().cpu().numpy()
    if isinstance(space, gymnasium.spaces.Discrete):
        return int(np.asarray(action).item())
    return action if space.shape is None else np.asarray(action, space.dtype).reshape(space.shape)


def read_action(space: Space, move: str) -> Any:
    if isinstance(space, gymnasium.spaces.Discrete):
        return int(move[1:])
    if move.startswith(_LIST, 1):
        return json.loads(move[1 + len(_LIST) :])
    if move.startswith(_DOUBLES, 1):
        return _with_doubles(space).from_jsonable(json.loads(move[1 + len(_DOUBLES) :]))[0]
    return space.from_jsonable(json.loads(move[1:]))[0]


def is_near(space: Space, action: Any, other: Any, tolerance: float) -> bool:
    """Where the space has no bounds, the tolerance is a share of the action's own size."""
    if not (isinstance(space, gymnasium.spaces.Box) and space.low.dtype.kind == "f"):
        return False
    width = np.float64(space.high) - space.low
    scale = np.where(width < _UNBOUNDED, width, np.maximum(1, np.abs(action)))
    return bool((np.abs(action - other) <= tolerance * scale).all())
