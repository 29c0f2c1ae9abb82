"""Walks to a tile, and learns the walls by walking into them. It picks buttons, so it is help."""

from collections import deque
from typing import Any

from audit.base.errors import InputError
from audit.live import PokemonAgent
from audit.live.sdk.client import State

Tile = tuple[int, int]

STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
MAX_PRESSES = 60

_MARGIN = 2  # how far a way may stray beyond all that is known of a map


class Navigator:
    """It reads the position alone, and knows no map beforehand.

    Args:
        agent: Whose buttons it presses. It needs the assistance `navigator` and sees `position`.
    """

    def __init__(self, agent: PokemonAgent) -> None:
        if "navigator" not in agent.assistance or "position" not in agent.sees:
            hint = "declare the assistance 'navigator' and the sight 'position'"
            raise InputError("a navigator is help that must be declared", hint)
        self._agent = agent
        self.walls: dict[str, list[list[int]]] = {}
        """By map, as JSON, for the agent's memory."""

    def go(self, x: int, y: int) -> str:
        """Walks to the tile (`x`, `y`) of this map. Returns how it went, in words for a model."""
        state = self._agent.state()
        if state["position"] is None:
            return "The game has not started, so there is nowhere to walk."
        start, goal = state["map"], (x, y)
        walls = {(a, b) for a, b in self.walls.get(str(start), ())} - {goal}
        bumps: list[Tile] = []  # since the last step
        outcome = f"Stopped after {MAX_PRESSES} presses."
        for _ in range(MAX_PRESSES):
            if (here := _tile(state)) == goal:
                break
            if (direction := first_step(here, goal, walls)) is None:
                outcome = self._no_way(walls, bumps, goal)
                break
            state = self._agent.press(direction)
            if state["map"] != start:
                outcome = f"Entered map {state['map']}."
                break
            ahead = _beside(here, direction)
            if _tile(state) != here:
                bumps.clear()
            elif ahead in bumps:  # the first press may only have turned the player
                walls.add(ahead)
            else:
                bumps.append(ahead)
        if state["map"] == start and _tile(state) == goal:
            outcome = "Arrived."
        self.walls[str(start)] = [list(tile) for tile in sorted(walls)]
        return outcome

    def _no_way(self, walls: set[Tile], bumps: list[Tile], goal: Tile) -> str:
        if goal in walls:
            walls.remove(goal)
            return "Something stands on that tile, or text is open. You face it."
        walls.clear()  # people move and text closes, so some of them were never walls
        return "Found no way. Text or a menu may be open." if bumps else "Found no way."


def first_step(start: Tile, goal: Tile, walls: set[Tile]) -> str | None:
    """Of a shortest way, taking every tile that is not a known wall to be open."""
    xs, ys = zip(start, goal, *walls, strict=True)
    across, down = (range(max(min(n) - _MARGIN, -1), max(n) + _MARGIN + 1) for n in (xs, ys))
    first: dict[Tile, str | None] = {start: None}
    waiting = deque([start])
    while waiting and goal not in first:
        here = waiting.popleft()
        for direction in STEPS:
            tile = _beside(here, direction)
            inside = tile == goal or (min(tile) >= 0 and tile[0] in across and tile[1] in down)
            if inside and tile not in first and tile not in walls:
                first[tile] = first[here] or direction
                waiting.append(tile)
    return first.get(goal)


def _beside(tile: Tile, direction: str) -> Tile:
    return tile[0] + STEPS[direction][0], tile[1] + STEPS[direction][1]


def _tile(state: State) -> Tile:
    position: dict[str, Any] = state["position"]
    return position["x"], position["y"]
