"""The Gymnasium space of each sight."""

from typing import Any

import numpy as np
from gymnasium import spaces

from audit.envs.gameboy.sights import SHAPES
from audit.envs.gameboy.steps import ACTIONS


def sight_spaces(frames: int = SHAPES["pixels"][0]) -> dict[str, spaces.Space[Any]]:
    return {
        "pixels": spaces.Box(0, 255, (frames, *SHAPES["pixels"][1:]), np.uint8),
        "health": spaces.Box(0, 1, SHAPES["health"], np.float32),
        "level": spaces.Box(-1, 1, SHAPES["level"], np.float32),
        "badges": spaces.MultiBinary(SHAPES["badges"][0]),
        "events": spaces.MultiBinary(SHAPES["events"][0]),
        "map": spaces.Box(0, 255, SHAPES["map"], np.uint8),
        "recent_actions": spaces.MultiDiscrete([ACTIONS] * SHAPES["recent_actions"][0]),
        "position": spaces.Box(0, 255, SHAPES["position"], np.uint8),
    }
