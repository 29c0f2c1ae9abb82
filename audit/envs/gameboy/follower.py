"""Following a route's map in closed loop, so that luck may fall as it likes.

The follower walks where the map advises, and presses A through whatever interrupts it. If it is
defeated or gets stuck, it goes back to the most promising point that it has passed, and tries again
with a few other buttons. That is a best-first search whose rollouts are the follower itself.
"""

import random
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import inf

from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.reading import Mode, Reading
from audit.envs.gameboy.route_map import (
    DIRECTIONS,
    LONGEST_WARP,
    NOOP,
    START,
    A,
    B,
    RouteMap,
    Trail,
)
from audit.envs.gameboy.steps import Route

RESTORE_COST = 50  # in actions: bounds the number of trials for short routes too
_WORTH_A_SNAPSHOT = 100  # actions replayed
_STILL, _ADRIFT = 40, 200  # actions with no new screen, and free actions that came no nearer
_FRUITLESS = 4000  # a search ends when it has spent so much since its last advance
# A point's promise is counted in tiles still to walk. These are what else is worth a tile.
_WAYPOINT, _WHOLE_ENEMY, _WHOLE_HEALTH, _TRY = 10_000, 16, 10, 0.4


@dataclass
class _Point:
    """Where a rollout can begin."""

    route: Route
    cost: float
    """The lower, the more promising."""
    damage: float = 0.0
    """Dealt so far, in whole enemies."""
    enemy_health: int = 0
    """At the most, of the enemy at hand."""
    tries: int = 0


class Follower:
    """With `may_lose`, a defeat is no failure: a goal may lie just beyond one."""

    def __init__(
        self,
        console: Console,
        start: Snapshot,
        goals: Collection[str],
        route_map: RouteMap,
        may_lose: bool,
    ) -> None:
        self.spent, self._may_lose = 0, may_lose
        self._console, self._goals, self._map = console, set(goals), route_map
        self._steps = console.profile.timing.steps
        self._snapshots: dict[Route, Snapshot] = {(): start}
        self._generator = random.Random(0)
        # Points are ranked by the route's own distances, which later surprises do not move.
        self._distances = [route_map.distances(n) for n in range(route_map.goal + 1)]
        self._health = 1
        self.fights = True
        """If not, no point lies in a battle, so a defeat is retried from before it began."""

    def search(self, wait: int, is_direct: bool, budget: int) -> Route | None:
        """A route to the goals that begins with so many waits, unless `spent` reaches the budget.

        A direct one makes for the goal at once, and any other passes the map's waypoints.
        """
        points = [_Point(self._steps[:1] * wait, inf)]
        best, advanced = inf, self.spent
        while True:
            point = min(reversed(points), key=lambda each: each.cost + _TRY * each.tries)
            limit = min(budget, advanced + _FRUITLESS)
            if self.spent + RESTORE_COST + len(point.route) >= limit:
                return None
            if route := self._roll_out(point, points, is_direct, budget):
                return route
            if (lowest := min(each.cost for each in points)) < best:
                best, advanced = lowest, self.spent

    def _roll_out(
        self, point: _Point, points: list[_Point], is_direct: bool, budget: int
    ) -> Route | None:
        """Plays on from a point until the goals or a failure, adding the points that it passes."""
        console, route, trail = self._console, list(point.route), Trail()
        self._go_to(point.route)
        if self._goals.issubset(console.referee.latched):  # while it waited
            return None
        now = console.referee.reading()
        is_first = len(points) == 1
        detour = iter(()) if is_first else self._detour(now)
        point.tries += 1
        latest = _Point(point.route, point.cost, point.damage, point.enemy_health)
        if is_first:
            self._health = max(now.health, 1)
            point.cost = latest.cost = self._cost(now, 0, is_direct)
            points.append(latest)
        screens: set[int] = set()
        fresh, adrift, lowest = len(route), 0, point.cost
        while (
            self.spent < budget and len(route) - fresh < _STILL + point.tries and adrift < _ADRIFT
        ):
            button = next(detour, None)
            route.append(self._steps[self._choose(now, is_direct) if button is None else button])
            reached = console.play(route[-1])
            self.spent += 1
            before, now = now, console.referee.reading()
            won = bool(reached) and self._goals.issubset(console.referee.latched)
            if self._map.learn(trail, before, route[-1].button, now, won):
                self._map.replan()
            if won:
                return tuple(route)
            if now.mode is Mode.DEFEAT and not self._may_lose:
                return None
            if (screen := zlib.crc32(console.emulator.screen.data)) not in screens:
                screens.add(screen)
                fresh = len(route)
            if trail.held:  # its tile may be unreal
                continue
            if now.mode is Mode.BATTLE and not self.fights:
                continue
            damage, enemy_health = _tally(latest, before, now)
            cost = self._cost(now, damage, is_direct)
            if is_first and len(route) <= len(point.route) + 2 * LONGEST_WARP and cost > lowest:
                for earlier in points:  # a skill may begin in the middle of a warp
                    lowest = earlier.cost = cost
            adrift = 0 if cost < lowest else adrift + (now.mode is Mode.WALK)
            lowest = min(lowest, cost)
            if (cost, enemy_health) != (latest.cost, latest.enemy_health):
                latest = _Point(tuple(route), cost, damage, enemy_health)
                points.append(latest)
        if now.mode is not Mode.WALK and fresh > len(latest.route):  # a menu, where A goes round
            stuck = tuple(route[:fresh])
            points.append(
                _Point(stuck, latest.cost, latest.damage, latest.enemy_health, point.tries)
            )
        return None

    def _choose(self, now: Reading, is_direct: bool) -> int:
        if now.mode is not Mode.WALK:
            return A
        advice = self._map.advice(now, self._waypoint(now, is_direct))
        return advice[0] if advice else self._generator.choice(DIRECTIONS)

    def _detour(self, now: Reading) -> Iterator[int | None]:
        """The buttons of a retry. None leaves one to the follower."""
        draw, choose = self._generator.random, self._generator.choice
        if now.mode is Mode.WALK:
            buttons = [NOOP] if draw() < 0.6 else [*DIRECTIONS, A]
            yield from (choose(buttons) for _ in range(choose((1, 2, 3))))
        elif draw() < 0.2:
            yield from [B] * choose((1, 4, 12)) if draw() < 0.7 else [START]
        else:
            length, first = choose((3, 3, 12, 32)), choose((0, 1))
            for time in range(length):
                yield choose(DIRECTIONS) if time == first or draw() < 0.25 else None

    def _waypoint(self, now: Reading, is_direct: bool) -> int:
        return self._map.goal if is_direct else self._map.next_waypoint(now)

    def _cost(self, now: Reading, damage: float, is_direct: bool) -> float:
        waypoint = self._waypoint(now, is_direct)
        distance = self._distances[waypoint].get(now.tile, _WAYPOINT / 2)
        health = min(1, now.health / self._health)
        return distance - _WAYPOINT * waypoint - _WHOLE_ENEMY * damage - _WHOLE_HEALTH * health

    def _go_to(self, route: Route) -> None:
        known = max((each for each in self._snapshots if route[: len(each)] == each), key=len)
        self._console.restore(self._snapshots[known])
        self._console.follow(route[len(known) :], draw=False)
        self.spent += RESTORE_COST + len(route) - len(known)
        if len(route) - len(known) >= _WORTH_A_SNAPSHOT:
            self._snapshots[route] = self._console.snapshot()


def _tally(point: _Point, before: Reading, now: Reading) -> tuple[float, int]:
    """The damage dealt after one more action, and the most health that its enemy has had."""
    if now.mode is not Mode.BATTLE:
        return point.damage, 0
    most = max(point.enemy_health, now.enemy_health)
    dealt = max(0, before.enemy_health - now.enemy_health) if before.mode is Mode.BATTLE else 0
    return point.damage + dealt / max(most, 1), most
