"""What a reward is, and the built-in one: a sum of generic terms, none of which knows the way."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol, runtime_checkable

from audit.declare.rewards import TERMS
from audit.envs.gameboy.state import GameState

PATIENCE = 500


@runtime_checkable
class RewardFunction(Protocol):
    """Any object with these three methods is a reward. It need not inherit from this class."""

    def calculate(self, state: GameState, prev: GameState | None) -> float:
        """The reward for one action.

        Args:
            state: The game after it.
            prev: The game before it, or None at an episode's first action.
        """

    def reset(self) -> None:
        """Called as each episode begins."""

    def get_info(self) -> Mapping[str, Any]:
        """Values to log, such as what each term has paid in this episode."""
        return {}


@dataclass
class _Seen:
    """What the episode has already been paid for."""

    events: int = 0
    badges: int = 0
    maps: set[int] = field(default_factory=set)
    tiles: set[int] = field(default_factory=set)
    healed: float = 0.0
    defeated: bool = False
    waited: int = 0


class WeightedReward:
    """Pays for what is new in the episode. What was there at its start pays nothing.

    Healing pays the share of the party's HP that was restored. It cannot be farmed: recovering from
    a defeat pays nothing, and at most one whole party's worth is paid between two new events,
    badges or maps.

    Args:
        weights: What each term pays, by its name, as in `REWARDS["default"]`. Others pay nothing.
    """

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = {term: weights[term] for term in TERMS if weights.get(term)}
        self._visits: Counter[int] = Counter()
        """For `novelty`: the episodes that stood on each tile. It outlasts `reset`."""
        self.reset()

    def __str__(self) -> str:
        return ", ".join(f"{term} {weight}" for term, weight in sorted(self._weights.items()))

    def reset(self) -> None:
        self._seen = _Seen()
        self._paid = dict.fromkeys(self._weights, 0.0)

    def calculate(self, state: GameState, prev: GameState | None) -> float:
        """The reward for going from `prev` to `state`. With no `prev`, only notes the start."""
        amounts = self._news(state, prev or GameState())
        if prev is None:
            return 0.0
        seen = self._seen
        if len(state.milestones) > len(prev.milestones):
            amounts["milestone"] = len(state.milestones) - len(prev.milestones)
        seen.waited = 0 if amounts else seen.waited + 1
        if seen.waited > PATIENCE:
            amounts["stuck"] = 1
        if state.max_hp and (healing := self._healing(state, prev)):
            amounts["heal"] = healing
        amounts["step"] = 1
        reward = 0.0
        for term, amount in amounts.items():
            if term in self._weights:
                pay = amount * self._weights[term]
                self._paid[term] += pay
                reward += pay
        return reward

    def get_info(self) -> dict[str, float]:
        """What each term with a weight has paid in this episode."""
        return self._paid.copy()

    def state(self) -> dict[str, Any]:
        """All that it remembers, as JSON."""
        seen = self._seen
        sets = {"maps": sorted(seen.maps), "tiles": sorted(seen.tiles)}
        return {
            "seen": asdict(seen) | sets,
            "paid": self._paid,
            "visits": sorted(self._visits.items()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes back what `state()` returned."""
        seen = state["seen"]
        self._seen = _Seen(**seen | {"maps": set(seen["maps"]), "tiles": set(seen["tiles"])})
        self._visits = Counter(dict(state["visits"]))
        self._paid = {term: state["paid"][term] for term in self._weights}

    def _news(self, state: GameState, prev: GameState) -> dict[str, float]:
        """How much of each kind the episode has not seen before. From now on it has."""
        seen = self._seen
        news: dict[str, float] = {}
        if state.event_flags != prev.event_flags and (new := state.event_flags & ~seen.events):
            news["event"] = new.bit_count()
            seen.events |= new
        if new := state.badge_flags & ~seen.badges:
            news["badge"] = new.bit_count()
            seen.badges |= new
        if state.started and state.map_id not in seen.maps:
            news["map"] = 1
            seen.maps.add(state.map_id)
        if news:
            seen.healed = 0.0
        tile = state.map_id << 32 | state.x << 16 | state.y
        if state.started and tile not in seen.tiles:
            news["tile"] = 1
            seen.tiles.add(tile)
            if "novelty" in self._weights:
                self._visits[tile] += 1
                news["novelty"] = 1 / self._visits[tile]
        return news

    def _healing(self, state: GameState, prev: GameState) -> float:
        seen = self._seen
        after_defeat = seen.defeated or prev.defeated
        # A party is restored one member at a time, so a defeat lasts until all are whole.
        seen.defeated = (after_defeat or state.defeated) and state.current_hp < state.max_hp
        gained = state.current_hp - prev.current_hp
        # A new member or a new level raises HP too, but heals nobody.
        if gained <= 0 or after_defeat or not 0 < state.max_hp == prev.max_hp:
            return 0.0
        share = min(gained / state.max_hp, 1.0 - seen.healed)
        seen.healed += share
        return share
