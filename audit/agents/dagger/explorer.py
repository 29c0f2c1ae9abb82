"""The archive, with buttons that suit what is going on. Uniform ones are lost in menus and text.

Half of its returns go to the place that is rarest since the last milestone. A new tile is a place,
and so is a block of old ones, since an errand may lead back through old streets. The other half go
to the rarest dialogue, or state of a battle.
"""

import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from audit.agents.archive.agent import ArchiveAgent, Walker
from audit.agents.archive.cells import Situation, memory_cells, view_of
from audit.agents.contract import Arena, Feedback, Setup
from audit.envs.gameboy.reading import Mode, Tile
from audit.envs.gameboy.route_map import DIRECTIONS, A

_TILES = "tiles.json"
_BLOCK = 3  # tiles on a side
# The shares of A. In a text or battle, the other buttons are uniform.
_WALKING, _BLOCKED, _READING = 0.04, 0.5, 0.8
_FIGHTING = (0.8, 0.2)  # one is drawn at each return, since a battle may need its menus or not


class Explorer(ArchiveAgent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._first_levels: dict[Tile, int] = {}
        """The level at which each tile was first visited."""
        self._last_tiles: dict[int, Tile | None] = {}
        self._fighting: dict[int, float] = {}

    def save(self) -> dict[str, bytes]:
        return super().save() | {_TILES: json.dumps(list(self._first_levels.items())).encode()}

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        self._first_levels = {tuple(tile): level for tile, level in json.loads(files[_TILES])}

    def _return(self, arena: Arena, lanes: Iterable[int]) -> dict[int, Walker]:
        walkers = super()._return(arena, lanes)
        for lane in walkers:
            self._last_tiles[lane], self._fighting[lane] = None, self._generator.choice(_FIGHTING)
        return walkers

    def _situations(
        self, arena: Arena, feedback: Feedback, levels: Sequence[int]
    ) -> list[Situation | None]:
        situations = memory_cells(arena, feedback, levels)
        for lane, situation in enumerate(situations):
            if not situation:
                continue
            now = arena.reading(lane)
            is_new = self._first_levels.setdefault(now.tile, situation.level) >= situation.level
            (area, x, y), side = now.tile, 1 if is_new else _BLOCK
            where = np.array([view_of(situation.level, side, area, x // side, y // side)])
            dialogue = np.array([view_of(*now.tile, now.flags.bit_count())])
            what = dialogue if now.mode is Mode.TEXT else situation.what
            situations[lane] = Situation(situation.level, where, what)
        return situations

    def _draw(self, arena: Arena, lane: int, last: int) -> int:
        draw, now = self._generator.random, arena.reading(lane)
        is_blocked = last in DIRECTIONS and self._last_tiles[lane] == now.tile
        self._last_tiles[lane] = now.tile
        if now.mode is not Mode.WALK:
            share = self._fighting[lane] if now.mode is Mode.BATTLE else _READING
            return A if draw() < share else super()._draw(arena, lane, last)
        if draw() < (_BLOCKED if is_blocked else _WALKING):
            return A
        if last in DIRECTIONS and not is_blocked and draw() < self._settings["repeat"]:
            return last
        return self._generator.choice(DIRECTIONS)
