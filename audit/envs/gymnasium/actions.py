"""Actions of any Gymnasium space, as the words of a route."""

import json
from typing import Any

import gymnasium
import numpy as np

Space = gymnasium.Space[Any]


def write_action(space: Space, action: Any) -> str:
    action = _as_sample(space, action)
    if isinstance(space, gymnasium.spaces.Discrete):
        return f"={action:d}"
    text = json.dumps(space.to_jsonable([action]), separators=(",", ":"))
    return "=" + text.replace(" ", "\\u0020")  # only text has spaces, and routes split on them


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
    return space.from_jsonable(json.loads(move[1:]))[0]
