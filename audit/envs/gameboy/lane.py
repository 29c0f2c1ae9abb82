"""One game as an actor plays it: a console, its observations and a reward."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from audit.base.errors import RunError
from audit.base.hashing import canonical
from audit.envs.gameboy.console import Console, Game, Snapshot
from audit.envs.gameboy.episodes import route_of
from audit.envs.gameboy.observations import ObservationBuilder
from audit.envs.gameboy.sights import Observation
from audit.envs.gameboy.state import GameState, state_reader
from audit.envs.gameboy.steps import Route
from audit.envs.routes import Leg


class LaneReward(Protocol):
    """A reward as a lane uses it: shown each episode's start with no `prev`, and resumable."""

    def calculate(self, state: GameState, prev: GameState | None) -> float: ...

    def reset(self) -> None: ...

    def get_info(self) -> Mapping[str, Any]: ...

    def state(self) -> Any:
        """A JSON value."""

    def restore(self, state: Any) -> None: ...


class Lane:
    def __init__(
        self, game: Game, sees: Sequence[str], reward: "LaneReward | None" = None, frames: int = 2
    ) -> None:
        """`frames` is how many recent screens the sight `pixels` holds."""
        self.console = Console(game)
        self.reward = reward
        self._observations = ObservationBuilder(sees, self.console.emulator.screen, frames)
        self._read_state = state_reader(self.console.referee)
        self._steps = game.profile.timing.steps
        self._reads_memory = reward is not None or self._observations.reads_memory
        self._draws = "pixels" in sees
        self._state = GameState()

    @property
    def game_state(self) -> GameState:
        """The game as it is now. Never for an actor."""
        if self._reads_memory:
            return self._state
        return self._read_state(self._state.step_count)

    def begin(self, lead_in: Route = ()) -> tuple[str, ...]:
        """Begins an episode where the console is, after steps that the actor does not choose.

        Returns the milestones that those steps reached.
        """
        reached = self.console.follow(lead_in)
        self._state = self._read_state(0)
        self._observations.open(self._state)
        if self.reward is not None:
            self.reward.reset()
            self.reward.calculate(self._state, None)
        return tuple(reached)

    def press(self, button: int) -> tuple[float, tuple[str, ...]]:
        """Plays one action. Returns its reward and the milestones that it newly reached."""
        reached = self.console.play(self._steps[button], self._draws)
        before = self._state
        if self._reads_memory:
            self._state = self._read_state(before.step_count + 1)
        self._observations.follow(button, self._state)
        return self.reward.calculate(self._state, before) if self.reward else 0.0, reached

    def observe(self) -> Observation:
        return self._observations.see(self._state)

    def state(self, with_console: bool) -> dict[str, NDArray[Any]]:
        """All that `restore` needs to go on exactly from here, in mid-episode."""
        facts = {
            "latched": self.console.referee.latched,
            "ram_sha256": self.console.emulator.ram_sha256(),
            "step_count": self._state.step_count,
            "reward": self.reward.state() if self.reward else None,
        }
        state = self._observations.state() | {"facts": np.frombuffer(canonical(facts), np.uint8)}
        if with_console:
            state["emulator"] = np.frombuffer(self.console.snapshot().state, np.uint8)
        return state

    def restore(self, state: Mapping[str, NDArray[Any]], legs: Sequence[Leg]) -> None:
        """Given a state without the console, it must be just powered on, and plays `legs`."""
        facts = json.loads(state["facts"].tobytes())
        if "emulator" in state:
            self.console.restore(Snapshot(state["emulator"].tobytes(), tuple(facts["latched"])))
        else:
            for step in route_of(legs):
                self.console.play(step, self._draws)
        if self.console.emulator.ram_sha256() != facts["ram_sha256"]:
            message = "an emulator does not come back to the RAM that its checkpoint records"
            raise RunError(message, "`audit doctor` tests whether this game plays the same twice")
        self._state = self._read_state(facts["step_count"])
        self._observations.restore(state)
        if self.reward is not None:
            self.reward.restore(facts["reward"])
