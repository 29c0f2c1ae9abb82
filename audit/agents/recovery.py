"""Recovery: PPO that notices from pixels when it is stuck, and is paid for getting itself out.

An action is wasted if it leaves the screen as it was (ineffective), or brings back one of the
lane's recent screens (a loop). `patience` wasted actions in a row open a window, which is a limited
time to get out. It ends in one of four ways:

- `escaped`: the actor's buttons brought two new screens. A single one might only be a menu.
- `drifted`: a new screen came after no button, or after one that had just had no effect.
- `expired`: `window` actions passed. The episode ends.
- `abandoned`: the episode reached its length first.

Each wasted action of a window costs `cost`, the ones that opened it too. An escape pays back the
share `refund` of the opening's cost, so every window is a loss and none is worth opening. An
expired episode is bootstrapped from the value function, like any truncated one, so a reset does not
avoid the costs.

Metrics, beside PPO's: `windows/opened` counts the run's windows. It is always the sum of
`windows/escaped`, `windows/drifted`, `windows/expired`, `windows/abandoned` and `windows/active`,
those still open. `ineffective` and `looping` are the shares of the rollout's actions so wasted.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from audit.agents.contract import Arena, Feedback, Setup
from audit.agents.ppo import PPOAgent, Score
from audit.agents.screens import TILE, alike, pool
from audit.envs.gameboy.sights import SHAPES
from audit.envs.gameboy.steps import ACTIONS, BUTTONS

_SCREENS, _WINDOWS = "watch.safetensors", "windows.safetensors"
_TALLIED = ("opened", "escaped", "drifted", "expired", "abandoned")
_FRESH_TO_ESCAPE = 2
_NO_BUTTON = np.arange(ACTIONS) == BUTTONS.index("noop")

Flags = NDArray[np.bool_]


class Effect(NamedTuple):
    """What an action did to the screen in each lane."""

    ineffective: Flags
    looping: Flags
    own: Flags
    """As far as pixels can tell, a change was the button's doing."""


class _Arrays:
    """State that is all in the arrays among its attributes."""

    def save(self) -> bytes:
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return safetensors.numpy.save(arrays)

    def load(self, data: bytes) -> None:
        for name, array in safetensors.numpy.load(data).items():
            getattr(self, name)[:] = array


class ScreenHistory(_Arrays):
    """Each lane's recent distinct screens, and the buttons that did nothing on the present one."""

    def __init__(self, lanes: int, settings: Mapping[str, Any]) -> None:
        tiles = [side // TILE for side in SHAPES["pixels"][1:]]
        self._tolerance = settings["tolerance"]
        self._recent = np.zeros((lanes, settings["recent"], *tiles), np.uint8)
        self._newest = np.zeros(lanes, np.int64)
        self._present = np.zeros(lanes, np.int64)
        self._useless = np.zeros((lanes, ACTIONS), np.bool_)

    def begin(self, lanes: list[int], screens: NDArray[np.uint8]) -> None:
        self._recent[lanes] = pool(screens)[:, None]
        self._useless[lanes] = _NO_BUTTON

    def follow(self, buttons: list[int], screens: NDArray[np.uint8]) -> Effect:
        lanes, tiles = np.arange(len(buttons)), pool(screens)
        matches = alike(self._recent, tiles[:, None], self._tolerance)
        ineffective, fresh = matches[lanes, self._present], ~matches.any(1)
        effect = Effect(ineffective, ~ineffective & ~fresh, ~self._useless[lanes, buttons])
        self._useless[lanes, buttons] = True
        self._useless[~ineffective] = _NO_BUTTON
        self._newest[fresh] = (self._newest[fresh] + 1) % matches.shape[1]
        self._recent[fresh, self._newest[fresh]] = tiles[fresh]
        self._present[fresh] = self._newest[fresh]
        self._present[effect.looping] = matches.argmax(1)[effect.looping]
        return effect


class Windows(_Arrays):
    """Opens, pays, closes and tallies the windows of every lane."""

    def __init__(self, lanes: int, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._streak = np.zeros(lanes, np.int64)
        """Wasted actions in a row, outside a window."""
        self._left = np.zeros(lanes, np.int64)
        """Actions before the window expires. 0 where none is open."""
        self._fresh = np.zeros(lanes, np.int64)
        self._tally = np.zeros(len(_TALLIED), np.int64)

    @property
    def tally(self) -> dict[str, int]:
        counts = dict(zip(_TALLIED, self._tally.tolist(), strict=True))
        return counts | {"active": int(np.count_nonzero(self._left))}

    def follow(self, effect: Effect, over: Flags) -> tuple[NDArray[np.float32], Flags]:
        """Each lane's pay for an action, and whether its window expired."""
        settings, inside = self._settings, self._left > 0
        wasted = effect.ineffective | effect.looping
        self._left -= inside
        self._fresh = (self._fresh + ~wasted) * inside
        drifted = inside & ~wasted & ~effect.own
        escaped = (self._fresh == _FRESH_TO_ESCAPE) & ~drifted
        expired = inside & (self._left == 0) & ~(escaped | drifted)
        self._streak = (self._streak + 1) * (wasted & ~inside & ~over)
        opened = self._streak == settings["patience"]
        self._left[opened] = settings["window"]
        self._left[escaped | drifted] = 0
        abandoned = over & (self._left > 0)
        self._left[abandoned] = 0
        self._tally += np.sum((opened, escaped, drifted, expired, abandoned), 1)
        charged = settings["patience"] * (opened - settings["refund"] * escaped) + (inside & wasted)
        return (-settings["cost"] * charged).astype(np.float32), expired


class RecoveryAgent(PPOAgent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._screens = ScreenHistory(self.lanes, setup.settings)
        self._windows = Windows(self.lanes, setup.settings)
        self._effects: list[Effect] = []

    def advance(self, arena: Arena) -> None:
        self._effects = []
        super().advance(arena)
        if self._effects:
            ineffective, looping, _ = np.mean(self._effects, (0, 2))
            tally = {f"windows/{name}": count for name, count in self._windows.tally.items()}
            arena.log(ineffective=ineffective, looping=looping, **tally)

    def save(self) -> dict[str, bytes]:
        return super().save() | {_SCREENS: self._screens.save(), _WINDOWS: self._windows.save()}

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        self._screens.load(files[_SCREENS])
        self._windows.load(files[_WINDOWS])

    def _restart(self, arena: Arena, lanes: Iterable[int]) -> None:
        starting = list(lanes)
        super()._restart(arena, starting)
        self._screens.begin(starting, arena.observe()["pixels"][starting, -1])

    def _score(self, arena: Arena, buttons: list[int], feedback: Feedback) -> Score:
        rewards, settled, over = super()._score(arena, buttons, feedback)
        effect = self._screens.follow(buttons, arena.observe()["pixels"][:, -1])
        self._effects.append(effect)
        pay, expired = self._windows.follow(effect, over)
        return Score(rewards + pay, settled, over | expired)
