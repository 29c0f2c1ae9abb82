"""DAgger explores with an archive whose random buttons are weighted for walking, text or battle.

Uniform buttons would spend most of their time in menus. Half of the archive's returns go to the
place that was seen least since the last milestone. A tile that is new since then counts as one
place. Older tiles count in blocks of 3 by 3, since the next milestone may lie back through them.
The other half go to the rarest dialogue, or state of a battle. After a defeat, a lane returns to
one of the last moments at which it hurt the enemy, since random play seldom wins a long battle in
one go.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.agents.archive.agent import ArchiveAgent, Walker
from audit.agents.archive.cells import Situation, memory_cells, view_of
from audit.agents.contract import Arena, Feedback, Setup, Start
from audit.envs.gameboy.reading import Mode, Reading, Tile
from audit.envs.gameboy.route_map import DIRECTIONS, A

_TILES = "tiles.json"
_BLOCK = 3  # tiles on a side
# The shares of A. In a text or battle, the other buttons are uniform.
_WALKING, _BLOCKED, _READING = 0.04, 0.5, 0.8
_FIGHTING = (0.8, 0.2)  # one is drawn at each return, since a battle may need its menus or not
_FURTHER_BACK = 0.2  # the chance that a defeat is blamed on the last hit, which is then given up


@dataclass
class _Outing:
    """What one lane has done since it last returned to a cell. None outlasts a round."""

    fighting: float
    last: Reading | None = None
    """Before its latest button."""
    hits: list[tuple[Start, Walker]] = field(default_factory=list)
    """Where it hurt the enemy of the battle at hand."""


class Explorer(ArchiveAgent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._first_levels: dict[Tile, int] = {}
        """The level at which each tile was first visited."""
        self._outings: dict[int, _Outing] = {}

    def save(self) -> dict[str, bytes]:
        return super().save() | {_TILES: json.dumps(list(self._first_levels.items())).encode()}

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        self._first_levels = {tuple(tile): level for tile, level in json.loads(files[_TILES])}

    def _choose(self, lane: int, is_defeated: bool) -> tuple[Start, Walker]:
        hits = self._outings[lane].hits if is_defeated else []
        if hits and self._generator.random() < _FURTHER_BACK:
            hits.pop()
        self._outings[lane] = _Outing(self._generator.choice(_FIGHTING), hits=hits)
        if not hits:
            return super()._choose(lane, is_defeated)
        start, walker = hits[-1]
        return start, replace(walker)

    def _visit(self, arena: Arena, lane: int, walker: Walker, situation: Situation) -> None:
        super()._visit(arena, lane, walker, situation)
        outing, now = self._outings[lane], arena.reading(lane)
        if now.mode is not Mode.BATTLE:
            outing.hits.clear()
        elif outing.last and now.enemy_health < outing.last.enemy_health:
            outing.hits.append((Start(arena.mark(lane)), replace(walker)))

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
        draw, outing, now = self._generator.random, self._outings[lane], arena.reading(lane)
        is_blocked = last in DIRECTIONS and outing.last and outing.last.tile == now.tile
        outing.last = now
        if now.mode is not Mode.WALK:
            share = outing.fighting if now.mode is Mode.BATTLE else _READING
            return A if draw() < share else super()._draw(arena, lane, last)
        if draw() < (_BLOCKED if is_blocked else _WALKING):
            return A
        if last in DIRECTIONS and not is_blocked and draw() < self._settings["repeat"]:
            return last
        return self._generator.choice(DIRECTIONS)
