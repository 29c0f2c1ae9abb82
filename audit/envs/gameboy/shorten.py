"""Shortening a route. Whatever is kept has been played from the route's start, and met the goals.

1. The shortest ways through the cells that the route visited are replayed, if they are brief.
2. A longer skill is followed in closed loop, under several kinds of luck. The route of middle
   length is kept, not the luckiest, since an exam allows twice its length under any luck. But
   none is kept that is over twice as long as the luckiest.
3. If what is left is brief, or the follower found nothing, loops are cut from it: whole, and then
   in ever smaller blocks, until nothing more can go or the budget of replayed actions is spent.
"""

import heapq
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.follower import RESTORE_COST, Follower
from audit.envs.gameboy.reading import Mode, Reading
from audit.envs.gameboy.referee import Cell
from audit.envs.gameboy.route_map import Ground, map_of
from audit.envs.gameboy.steps import Route

_BRIEF = 32  # actions. An exam allows 64 at the least, so luck in such a route costs it nothing.
_LUCKS = 5
_POLISH = 3000  # the most actions that are spent on cuts in a route that is already short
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
        self._readings: list[Reading] = []
        """Likewise, of the route as it was given."""

    def run(self) -> None:
        if not self._budget:
            return
        self._budget += len(self.best)  # a route of any length is worth one look
        if not self._try(self.best):
            return
        self._take_shortest_way()
        if len(self.best) <= _BRIEF or self._follow():
            if len(self.best) > 2 * _BRIEF:
                return
            self._budget = min(self._budget, self.spent + _POLISH)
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
            if len(route) >= min(len(self.best) * 0.75, self._longest_way) or self._try(route):
                return

    @property
    def _has_tiles(self) -> bool:
        return bool({"x", "y"} & self._console.profile.memory.keys())

    @property
    def _longest_way(self) -> int:
        return _BRIEF + 1 if self._has_tiles else len(self.best)

    def _follow(self) -> bool:
        """Returns whether the follower reached the goals. It has three quarters of the budget."""
        if not self._has_tiles:
            return False
        route_map = map_of(Ground(), self._readings, [step.button for step in self.best])
        may_lose = _ends_in_defeat(self._readings)
        follower = Follower(self._console, self._start, self._goals, route_map, may_lose)
        budget, is_direct = (self._budget - self.spent) * 3 // 4, True
        found: list[Route] = []
        for wait in range(_LUCKS):
            route = follower.search(wait, is_direct, budget)
            if not (route or found) and is_direct and route_map.waypoints:
                is_direct = False
                route = follower.search(wait, is_direct, budget)
            found += [route] if route else []
            if not found:  # a player who is too weak for any battle can only avoid them
                follower.fights = not follower.fights
        self.spent += follower.spent
        if not found:
            return False
        found.sort(key=len)
        usual = [len(each) for each in found if len(each) <= 2 * len(found[0])]
        middle = min(len(found[(len(found) - 1) // 2]), usual[-1])
        # Routes that differ by little more than their waits had the same luck.
        route = next(each for each in found if len(each) > middle - _LUCKS)
        if len(route) < len(self.best) and not self._try(route):
            self.best, self._cells = route, []  # the budget has no room to look at it again
        return True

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
        self.spent += RESTORE_COST
        cells, readings = [console.referee.cell()], [console.referee.reading()]
        for taken, step in enumerate(route, 1):
            reached = console.play(step, draw=False)
            cells.append(console.referee.cell())
            if not self._readings:
                readings.append(console.referee.reading())
            self.spent += 1
            if reached and self._goals.issubset(console.referee.latched):
                self.best, self._cells = route[:taken], cells
                self._readings = self._readings or readings
                return True
        self._failed.add(route)
        return False


def _ends_in_defeat(readings: Sequence[Reading]) -> bool:
    """Whether the player stayed on the spot of a defeat until the goal, as after a rival's win."""
    return any(each.mode is Mode.DEFEAT and each.tile == readings[-1].tile for each in readings)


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
