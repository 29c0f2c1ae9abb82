"""An emulator with its referee: the thing that a route is played on."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.envs.gameboy.emulator import Emulator
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.referee import Referee
from audit.envs.gameboy.steps import Step


@dataclass(frozen=True)
class Game:
    """A profile and the ROM that matches it."""

    profile: Profile
    rom: bytes


@dataclass(frozen=True)
class Snapshot:
    """The whole state between two actions. It restores into any console of the same game."""

    state: bytes
    latched: tuple[str, ...]


class Console:
    """A game, just powered on."""

    def __init__(self, game: Game) -> None:
        self.profile = game.profile
        self.emulator = Emulator(game.rom, game.profile)
        self.referee = Referee(game.profile, self.emulator.read)
        self.power_on = self.snapshot()

    def play(self, step: Step, draw: bool = True) -> tuple[str, ...]:
        """Plays one step, and returns the milestones that it newly reached."""
        self.emulator.play(step, draw)
        return self.referee.observe()

    def follow(self, route: Sequence[Step], draw: bool = True) -> dict[str, int]:
        """Plays a route, drawing at most its end. Returns the steps taken to each new milestone."""
        reached = {}
        for taken, step in enumerate(route, 1):
            for key in self.play(step, draw=draw and taken == len(route)):
                reached[key] = taken
        return reached

    def snapshot(self) -> Snapshot:
        return Snapshot(self.emulator.save(), self.referee.latched)

    def restore(self, snapshot: Snapshot) -> None:
        self.emulator.load(snapshot.state)
        self.referee.restore(snapshot.latched)
