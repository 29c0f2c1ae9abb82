"""The agent returns to a remembered situation, called a cell, and explores from it.

The archive keeps the shortest known way to every cell. This finds milestones but trains no policy,
so in exams the agent presses random buttons.

Metrics: `cells` is the size of the archive, and `evicted` counts those dropped to make room.
"""

import random
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from audit.agents.archive.cells import VIEW_BITS, Situation, memory_cells, pixel_cells
from audit.agents.archive.store import PARTS, Store, Way
from audit.agents.chance import draw_button, load_generator, random_actor, save_generator
from audit.agents.contract import Agent, Arena, Feedback, Policy, Setup, Start

_STORE = "archive.safetensors.zst"
_DWELL_BUCKET, _DWELL_BUCKETS = 32, 128


@dataclass(slots=True)
class Walker:
    """A lane on its way. The fields after `level` are those of a `Way`."""

    level: int = 0
    depth: int = 0
    look: int = 0
    dwell: int = 0


class ArchiveAgent(Agent):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings = setup.settings
        self.looks = self.paid = setup.settings["cells"] == "pixels"
        self._generator = random.Random(setup.seed)
        self._store = Store(setup.settings["capacity"])

    def begin(self, arena: Arena) -> None:
        """Every unit of work starts its own episodes."""

    def advance(self, arena: Arena) -> None:
        """One round: each lane returns to a cell and presses random buttons."""
        self._store.begin_round()
        lanes = range(min(self.lanes, arena.remaining))
        walkers, buttons = self._return(arena, lanes), [0] * len(lanes)
        for _ in range(self._settings["explore"]):
            buttons = [self._draw(arena, lane, last) for lane, last in enumerate(buttons)]
            feedback = arena.step(buttons[: arena.remaining])
            situations = self._situations(arena, feedback, [walkers[n].level for n in lanes])
            for lane, situation in enumerate(situations):
                if situation:
                    self._visit(arena, lane, walkers[lane], situation)
            if not arena.remaining:
                break
            if defeated := [lane for lane, situation in enumerate(situations) if not situation]:
                walkers |= self._return(arena, defeated, is_defeated=True)
        arena.log(cells=len(self._store), evicted=self._store.evicted)

    def save(self) -> dict[str, bytes]:
        return {_STORE: self._store.save(), **save_generator(self._generator)}

    def load(self, files: Mapping[str, bytes]) -> None:
        load_generator(self._generator, files)
        self._store.load(files[_STORE])

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy:
        return partial(random_actor, repeat=setup.settings["repeat"])

    def _situations(
        self, arena: Arena, feedback: Feedback, levels: Sequence[int]
    ) -> list[Situation | None]:
        return (pixel_cells if self.looks else memory_cells)(arena, feedback, levels)

    def _draw(self, arena: Arena, lane: int, last: int) -> int:
        return draw_button(self._generator, last, self._settings["repeat"])

    def _return(
        self, arena: Arena, lanes: Iterable[int], is_defeated: bool = False
    ) -> dict[int, Walker]:
        chosen = {lane: self._choose(lane, is_defeated) for lane in lanes}
        arena.restart({lane: start for lane, (start, _) in chosen.items()})
        return {lane: walker for lane, (_, walker) in chosen.items()}

    def _choose(self, lane: int, is_defeated: bool) -> tuple[Start, Walker]:
        """Mostly from the deepest level: the cell with the rarest where, or the rarest what."""
        if not (levels := self._store.levels):
            return Start(), Walker()
        draw = self._generator.random
        level = levels[-1 if draw() < self._settings["frontier"] else int(draw() * len(levels))]
        way = self._store.choose(level, int(draw() * PARTS))
        return Start(way.place), Walker(level, way.depth, way.look, way.dwell)

    def _visit(self, arena: Arena, lane: int, walker: Walker, situation: Situation) -> None:
        """Only a dialogue or a menu holds random play still for long, so time there is progress."""
        level, where, what = situation
        look = zlib.crc32(where.tobytes() + what.tobytes(), level)
        walker.dwell = walker.dwell + 1 if look == walker.look else 0
        walker.level, walker.look, walker.depth = level, look, walker.depth + 1
        bucket, within = divmod(walker.dwell, _DWELL_BUCKET)
        if within or bucket > _DWELL_BUCKETS:
            return
        cell = self._store.see(Situation(level, where, (what + bucket) % (1 << VIEW_BITS)))
        if self._store.wants(cell, walker.depth) and (place := arena.mark(lane)):
            self._store.keep(cell, Way(*place, walker.depth, look, walker.dwell))
