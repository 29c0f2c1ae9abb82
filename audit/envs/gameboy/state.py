"""What rewards and sights read of the game."""

from collections.abc import Callable
from dataclasses import dataclass

from audit.envs.gameboy.referee import Referee

Position = tuple[int, int, int]
"""x, y and map."""

_JUST_LOST = 0xFF


@dataclass(slots=True)
class GameState:
    """The game after one action. All is zero until it has started, or if its profile lacks it."""

    step_count: int = 0
    """Actions since the episode began."""
    started: bool = False
    map_id: int = 0
    x: int = 0
    y: int = 0
    badge_flags: int = 0
    event_flags: int = 0
    """Event n is bit n."""
    current_hp: int = 0
    """Summed over the party, as is `max_hp`."""
    max_hp: int = 0
    levels: tuple[int, ...] = ()
    """Of each member of the party."""
    battle: int = 0
    """0 for none, 1 for a wild one, 2 for a trainer's, and 255 just after a defeat."""
    milestones: tuple[str, ...] = ()
    """The keys of those reached, in order."""

    @property
    def badges(self) -> int:
        """How many of `badge_flags` are set."""
        return self.badge_flags.bit_count()

    @property
    def event_count(self) -> int:
        return self.event_flags.bit_count()

    @property
    def position(self) -> Position | None:
        """x, y and map, once the game has started."""
        return (self.x, self.y, self.map_id) if self.started else None

    @property
    def defeated(self) -> bool:
        return self.battle == _JUST_LOST or (self.max_hp > 0 and self.current_hp == 0)


def state_reader(referee: Referee) -> Callable[[int], GameState]:
    """A function from the count of actions to the game's state now."""
    numbers = ("map", "x", "y", "badges", "events", "battle")
    map_id, x, y, badges, events, battle = map(referee.reader, numbers)
    lists = ("party_hp", "party_max_hp", "party_levels")
    hp, max_hp, levels = (referee.reader(name, ()) for name in lists)

    def read(step_count: int) -> GameState:
        if not referee.ready():
            return GameState(step_count, milestones=referee.latched)
        return GameState(
            step_count,
            True,
            map_id(),
            x(),
            y(),
            badges(),
            events(),
            sum(hp()),
            sum(max_hp()),
            levels(),
            battle(),
            referee.latched,
        )

    return read
