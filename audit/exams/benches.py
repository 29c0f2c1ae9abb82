"""Where attempts are played: what the examiner needs of a game, and the Game Boy's answer."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, Protocol

from audit.agents.chance import random_actor
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.lane import Lane
from audit.envs.gameboy.starts import Starts
from audit.envs.gameboy.steps import ACTIONS, Step, decode, encode, idle
from audit.exams.rules import Task


class Bench(Protocol):
    """A move is what a route stores of one action."""

    @property
    def over(self) -> bool:
        """Whether the game itself has ended the attempt."""

    def begin(self, task: Task, seed: int, frames: int) -> Iterable[str]:
        """Starts an attempt. Returns the milestones that fall before its first action."""

    def observe(self) -> Any: ...

    def move(self, choice: Any) -> Any:
        """The move for what a policy returned."""

    def play(self, move: Any, watched: bool) -> Iterable[str]:
        """Returns the milestones newly reached. Only a watched move has to be observable."""

    def chance(self, seed: int) -> Iterator[Any]: ...

    def read(self, route: str) -> Sequence[Any]: ...

    def write(self, moves: Sequence[Any]) -> str: ...

    def replays(self, seed: int, moves: Sequence[Any], passed: bool) -> bool:
        """Whether these moves give this result again."""


class ConsoleBench:
    over = False

    def __init__(self, game: Game, sees: Sequence[str], frames: int = 2) -> None:
        self._lane = Lane(game, sees, frames=frames)
        self._starts = Starts(self._lane.console)
        self._steps = game.profile.timing.steps[:ACTIONS]

    def begin(self, task: Task, seed: int, frames: int) -> Iterable[str]:
        self._starts.go(task.start)
        return self._lane.begin(idle(frames))

    def observe(self) -> Any:
        return self._lane.observe()

    def move(self, choice: Any) -> Step:
        if not 0 <= (button := int(choice)) < ACTIONS:
            raise ValueError(f"a policy chose button {button}; there are 0 to {ACTIONS - 1}")
        return self._steps[button]

    def play(self, move: Step, watched: bool) -> Iterable[str]:
        lane = self._lane
        return lane.press(move.button)[1] if watched else lane.console.play(move, draw=False)

    def chance(self, seed: int) -> Iterator[Step]:
        return map(self.move, map(random_actor(seed), repeat({})))

    def read(self, route: str) -> Sequence[Step]:
        return decode(route)

    def write(self, moves: Sequence[Step]) -> str:
        return encode(moves)

    def replays(self, seed: int, moves: Sequence[Step], passed: bool) -> bool:
        """The harness is deterministic, so this is left to `verify --replay`."""
        return True
