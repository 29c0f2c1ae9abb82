"""What Stable-Baselines3's Atari wrappers show a policy, for a reader who has only Gymnasium.

An attempt ends with its episode, so these need not handle its end. A test holds them to the
originals, frame for frame.
"""

from typing import Any

import gymnasium
import numpy as np

Env = gymnasium.Env[Any, Any]
_NOOP, _FIRE, _SECOND = 0, 1, 2


class NoopReset(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Waits for a random number of frames."""

    def __init__(self, env: Env, noop_max: int) -> None:
        super().__init__(env)
        self._most = noop_max

    def reset(self, **arguments: Any) -> Any:
        observation, _ = self.env.reset(**arguments)
        for _ in range(self.np_random.integers(1, self._most + 1)):
            observation = self.env.step(_NOOP)[0]
        return observation, {}


class FireReset(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Presses the two actions that start a game or a life."""

    def reset(self, **arguments: Any) -> Any:
        self.env.reset(**arguments)
        for action in (_FIRE, _SECOND):
            observation, _, life_lost, _, _ = self.env.step(action)
            if life_lost:
                self.env.reset()
        return observation, {}


class EpisodicLife(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A lost life looks like an episode's end. The reset that follows only waits for one step."""

    _lives: int | None = None

    def reset(self, **arguments: Any) -> Any:
        first = self._lives is None
        observation = (self.env.reset(**arguments) if first else self.env.step(_NOOP))[0]
        self._lives = self._count()
        return observation, {}

    def step(self, action: Any) -> Any:
        observation = self.env.step(action)[0]
        before, self._lives = self._lives or 0, self._count()
        return observation, 0.0, 0 < self._lives < before, False, {}

    def _count(self) -> int:
        return int(self.get_wrapper_attr("ale").lives())


class WarpFrame(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Grey and resized by OpenCV, whose rounding Gymnasium's own grey does not share."""

    def __init__(self, env: Env, width: int, height: int) -> None:
        import cv2

        super().__init__(env)
        self._cv2, self._size = cv2, (width, height)
        self.observation_space = gymnasium.spaces.Box(0, 255, (height, width, 1), np.uint8)

    def observation(self, observation: Any) -> Any:
        cv2 = self._cv2
        grey = cv2.cvtColor(observation, cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)[..., None]
