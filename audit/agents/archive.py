"""Return to a remembered cell, then explore from it.

The archive keeps the shortest known way to every cell. That finds a great deal and teaches the
explorer nothing: what sits the exams is the explorer alone, pressing random buttons.

Metrics: `cells` is the size of the archive, `frontier_cells` that of its deepest level.
"""

import json
import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from audit.agents.chance import draw_button, load_generator, random_actor, save_generator
from audit.agents.contract import Agent, Arena, Policy, Setup, Start
from audit.base.hashing import canonical
from audit.games.episodes import Place

_CANDIDATES = 16  # of this many cells drawn, the least explored is returned to

Cell = tuple[int, ...]


@dataclass(slots=True)
class _Memory:
    place: Place | None
    depth: int
    """Actions from power-on."""
    returns: int = 0


class ArchiveAgent(Agent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings = setup.settings
        self._generator = random.Random(setup.seed)
        self._cells: dict[Cell, _Memory] = {}
        self._levels: dict[int, list[_Memory]] = {}
        """The same memories, by their number of milestones."""

    def begin(self, arena: Arena) -> None:
        """Every unit of work starts its own episodes."""

    def advance(self, arena: Arena) -> None:
        origins = [self._choose() for _ in range(min(self.lanes, arena.remaining))]
        arena.restart({lane: Start(origin.place) for lane, origin in enumerate(origins)})
        depths = [origin.depth for origin in origins]
        buttons = [0] * len(origins)
        for taken in range(1, self._settings["explore"] + 1):
            repeat = self._settings["repeat"]
            buttons = [draw_button(self._generator, last, repeat) for last in buttons]
            for lane, cell in enumerate(arena.step(buttons[: arena.remaining]).cells):
                known, depth = self._cells.get(cell), depths[lane] + taken
                if known is None:
                    self._remember(cell, _Memory(arena.mark(lane), depth))
                elif depth < known.depth:
                    known.place, known.depth = arena.mark(lane), depth
            if not arena.remaining:
                break
        arena.log(cells=len(self._cells), frontier_cells=len(self._levels[max(self._levels)]))

    def save(self) -> dict[str, bytes]:
        rows = [(cell, each.place, each.depth, each.returns) for cell, each in self._cells.items()]
        return {"archive.json": canonical(rows), **save_generator(self._generator)}

    def load(self, files: Mapping[str, bytes]) -> None:
        load_generator(self._generator, files)
        for cell, place, depth, returns in json.loads(files["archive.json"]):
            self._remember(tuple(cell), _Memory(Place(*place), depth, returns))

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy:
        return partial(random_actor, repeat=setup.settings["repeat"])

    def _remember(self, cell: Cell, memory: _Memory) -> None:
        self._cells[cell] = memory
        self._levels.setdefault(cell[0], []).append(memory)

    def _choose(self) -> _Memory:
        if not self._levels:
            return _Memory(None, 0)
        if self._generator.random() < self._settings["frontier"]:
            level = max(self._levels)
        else:
            level = self._generator.choice(sorted(self._levels))
        candidates = self._generator.choices(self._levels[level], k=_CANDIDATES)
        chosen = min(candidates, key=lambda memory: memory.returns)
        chosen.returns += 1
        return chosen
