"""The only way from the game to an actor: builds the observations that `sees` lists.

Most actions change little, so each sight is kept as an array that is updated when its part of the
game changes, and an observation is a copy of them all.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.envs.gameboy.sights import FIELDS, SHAPES, Observation
from audit.envs.gameboy.state import GameState

_REACH = SHAPES["map"][0] // 2
_NO_BUTTONS = (0,) * SHAPES["recent_actions"][0]
_NO_MAP = np.zeros(SHAPES["map"], np.uint8)


class ObservationBuilder:
    """Remembers recent frames, buttons and visited tiles, for one episode at a time."""

    def __init__(self, sees: Sequence[str], screen: NDArray[np.uint8], frames: int = 2) -> None:
        self.reads_memory = any(name in FIELDS for name in sees)
        self._sees = dict.fromkeys(sees)
        self._screen = screen[::2, ::2, 1]  # green carries most of a colour's brightness
        self._frames = np.zeros((frames, *self._screen.shape), np.uint8)
        flat, size = self._frames.reshape(-1).data, self._screen.size
        self._older, self._newer, self._newest = flat[:-size], flat[size:], self._frames[-1]
        self._buttons = _NO_BUTTONS
        self._visited: dict[int, NDArray[np.uint8]] = {}
        self._sights: Observation = {"pixels": self._frames}
        self._place: object = None
        self._standing: object = None

    def open(self, state: GameState) -> None:
        """Begins an episode: every frame is the present one, and no button was pressed."""
        self._frames[:] = self._screen
        self._buttons, self._visited, self._place = _NO_BUTTONS, {}, None
        self._take_in(state)

    def follow(self, button: int, state: GameState) -> None:
        """Takes in the result of one action."""
        if "pixels" in self._sees:
            self._older[:] = self._newer
            self._newest[...] = self._screen
        self._buttons = (*self._buttons[1:], button)
        self._take_in(state)

    def see(self, state: GameState) -> Observation:
        """New arrays, which the actor may keep."""
        if self._place is None:  # just restored
            self._take_in(state)
        sights = self._sights
        return {name: sights[name].copy() for name in self._sees}

    def state(self) -> dict[str, NDArray[Any]]:
        visited = {f"visited.{number}": grid for number, grid in self._visited.items()}
        return {"frames": self._frames, "buttons": np.array(self._buttons), **visited}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._frames[:] = state["frames"]
        self._buttons, self._place = tuple(state["buttons"].tolist()), None
        self._visited = {
            int(name.removeprefix("visited.")): grid.copy()
            for name, grid in state.items()
            if name.startswith("visited.")
        }

    def _take_in(self, state: GameState) -> None:
        self._sights["recent_actions"] = _as_array(self._buttons)
        place = state.started, state.map_id, state.x, state.y
        if place != self._place:
            self._place = place
            self._visit(state)
        standing = (
            state.current_hp,
            state.max_hp,
            state.levels,
            state.badge_flags,
            state.event_flags,
        )
        if standing != self._standing:
            self._standing = standing
            self._sights |= _sights_of_standing(state)

    def _visit(self, state: GameState) -> None:
        top, left = state.y % 256, state.x % 256
        if "position" in self._sees:
            self._sights["position"] = np.array((state.map_id % 256, left, top), np.uint8)
        if not state.started or "map" not in self._sees:
            self._sights["map"] = _NO_MAP
            return
        if state.map_id not in self._visited:
            self._visited[state.map_id] = np.zeros((256 + 2 * _REACH,) * 2, np.uint8)
        grid = self._visited[state.map_id]
        grid[top + _REACH, left + _REACH] = 255
        self._sights["map"] = grid[top : top + 2 * _REACH, left : left + 2 * _REACH]


@cache
def _as_array(buttons: tuple[int, ...]) -> NDArray[np.int64]:
    return np.array(buttons, np.int64)


def _sights_of_standing(state: GameState) -> Observation:
    health = min(state.current_hp / state.max_hp, 1.0) if state.max_hp else 0.0
    level = sum(state.levels) / max(len(state.levels), 1)
    angles = 2 * np.pi * np.arange(1, 5) * level / 100
    return {
        "health": np.array((health,), np.float32),
        "level": np.concatenate((np.sin(angles), np.cos(angles))).astype(np.float32),
        "badges": _bits(state.badge_flags, SHAPES["badges"][0]),
        "events": _bits(state.event_flags, SHAPES["events"][0]),
    }


def _bits(flags: int, count: int) -> NDArray[np.int8]:
    packed = (flags % (1 << count)).to_bytes(count // 8, "little")
    return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").astype(np.int8)
