"""The only way from the game to an actor: builds the observations that `sees` lists."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.games.sights import FIELDS, SHAPES, Observation
from audit.kanto.state import GameState

_REACH = SHAPES["map"][0] // 2


class Eyes:
    """Remembers recent frames, buttons and visited tiles, for one episode at a time."""

    def __init__(self, sees: Sequence[str], screen: NDArray[np.uint8], frames: int = 2) -> None:
        self.reads_memory = any(name in FIELDS for name in sees)
        self._sees = {name: getattr(self, f"_see_{name}") for name in sees}
        self._screen = screen[::2, ::2, 1]  # green carries most of a colour's brightness
        self._frames = deque([np.zeros_like(self._screen)] * frames, frames)
        self._buttons = [0] * SHAPES["recent_actions"][0]
        self._visited: dict[int, NDArray[np.uint8]] = {}

    def open(self, state: GameState) -> None:
        """Begins an episode: every frame is the present one, and no button was pressed."""
        self._frames.extend([self._screen.copy()] * len(self._frames))
        self._buttons = [0] * len(self._buttons)
        self._visited = {}
        self._visit(state)

    def follow(self, button: int, state: GameState) -> None:
        """Takes in the result of one action."""
        if "pixels" in self._sees:
            self._frames.append(self._screen.copy())
        self._buttons = [*self._buttons[1:], button]
        self._visit(state)

    def see(self, state: GameState) -> Observation:
        """New arrays, which the actor may keep."""
        return {name: sight(state) for name, sight in self._sees.items()}

    def state(self) -> dict[str, NDArray[Any]]:
        visited = {f"visited.{number}": grid for number, grid in self._visited.items()}
        return {"frames": np.array(self._frames), "buttons": np.array(self._buttons), **visited}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._frames.extend(state["frames"].copy())
        self._buttons = state["buttons"].tolist()
        self._visited = {
            int(name.removeprefix("visited.")): grid.copy()
            for name, grid in state.items()
            if name.startswith("visited.")
        }

    def _visit(self, state: GameState) -> None:
        if state.started and "map" in self._sees:
            if state.map_id not in self._visited:
                self._visited[state.map_id] = np.zeros((256 + 2 * _REACH,) * 2, np.uint8)
            self._visited[state.map_id][state.y % 256 + _REACH, state.x % 256 + _REACH] = 255

    def _see_pixels(self, state: GameState) -> NDArray[Any]:
        return np.array(self._frames)

    def _see_recent_actions(self, state: GameState) -> NDArray[Any]:
        return np.array(self._buttons, np.int64)

    def _see_position(self, state: GameState) -> NDArray[Any]:
        return np.array((state.map_id % 256, state.x % 256, state.y % 256), np.uint8)

    def _see_health(self, state: GameState) -> NDArray[Any]:
        return _share(state.current_hp, state.max_hp).copy()

    def _see_level(self, state: GameState) -> NDArray[Any]:
        return _fourier(state.levels).copy()

    def _see_badges(self, state: GameState) -> NDArray[Any]:
        return _bits(state.badge_flags, SHAPES["badges"][0]).copy()

    def _see_events(self, state: GameState) -> NDArray[Any]:
        return _bits(state.event_flags, SHAPES["events"][0]).copy()

    def _see_map(self, state: GameState) -> NDArray[Any]:
        if not state.started:
            return np.zeros(SHAPES["map"], np.uint8)
        top, left = state.y % 256, state.x % 256
        return self._visited[state.map_id][top : top + 2 * _REACH, left : left + 2 * _REACH].copy()


@lru_cache(maxsize=64)
def _share(part: int, whole: int) -> NDArray[np.float32]:
    return np.array((min(part / whole, 1.0) if whole else 0.0,), np.float32)


@lru_cache(maxsize=64)
def _fourier(levels: tuple[int, ...]) -> NDArray[np.float32]:
    level = sum(levels) / max(len(levels), 1)
    angles = 2 * np.pi * np.arange(1, 5) * level / 100
    return np.concatenate((np.sin(angles), np.cos(angles))).astype(np.float32)


@lru_cache(maxsize=64)
def _bits(flags: int, count: int) -> NDArray[np.int8]:
    packed = (flags % (1 << count)).to_bytes(count // 8, "little")
    return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").astype(np.int8)
