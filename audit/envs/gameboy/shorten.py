"""Shortening a route: propose a shorter one, replay it, and keep it only if it meets the goals.

The first proposals are the shortest ways through the cells that the route visited. They are short
themselves, so a route of thousands of actions loses nearly all of them for a few cheap replays.
Then the loops that remain are cut, whole and in ever smaller blocks, until nothing more can go or
the budget of replayed actions is spent.
"""

import heapq
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.referee import Cell
from audit.envs.gameboy.steps import Route

_RESTORE_COST = 50  # in actions: bounds the number of trials for short routes too
# A game's luck depends on timing, so a way that fails may work after waiting a few actions.
_WAITS = (0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 23, 30, 40)


def shorten(
    console: Console, start: Snapshot, route: Route, goals: Collection[str], budget: int
) -> tuple[Route, int]:
    """The shortest route found from `start` to the goals, and the actions spent on finding it."""
    search = _Search(console, start, route, goals, budget)
    search.run()
    return search.best, search.spent


class _Search:
    def __init__(
        self, console: Console, start: Snapshot, route: Route, goals: Collection[str], budget: int
    ) -> None:
        self.best = route
        self.spent = 0
        self._console, self._start, self._goals, self._budget = console, start, set(goals), budget
        self._failed: set[Route] = set()
        self._cells: list[Cell] = []
        """The cell before each step of the best route, and after its last."""

    def run(self) -> None:
        if not self._try(self.best):
            return
        self._take_shortest_way()
        before = None
        while before != len(self.best):
            before = len(self.best)
            self._cut_loops(_loops(self._cells))
            self._cut_buttons()
            self._cut_blocks()

    def _take_shortest_way(self) -> None:
        ways = [_shortest_way(self.best, self._cells, stays) for stays in (False, True)]
        wait = self._console.profile.timing.steps[:1]
        for route in sorted((wait * n + way for way in ways for n in _WAITS), key=len):
            if len(route) >= len(self.best) * 0.75 or self._try(route):
                return

    def _cut_loops(self, loops: Sequence[range]) -> None:
        """Later loops are cut first, so that the positions of earlier ones stay true."""
        if loops and not self._try_without({i for loop in loops for i in loop}) and loops[1:]:
            self._cut_loops(loops[len(loops) // 2 :])
            self._cut_loops(loops[: len(loops) // 2])

    def _cut_buttons(self) -> None:
        """A dialogue looks like a loop, and most buttons do nothing in it."""
        for button in sorted({step.button for step in self.best}):
            inside = (index for loop in _loops(self._cells) for index in loop)
            self._try_without({index for index in inside if self.best[index].button == button})

    def _cut_blocks(self) -> None:
        for loop in reversed(_loops(self._cells)):
            size, end = len(loop), loop.stop
            while size := min(size // 2, end - loop.start):
                for stop in range(end, loop.start + size - 1, -size):
                    if self._try_without(range(stop - size, stop)):
                        end -= size

    def _try_without(self, dropped: Collection[int]) -> bool:
        kept = tuple(step for index, step in enumerate(self.best) if index not in dropped)
        return len(kept) < len(self.best) and self._try(kept)

    def _try(self, route: Route) -> bool:
        """Replays a candidate. If it meets the goals, all of it up to there becomes the best."""
        if self.spent + len(route) > self._budget or route in self._failed:
            return False
        console = self._console
        console.restore(self._start)
        self.spent += _RESTORE_COST
        cells = [console.referee.cell()]
        for taken, step in enumerate(route, 1):
            reached = console.play(step, draw=False)
            cells.append(console.referee.cell())
            self.spent += 1
            if reached and self._goals.issubset(console.referee.latched):
                self.best, self._cells = route[:taken], cells
                return True
        self._failed.add(route)
        return False


def _loops(cells: Sequence[Cell]) -> list[range]:
    """The stretches of steps that end in the cell where they began, in order and disjoint."""
    last_visit = {cell: index for index, cell in enumerate(cells)}
    loops, index = [], 0
    while index < len(cells):
        if last_visit[cells[index]] > index:
            loops.append(range(index, last_visit[cells[index]]))
        index = last_visit[cells[index]] + 1
    return loops


def _moves(route: Route, cells: Sequence[Cell]) -> Iterator[tuple[Cell, Cell, Route]]:
    """Each change of cell, with all the steps since the change before it."""
    index = 0
    for cell, stay in groupby(cells[:-1]):
        start, index = index, index + len(list(stay))
        yield cell, cells[index], route[start:index]


def _shortest_way(route: Route, cells: Sequence[Cell], stays: bool) -> Route:
    """Dijkstra's, over the moves that the route made: with their stays, or their last step alone.

    The last cell has more milestones than any other, so only the route's last move leads there.
    """
    moves: dict[Cell, list[tuple[Cell, Route]]] = {}
    for cell, following, steps in _moves(route, cells):
        moves.setdefault(cell, []).append((following, steps if stays else steps[-1:]))
    queue: list[tuple[int, Cell, Route]] = [(0, cells[0], ())]
    while True:
        _, cell, way = heapq.heappop(queue)
        if cell == cells[-1]:
            return way
        for following, steps in moves.pop(cell, ()):
            heapq.heappush(queue, (len(way) + len(steps), following, way + steps))
