"""Shortening a route: cut something out, replay, and keep the cut only if the goal is still met.

Loops go first, all at once and then in smaller groups. Then blocks are cut, halving in size down to
single steps, until nothing more can go or the budget of replayed actions is spent. A route of
thousands of actions therefore loses most of its length in the first few trials.
"""

from collections.abc import Collection, Sequence

from audit.games.console import Console, Snapshot
from audit.games.referee import Cell
from audit.games.steps import Route

_RESTORE_COST = 10  # in actions: keeps the number of trials within bounds for short routes too


def shorten(
    console: Console, start: Snapshot, route: Route, goals: Collection[str], budget: int
) -> tuple[Route, int]:
    """The shortest route found from `start` to the goals, and the actions spent on finding it."""
    search = _Search(console, start, goals, budget)
    search.run(route)
    return search.best, search.spent


class _Search:
    def __init__(self, console: Console, start: Snapshot, goals: Collection[str], budget: int):
        self._console, self._start, self._goals, self._budget = console, start, set(goals), budget
        self._failed: set[Route] = set()
        self._cells: list[Cell] = []
        """The cell before each step of the best route, and after its last."""
        self.best: Route = ()
        self.spent = 0

    def run(self, route: Route) -> None:
        self.best = route
        before = len(route) + 1
        self._try(route)
        while len(self.best) < before and self.spent < self._budget:
            before = len(self.best)
            self._cut_loops(_loops(self._cells))
            self._cut_blocks()

    def _cut_loops(self, loops: Sequence[range]) -> None:
        """Later loops are cut first, so that the positions of earlier ones stay true."""
        if not loops:
            return
        dropped = {index for loop in loops for index in loop}
        kept = tuple(step for index, step in enumerate(self.best) if index not in dropped)
        if not self._try(kept) and len(loops) > 1:
            self._cut_loops(loops[len(loops) // 2 :])
            self._cut_loops(loops[: len(loops) // 2])

    def _cut_blocks(self) -> None:
        size = len(self.best) // 2
        while size:
            end = len(self.best)
            while end >= size and self.spent < self._budget:
                self._try(self.best[: end - size] + self.best[end:])
                end = min(end - size, len(self.best))
            size = min(size // 2, len(self.best) // 2)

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
