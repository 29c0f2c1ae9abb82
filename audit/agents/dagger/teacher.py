"""The teacher names good buttons. It reads game memory, and knows only what the run has played."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import Any

from audit.envs.gameboy.reading import Mode, Reading
from audit.envs.gameboy.route_map import LONGEST_WARP, START, A, B, Ground, RouteMap, map_of

# A is advised in battles if the routes fought with such a share of it, but not in a skill that has
# had so many more defeats than wins.
_MOSTLY, _DEFEATS = 0.9, 20
_FIXED = 4  # a goal that was met from more tiles than this moves, or comes by luck


@dataclass
class Trace:
    """One try at a skill: a reading before each button, and one after the last."""

    skill: str
    readings: list[Reading]
    buttons: list[int] = field(default_factory=list)
    won: bool = False
    in_menu: bool = False
    """Whether Start opened what is open now."""

    def add(self, button: int, after: Reading) -> None:
        if self.readings[-1].mode is Mode.WALK:
            self.in_menu = button == START
        self.buttons.append(button)
        self.readings.append(after)

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> "Trace":
        readings = [
            Reading(Mode(mode), tuple(tile), *rest) for mode, tile, *rest in row["readings"]
        ]
        return cls(row["skill"], readings, row["buttons"], row["won"], row["in_menu"])


class Teacher:
    """Its advice changes only in `take_up` and `study`, so it is the same after a resume."""

    def __init__(self) -> None:
        self._ground = Ground()
        self._maps: dict[str, RouteMap] = {}
        self._battle_buttons: Counter[int] = Counter()
        self._defeats: Counter[str] = Counter()
        """By skill, less the battles that were survived. It stops at the limit."""

    def take_up(self, route: Trace) -> None:
        self._maps[route.skill] = map_of(self._ground, route.readings, route.buttons)
        pressed = zip(route.readings, route.buttons, strict=False)
        self._battle_buttons.update(button for now, button in pressed if now.mode is Mode.BATTLE)
        self.study([])

    def study(self, traces: Sequence[Trace]) -> None:
        for trace in traces:
            self._maps[trace.skill].learn_route(trace.readings, trace.buttons, trace.won)
            for before, after in pairwise(each.mode for each in trace.readings):
                is_over = before is Mode.BATTLE and after is not Mode.BATTLE
                if is_over and (defeats := self._defeats[trace.skill]) < _DEFEATS:
                    is_lost = after is Mode.DEFEAT and not trace.won
                    self._defeats[trace.skill] = defeats + 1 if is_lost else max(0, defeats - 1)
        for route_map in self._maps.values():
            route_map.replan()

    def advice(self, trace: Trace) -> list[int]:
        """For the end of a trace. With none, practice has to find the button."""
        route_map, now = self._maps[trace.skill], trace.readings[-1]
        if now.mode is Mode.BATTLE:
            pressed = self._battle_buttons
            is_usual = pressed[A] >= _MOSTLY * pressed.total()
            return [A] if is_usual and self._defeats[trace.skill] < _DEFEATS else []
        if now.mode is not Mode.WALK:
            return [B if trace.in_menu else A]
        waypoint = route_map.next_waypoint(now)
        triggers = route_map.triggers(waypoint)
        if len(triggers) > _FIXED and now.tile in triggers:
            return []
        return route_map.advice(now, waypoint)

    def remaining(self, trace: Trace) -> tuple[int, float]:
        """The waypoints still to pass, and the distance to the next.

        It is the most of the last few readings, since those in a warp may name any tile.
        """
        route_map, lately = self._maps[trace.skill], trace.readings[-1 - LONGEST_WARP :]
        waypoint = route_map.next_waypoint(lately[-1])
        distances = route_map.distances(waypoint)
        return route_map.goal - waypoint, max(distances.get(each.tile, inf) for each in lately)

    def as_json(self) -> dict[str, Any]:
        return {
            "ground": self._ground.as_json(),
            "maps": {key: route_map.as_json() for key, route_map in self._maps.items()},
            "battle_buttons": list(self._battle_buttons.items()),
            "defeats": self._defeats,
        }

    def load(self, state: dict[str, Any]) -> None:
        self._ground = Ground.from_json(state["ground"])
        self._maps = {k: RouteMap.from_json(self._ground, row) for k, row in state["maps"].items()}
        self._battle_buttons = Counter(dict(state["battle_buttons"]))
        self._defeats = Counter(state["defeats"])
