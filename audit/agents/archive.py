"""Return to a remembered cell, then explore from it.

The archive keeps the shortest known way to every cell. That finds a great deal and teaches the
explorer nothing: what sits the exams is the explorer alone, pressing random buttons.

Metrics: `cells` is the size of the archive.
"""

import json
import random
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from functools import partial
from operator import attrgetter

from audit.agents.chance import draw_button, load_generator, random_actor, save_generator
from audit.agents.contract import Agent, Arena, Policy, Setup, Start
from audit.base.hashing import canonical
from audit.games.episodes import Place

_CANDIDATES = 8
_RETURN_WEIGHT = 8  # a return counts as this many actions in its view, so that dead ends go stale
_DWELL_BUCKET, _DWELL_BUCKETS = 32, 32

Cell = tuple[int, ...]


@dataclass(slots=True)
class _Memory:
    place: Place | None
    depth: int
    """Actions from power-on."""
    cell: Cell = ()
    dwell: int = 0
    """Actions since the cell last changed."""
    returns: int = 0

    @property
    def key(self) -> Cell:
        """Only a dialogue or a menu holds random play still for long, so time there is progress."""
        return (*self.cell, min(self.dwell // _DWELL_BUCKET, _DWELL_BUCKETS))

    @property
    def views(self) -> tuple[Cell, Cell]:
        """The tile alone, and all but the tile.

        A rare tile leads across maps, and a rare rest through battles and dialogues. The whole cell
        would not do: every old place seen after a new event looks as new as the way forward.
        """
        key = self.key
        return (0, *key[1:2]), (1, *key[2:])


_ByView = dict[Cell, list[_Memory]]


class ArchiveAgent(Agent):
    looks = paid = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings = setup.settings
        self._generator = random.Random(setup.seed)
        self._cells: dict[Cell, _Memory] = {}
        self._levels: dict[int, tuple[_ByView, _ByView]] = {}
        """The same memories, by their number of milestones and then by each of their views."""
        self._seen: Counter[Cell] = Counter()
        """How many actions ended in each view."""

    def begin(self, arena: Arena) -> None:
        """Every unit of work starts its own episodes."""

    def advance(self, arena: Arena) -> None:
        lanes = range(min(self.lanes, arena.remaining))
        walkers, buttons = self._return(arena, lanes), [0] * len(lanes)
        for _ in range(self._settings["explore"]):
            buttons = [draw_button(self._generator, b, self._settings["repeat"]) for b in buttons]
            cells = arena.step(buttons[: arena.remaining]).cells
            for lane, cell in enumerate(cells):
                if cell:
                    self._visit(arena, lane, walkers[lane], cell)
            if not arena.remaining:
                break
            if defeated := [lane for lane, cell in enumerate(cells) if not cell]:
                walkers |= self._return(arena, defeated)
        arena.log(cells=len(self._cells))

    def save(self) -> dict[str, bytes]:
        cells, seen = list(map(astuple, self._cells.values())), sorted(self._seen.items())
        return {
            "archive.json": canonical({"cells": cells, "seen": seen}),
            **save_generator(self._generator),
        }

    def load(self, files: Mapping[str, bytes]) -> None:
        load_generator(self._generator, files)
        stored = json.loads(files["archive.json"])
        self._seen.update({tuple(view): count for view, count in stored["seen"]})
        for place, depth, cell, dwell, returns in stored["cells"]:
            self._remember(_Memory(Place(*place), depth, tuple(cell), dwell, returns))

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy:
        return partial(random_actor, repeat=setup.settings["repeat"])

    def _return(self, arena: Arena, lanes: Iterable[int]) -> dict[int, _Memory]:
        """Sends each lane to a cell. The copies of their memories follow the lanes from there."""
        origins = {lane: self._choose() for lane in lanes}
        arena.restart({lane: Start(origin.place) for lane, origin in origins.items()})
        return {lane: replace(origin, returns=0) for lane, origin in origins.items()}

    def _visit(self, arena: Arena, lane: int, walker: _Memory, cell: Cell) -> None:
        walker.dwell = walker.dwell + 1 if cell == walker.cell else 0
        walker.cell, walker.depth = cell, walker.depth + 1
        self._seen.update(walker.views)
        if (known := self._cells.get(walker.key)) is None:
            self._remember(replace(walker, place=arena.mark(lane)))
        elif walker.depth < known.depth:
            known.place, known.depth, known.dwell = arena.mark(lane), walker.depth, walker.dwell

    def _remember(self, memory: _Memory) -> None:
        self._cells[memory.key] = memory
        groups = self._levels.setdefault(memory.cell[0], ({}, {}))
        for by_view, view in zip(groups, memory.views, strict=True):
            by_view.setdefault(view, []).append(memory)

    def _choose(self) -> _Memory:
        """Mostly from the deepest level: a cell with the rarest tile, or with the rarest rest."""
        if not self._levels:
            return _Memory(None, 0)
        generator = self._generator
        at_frontier = generator.random() < self._settings["frontier"]
        level = max(self._levels) if at_frontier else generator.choice(sorted(self._levels))
        by_view = generator.choice(self._levels[level])
        view = min(by_view, key=self._seen.__getitem__)
        self._seen[view] += _RETURN_WEIGHT
        chosen = min(generator.choices(by_view[view], k=_CANDIDATES), key=attrgetter("returns"))
        chosen.returns += 1
        return chosen
