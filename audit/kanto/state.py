"""What rewards and sights read of the game."""

from dataclasses import dataclass

from audit.games.referee import Referee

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
    battle: int = 0
    milestones: tuple[str, ...] = ()

    @property
    def badges(self) -> int:
        return self.badge_flags.bit_count()

    @property
    def event_count(self) -> int:
        return self.event_flags.bit_count()

    @property
    def position(self) -> Position | None:
        return (self.x, self.y, self.map_id) if self.started else None

    @property
    def defeated(self) -> bool:
        return self.battle == _JUST_LOST or (self.max_hp > 0 and self.current_hp == 0)


def read_state(referee: Referee, step_count: int) -> GameState:
    if not referee.ready():
        return GameState(step_count, milestones=referee.latched)
    value = referee.value
    return GameState(
        step_count,
        True,
        value("map"),
        value("x"),
        value("y"),
        value("badges"),
        value("events"),
        sum(value("party_hp", ())),
        sum(value("party_max_hp", ())),
        value("party_levels", ()),
        value("battle"),
        referee.latched,
    )
