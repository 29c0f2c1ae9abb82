"""Parallel emulators. Lanes share nothing, so results do not depend on how they are spread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from audit.base.workers import InProcess, Worker, WorkerHandle
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.emulator import RAM_DIGITS
from audit.envs.gameboy.lane import Lane
from audit.envs.gameboy.reading import Reading
from audit.envs.gameboy.referee import Cell
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.snapshots import SnapshotCache
from audit.envs.gameboy.state import Position
from audit.envs.gameboy.steps import Route
from audit.envs.routes import Leg

if TYPE_CHECKING:  # a worker with no reward to pay does not wait for Gymnasium
    from audit.kanto.declared_reward import RewardSpec


@dataclass(frozen=True)
class LaneSpec:
    """What a lane works out for the agent. What is not asked for here never leaves it."""

    game: Game
    sees: tuple[str, ...]
    reward: "RewardSpec | None"
    paid: bool
    cells: bool
    positions: bool = False
    """For a stream. The agent never gets them."""


class News(NamedTuple):
    """The milestones that a lane has just reached, and all that it has, in order."""

    reached: tuple[str, ...]
    latched: tuple[str, ...]


class Outcome(NamedTuple):
    observation: Observation
    news: News | None
    reward: float = 0.0
    cell: Cell = ()
    position: Position | None = None
    reading: Reading | None = None


class Ending(NamedTuple):
    """How a lane stands at the end of a piece."""

    ram: str
    rewards: Mapping[str, float]


class Lanes:
    """Spreads lanes over this process and `cores - 1` workers."""

    def __init__(self, spec: LaneSpec, lanes: int, cores: int) -> None:
        self.spec = spec
        count = min(lanes, cores)
        self._hosts: list[WorkerHandle] = []
        try:
            for index in reversed(range(count)):  # workers start up while we make our own lanes
                kind = Worker if index else InProcess
                self._hosts.insert(0, kind(_Group, spec, range(index, lanes, count)))
        except BaseException:
            self.close()
            raise

    def each(self, method: str, arguments: Mapping[int, Any]) -> dict[int, Any]:
        """Calls a method of `_Group` for each lane with its argument, and returns them in order."""
        shares: list[dict[int, Any]] = [{} for _ in self._hosts]
        for lane, argument in arguments.items():
            shares[lane % len(shares)][lane] = argument
        busy = [(host, share) for host, share in zip(self._hosts, shares, strict=True) if share]
        for host, share in busy:
            host.ask("each", method, share)
        results: dict[int, Any] = {}
        for host, _ in busy:
            results |= host.answer()
        return {lane: results[lane] for lane in arguments}

    def close(self) -> None:
        while self._hosts:
            self._hosts.pop().close()


class _Group:
    """The lanes of one process."""

    def __init__(self, spec: LaneSpec, numbers: Sequence[int]) -> None:
        self._cells, self._positions = spec.cells, spec.positions
        self._lanes = {
            n: Lane(spec.game, spec.sees, spec.reward.make() if spec.reward else None)
            for n in numbers
        }
        self._snapshots = SnapshotCache()

    def each(self, method: str, arguments: Mapping[int, Any]) -> dict[int, Any]:
        call = getattr(self, method)
        return {number: call(self._lanes[number], each) for number, each in arguments.items()}

    def begin(self, lane: Lane, start: tuple[list[Leg], Route]) -> Outcome:
        legs, lead_in = start
        self._snapshots.go(lane.console, legs)
        reached = lane.begin(lead_in)
        return Outcome(lane.observe(), _news(lane, reached), reading=self._reading(lane))

    def press(self, lane: Lane, button: int) -> Outcome:
        position = lane.game_state.position if self._positions else None
        reward, reached = lane.press(button)
        cell = lane.console.referee.cell() if self._cells else ()
        news = _news(lane, reached)
        return Outcome(lane.observe(), news, reward, cell, position, self._reading(lane))

    def ending(self, lane: Lane, _: None) -> Ending:
        ram = lane.console.emulator.ram_sha256()[:RAM_DIGITS]
        return Ending(ram, lane.reward.get_info() if lane.reward else {})

    def state(self, lane: Lane, with_console: bool) -> dict[str, NDArray[Any]]:
        return {name: np.ascontiguousarray(a) for name, a in lane.state(with_console).items()}

    def restore(self, lane: Lane, stored: tuple[Mapping[str, NDArray[Any]], list[Leg]]) -> Outcome:
        lane.console.restore(lane.console.power_on)
        lane.restore(*stored)
        return Outcome(lane.observe(), None, reading=self._reading(lane))

    def _reading(self, lane: Lane) -> Reading | None:
        return lane.console.referee.reading() if self._cells else None


def _news(lane: Lane, reached: tuple[str, ...]) -> News | None:
    return News(reached, lane.console.referee.latched) if reached else None
