"""A map of the way to one goal, learned from play: which button leads from which tile to which.

It is a graph with Dijkstra's distances. Nothing in it is given: every edge was walked, or is a
guess between two neighbouring tiles that were both visited. A press that goes otherwise than the
map expected makes its edge dearer, so walls, ledges and shut doors are found out by trying them.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple, Self

from audit.envs.gameboy.reading import Mode, Reading, Tile
from audit.envs.gameboy.steps import BUTTONS

NOOP, UP, DOWN, LEFT, RIGHT, A, B, START = range(BUTTONS.index("select"))
DIRECTIONS = (UP, DOWN, LEFT, RIGHT)
_OPPOSITE = {UP: DOWN, DOWN: UP, LEFT: RIGHT, RIGHT: LEFT}
_ANY_FACING = -1
# What an edge costs beyond its one action, for each press that stayed or that led elsewhere.
_STAYED, _STAYED_UNPROVEN, _STRAYED, _UNPROVEN = 0.25, 4.0, 8.0, 0.25
LONGEST_WARP = 4  # actions
_TIE = 0.3  # buttons whose costs are so close are equally good


class Press(NamedTuple):
    """A button, pressed while free to walk."""

    tile: Tile
    facing: int
    """It matters for A alone."""
    button: int


Target = Tile | int
"""Where a press leads: to a tile, or to the waypoint of this number. The last is the goal."""


@dataclass
class Ground:
    """What the maps of one game share. To each of them, another's edge is a guess."""

    edges: dict[Tile, dict[tuple[Press, Tile], None]] = field(default_factory=dict)
    """From every tile that was visited, in the order of their finding."""
    steps: Counter[tuple[int, int, int]] = field(default_factory=Counter)
    """How often a button moved the player one tile, by button, dx and dy."""
    turns: Counter[tuple[int, int]] = field(default_factory=Counter)
    """How often a facing followed a direction, by facing and button."""

    def moves(self) -> Iterator[tuple[Press, Tile]]:
        """Every edge, walked or guessed."""
        directions: dict[int, tuple[int, int]] = {}
        for (button, dx, dy), _ in self.steps.most_common():
            directions.setdefault(button, (dx, dy))
            directions.setdefault(_OPPOSITE[button], (-dx, -dy))
        for tile, walked in self.edges.items():
            yield from walked
            for button, (dx, dy) in directions.items():
                guess = Press(tile, _ANY_FACING, button), (tile[0], tile[1] + dx, tile[2] + dy)
                if guess[1] in self.edges and guess not in walked:
                    yield guess

    def turn_to(self, facing: int) -> int | None:
        return next((b for (to, b), _ in self.turns.most_common() if to == facing), None)

    def as_json(self) -> list[Any]:
        edges = [(tile, list(walked)) for tile, walked in self.edges.items()]
        return [edges, list(self.steps.items()), list(self.turns.items())]

    @classmethod
    def from_json(cls, state: list[Any]) -> Self:
        edges, steps, turns = _frozen(state)
        walked = {tile: {(Press(*press), to): None for press, to in rows} for tile, rows in edges}
        return cls(walked, Counter(dict(steps)), Counter(dict(turns)))


@dataclass
class Trail:
    """What one player has done lately, whose outcome the map has yet to see."""

    last: Press | None = None
    """The latest press, until the player is free to walk again."""
    stayed: list[Press] = field(default_factory=list)
    """The presses on this tile that have led nowhere so far."""
    cues: list[Press] = field(default_factory=list)
    """Those that opened a text or a battle, since the last plain step."""
    has_moved: bool = False
    held: list[tuple[Reading, int, Reading]] = field(default_factory=list)
    """The actions since one that may have ended in the middle of a warp."""


class RouteMap:
    """Args:
    waypoints: The flags that the route set on its way, in order. Some goals need them.
    """

    def __init__(self, ground: Ground, waypoints: Sequence[int]) -> None:
        self.ground, self.waypoints = ground, list(waypoints)
        self.led: Counter[tuple[Press, Target]] = Counter()
        self.moved: Counter[Press] = Counter()
        self.stayed: Counter[Press] = Counter()
        self._plans: dict[int, tuple[dict[Tile, float], dict[Tile, list[Press]]]] = {}
        self._triggers: dict[int, set[Tile]] = {}

    @property
    def goal(self) -> int:
        return len(self.waypoints)

    def next_waypoint(self, now: Reading) -> int:
        """The one after the last whose flags are all set."""
        passed = (n + 1 for n, flags in enumerate(self.waypoints) if now.flags & flags == flags)
        return max(passed, default=0)

    def learn(self, trail: Trail, before: Reading, button: int, after: Reading, won: bool) -> bool:
        """Takes in one action. Returns whether the distances may have changed.

        A warp may change the map and the coordinates in different actions. The tile that shows in
        between is some other place's, so such a tile counts only once it has proved real.
        """
        trail.held.append((before, button, after))
        origin, doubtful = trail.held[0][0].tile, trail.held[0][2].tile
        is_unreal = False
        if (origin[0] == doubtful[0]) != _are_near(origin, doubtful):
            if after.tile == doubtful and not won and len(trail.held) <= LONGEST_WARP:
                return False
            is_unreal = after.tile[0] != doubtful[0] or not _are_near(doubtful, after.tile)

        def mended(reading: Reading) -> Reading:
            is_midway = is_unreal and reading.tile == doubtful and reading.mode is Mode.WALK
            return reading._replace(mode=Mode.TEXT, tile=origin) if is_midway else reading

        held, trail.held, has_changed = trail.held, [], False
        for taken, (start, pressed, end) in enumerate(held, 1):
            is_won = won and taken == len(held)
            has_changed |= self._learn(trail, mended(start), pressed, mended(end), is_won)
        return has_changed

    def learn_route(self, readings: Sequence[Reading], buttons: Sequence[int], won: bool) -> None:
        """With a reading before each button, and one after the last."""
        trail = Trail()
        for taken, button in enumerate(buttons, 1):
            is_won = won and taken == len(buttons)
            self.learn(trail, readings[taken - 1], button, readings[taken], is_won)

    def replan(self) -> None:
        """Until then, distances and advice may be those from before what was learned."""
        self._plans.clear()
        self._triggers.clear()

    def distances(self, waypoint: int) -> dict[Tile, float]:
        return self._plan(waypoint)[0]

    def advice(self, now: Reading, waypoint: int) -> list[int]:
        """The best buttons for a player who is free to walk, or none on an unknown tile."""
        buttons = []
        for press in self._plan(waypoint)[1].get(now.tile, ()):
            is_facing = press.facing in (_ANY_FACING, now.facing)
            buttons.append(
                (None if is_facing else self.ground.turn_to(press.facing)) or press.button
            )
        return list(dict.fromkeys(buttons))

    def triggers(self, waypoint: int) -> set[Tile]:
        """The tiles from which it has been reached."""
        if waypoint not in self._triggers:
            self._triggers[waypoint] = {press.tile for press, to in self.led if to == waypoint}
        return self._triggers[waypoint]

    def as_json(self) -> dict[str, Any]:
        counts = {name: list(vars(self)[name].items()) for name in ("led", "moved", "stayed")}
        return {"waypoints": self.waypoints, **counts}

    @classmethod
    def from_json(cls, ground: Ground, state: dict[str, Any]) -> Self:
        made = cls(ground, state["waypoints"])
        made.led.update({(Press(*press), to): n for (press, to), n in _frozen(state["led"])})
        made.moved.update({Press(*press): n for press, n in _frozen(state["moved"])})
        made.stayed.update({Press(*press): n for press, n in _frozen(state["stayed"])})
        return made

    def _learn(self, trail: Trail, before: Reading, button: int, after: Reading, won: bool) -> bool:
        if before.mode is Mode.WALK:
            trail.last = _press(before, button)
            self.ground.edges.setdefault(before.tile, {})
            if button in _OPPOSITE and after.facing != before.facing:
                self.ground.turns[after.facing, button] += 1
            if after.mode is not Mode.WALK and button != START:
                trail.cues.append(trail.last)
        passed = self.goal + 1 if won else self.next_waypoint(after)
        if reached := range(self.next_waypoint(before), passed):
            last = [trail.last] if trail.last and before.mode is Mode.WALK else []
            for press in dict.fromkeys(trail.cues + last or [_press(before, NOOP)]):
                self.ground.edges.setdefault(press.tile, {})
                self.led.update((press, waypoint) for waypoint in reached)
                self.stayed[press] -= trail.stayed.count(press)
            trail.last, trail.stayed, trail.cues = None, [], []
            return True
        if after.mode is Mode.DEFEAT:
            trail.last, trail.stayed, trail.cues = None, [], []
        if after.mode is not Mode.WALK:
            return False
        is_new = after.tile not in self.ground.edges
        self.ground.edges.setdefault(after.tile, {})
        return self._arrive(trail, after.tile, before.mode is Mode.WALK) or is_new

    def _arrive(self, trail: Trail, tile: Tile, at_once: bool) -> bool:
        press, trail.last = trail.last, None
        if press is None:
            return False
        if tile == press.tile:
            self.stayed[press] += 1
            trail.stayed.append(press)
            return True
        is_first, trail.has_moved = not trail.has_moved, True
        if is_first and tile[0] == press.tile[0] and not _are_near(tile, press.tile):
            return False  # it began in the middle of a warp
        (dx, dy), is_known = (
            (tile[1] - press.tile[1], tile[2] - press.tile[2]),
            self.led[press, tile],
        )
        if press.button in _OPPOSITE and tile[0] == press.tile[0] and abs(dx) + abs(dy) == 1:
            self.ground.steps[press.button, dx, dy] += 1
        self.ground.edges[press.tile][press, tile] = None
        self.led[press, tile] += 1
        self.moved[press] += 1
        # It had only to wait, for a passer-by or for the end of a fade.
        self.stayed[press] -= trail.stayed.count(press)
        is_surprise = bool(trail.stayed or not is_known or (press, self.goal) in self.led)
        trail.stayed = []
        if at_once:
            trail.cues = []
        return is_surprise or self.moved[press] != self.led[press, tile]

    def _cost(self, press: Press, target: Target) -> float:
        led, stayed = self.led[press, target], self.stayed[press]
        strayed = _STRAYED * max(0, self.moved[press] - led)
        if not led:
            return 1 + _UNPROVEN + _STAYED_UNPROVEN * stayed + strayed
        return 1 + (_STAYED * stayed + strayed) / led

    def _plan(self, waypoint: int) -> tuple[dict[Tile, float], dict[Tile, list[Press]]]:
        """The distance from each tile, and its best presses."""
        if waypoint in self._plans:
            return self._plans[waypoint]
        into: dict[Tile, list[Press]] = {}
        for press, tile in self.ground.moves():
            into.setdefault(tile, []).append(press)
        queue = [(self._cost(*key), key[0]) for key in self.led if key[1] == waypoint]
        heapq.heapify(queue)
        distances: dict[Tile, float] = {}
        best: dict[Tile, list[Press]] = {}
        while queue:
            distance, press = heapq.heappop(queue)
            if distance <= distances.get(press.tile, inf) + _TIE:
                best.setdefault(press.tile, []).append(press)
            if press.tile not in distances:
                distances[press.tile] = distance
                for earlier in into.get(press.tile, ()):
                    heapq.heappush(queue, (distance + self._cost(earlier, press.tile), earlier))
        self._plans[waypoint] = distances, best
        return distances, best


def map_of(ground: Ground, readings: Sequence[Reading], buttons: Sequence[int]) -> RouteMap:
    """From a route that ends at the goal, with a reading before each button and after the last."""
    kept, waypoints = readings[-1].flags & ~readings[0].flags, []
    for reading in readings[:-1]:
        if flags := reading.flags & kept:
            waypoints.append(flags)
            kept &= ~flags
    route_map = RouteMap(ground, waypoints)
    route_map.learn_route(readings, buttons, won=True)
    return route_map


def _press(now: Reading, button: int) -> Press:
    """Start and Select never lead anywhere, so what follows them would have followed a wait."""
    return Press(
        now.tile, now.facing if button == A else _ANY_FACING, NOOP if button > B else button
    )


def _are_near(tile: Tile, other: Tile) -> bool:
    """Whether a step or a jump from a ledge could join their coordinates."""
    return abs(tile[1] - other[1]) + abs(tile[2] - other[2]) <= 2


def _frozen(value: Any) -> Any:
    """With tuples for JSON's lists."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
