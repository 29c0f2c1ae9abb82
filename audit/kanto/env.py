"""The game as a Gymnasium environment."""

import sys
import warnings
from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.envs.gameboy.lane import Lane
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.sights import SCREENS, Observation
from audit.envs.gameboy.state import GameState
from audit.envs.gameboy.steps import ACTIONS, BUTTONS, MAX_IDLE, encode, idle
from audit.kanto.own_reward import RewardChoice, choose_reward, describe_reward
from audit.kanto.setting import PathLike, find_origin, open_game, whole_number
from audit.kanto.spaces import observation_space, sight_of
from audit.kanto.window import FRAME_RATE, Window

Info = dict[str, Any]

_BUTTON = {number: number for number in range(ACTIONS)}


class KantoRedEnv(gymnasium.Env[Any, Any]):
    """A Game Boy game, played one button at a time. An episode is truncated, never terminated.

    Args:
        rom_path: Your own ROM. Its fingerprint picks the game, unless `game` names one.
        game: A shipped game's name, a profile's path or a `Profile`. By default, `practice`.
        rom: Another name for `rom_path`.
        frames: Frames for each action. By default, the profile's.
        sees: The observation's keys. `pixels` is another name for `screens`.
        reward_fn: `default`, `badges_only`, `exploration`, a mapping of weights, or your own.
        start: `power_on`, `after_intro`, or the path of a PyBoy state file.
        max_idle: Each episode begins with 0 to this many seeded idle frames. Exams use 255.
        max_steps: Actions after which an episode is truncated; None for never.
        render_mode: `rgb_array` or `human`.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": FRAME_RATE}  # noqa: RUF012

    def __init__(
        self,
        rom_path: PathLike | None = None,
        *,
        game: PathLike | Profile | None = None,
        rom: PathLike | None = None,
        frames: int | None = None,
        sees: Iterable[str] | None = None,
        reward_fn: RewardChoice | None = None,
        start: PathLike = "power_on",
        max_idle: int = 0,
        max_steps: int | None = 163_840,
        render_mode: str | None = None,
    ) -> None:
        if rom_path is not None and rom is not None:
            raise InputError("both `rom_path` and `rom` are given", "they are the same: give one")
        if render_mode not in (None, *self.metadata["render_modes"]):
            hint = suggest(render_mode, self.metadata["render_modes"])
            raise InputError(f"there is no render mode {render_mode!r}", hint)
        self.render_mode = render_mode
        self._max_idle = whole_number("max_idle", max_idle, 0, MAX_IDLE)
        limit = sys.maxsize if max_steps is None else max_steps
        self._max_steps = whole_number("max_steps", limit, 1, sys.maxsize)

        opened = open_game(game, rom if rom_path is None else rom_path, frames)
        self.profile = opened.profile
        self.metadata = self.metadata | {"render_fps": FRAME_RATE / sum(self.profile.timing)}
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self.observation_space = space = observation_space(self.profile, sees)
        self._reward = choose_reward("default" if reward_fn is None else reward_fn)
        self._lane = Lane(opened, [sight_of(key) for key in space], self._reward, SCREENS)
        self._origin = find_origin(self._lane.console, start)
        self._window: Window | None = None
        self._steps: int | None = None

    @property
    def game_state(self) -> GameState:
        """What the reward was last shown."""
        return self._lane.game_state

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Begins an episode. `seed` seeds its idle frames, and `options` is not used."""
        super().reset(seed=seed)
        wait = idle(int(self.np_random.integers(self._max_idle + 1)))
        self._lane.console.restore(self._origin.snapshot)
        self._lane.begin(wait)
        self._steps = 0
        return self._observe(), self._info() | {
            "route": encode(self._origin.route + wait),
            "state_sha256": self._origin.state_sha256,
            "timing": "{}+{}".format(*self.profile.timing),
            "rom_sha256": self.profile.rom.sha256,
            "reward_name": describe_reward(self._reward),
        }

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """Presses the button whose number is `action`."""
        if self._steps is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        reward, _ = self._lane.press(_button(action))
        self._steps += 1
        truncated, info = self._steps >= self._max_steps, self._info()
        if truncated:
            info["ram_sha256"] = self._lane.console.emulator.ram_sha256()
        return self._observe(), reward, False, truncated, info

    def render(self) -> NDArray[np.uint8] | None:
        """The screen, 144×160 RGB. In `human` mode the window is drawn at every step anyway."""
        screen = self._lane.console.emulator.screen
        return screen[:, :, :3].copy() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self._window:
            self._window.close()

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self._show()
        observation = self._lane.observe()
        if "pixels" in observation:
            observation["screens"] = observation.pop("pixels")
        return observation

    def _info(self) -> Info:
        latched = self._lane.console.referee.latched
        return {"milestones": " ".join(latched), "reward_terms": self._reward.get_info()}

    def _show(self) -> None:
        if self._window is None:
            self._window = Window(self.profile.title)
            if not self._window.is_open:
                warnings.warn("there is no display, so the game is not shown", stacklevel=4)
        self._window.show(self._lane.console.emulator.screen, sum(self.profile.timing))


def _button(action: Any) -> int:
    try:
        return _BUTTON[action if isinstance(action, int) else action.item()]
    except (AttributeError, KeyError, ValueError, RuntimeError):
        names = ", ".join(f"{number} {BUTTONS[number]}" for number in _BUTTON)
        raise InputError(f"{action!r} is not an action", f"choose from: {names}") from None
