"""All that passes between an agent and the rest of the toolkit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, SupportsFloat

from audit.envs.gameboy.reading import Reading
from audit.envs.gameboy.sights import Observation
from audit.envs.routes import Place
from audit.policies.network import Network

Actor = Callable[[Observation], int]
"""Chooses the next button. Its memory lasts one attempt."""
Policy = Callable[[int], Actor]
"""Frozen: given an attempt's seed, makes an actor with a clear memory."""


@dataclass(frozen=True)
class Setup:
    """What a learner is made from."""

    settings: Mapping[str, Any]
    """The declaration's `agent`."""
    sees: tuple[str, ...]
    seed: int
    """For training alone. Exams draw their seeds elsewhere."""
    script: str | None = None


class Start(NamedTuple):
    """Where an episode begins: at power-on or, with the assistance `restores`, at a place."""

    place: Place | None = None
    idle: int = 0
    """Frames that pass before the first action."""


class Feedback(NamedTuple):
    """One value for each lane that acted."""

    rewards: list[float]
    reached: list[tuple[str, ...]]
    """The milestones that the action reached. Like rewards, only for an agent that is `paid`."""
    cells: list[tuple[int, ...]]
    """With the assistance `memory_cells`: the milestones' count, a number for the tile, then
    the profile's other cell fields. Empty at the moment of a defeat."""


class Discovery(NamedTuple):
    """A skill that this run has found, replayed from power-on and shortened."""

    key: str
    """Its milestone."""
    prerequisite: str | None
    steps: int
    """The length of its shortened route."""


class Moment(NamedTuple):
    """One action of a route: where it was played, what was seen there, and its button."""

    place: Place | None
    observation: Observation
    button: int


class Arena(Protocol):
    """The lanes that an agent trains in. Every button pressed here is recorded."""

    @property
    def remaining(self) -> int:
        """Actions left in the budget."""

    @property
    def progress(self) -> float:
        """The share of the budget of actions that is spent; 0 if there is no such budget."""

    @property
    def discoveries(self) -> Sequence[Discovery]:
        """Oldest first. They are admitted between two calls of `advance`."""

    @property
    def undiscovered(self) -> int:
        """How many of the game's milestones are still to be found."""

    def restart(self, starts: Mapping[int, Start]) -> None:
        """Begins a new episode in each of these lanes."""

    def observe(self) -> Observation:
        """What `sees` lists, with one row for each lane."""

    def step(self, buttons: Sequence[int]) -> Feedback:
        """Presses one button in each lane, or only in the first lanes if there are fewer."""

    def mark(self, lane: int) -> Place | None:
        """Where the lane is now, for a later `Start`."""

    def reading(self, lane: int) -> Reading:
        """Where the lane's player is, and whether they can walk. It needs `memory_cells`."""

    def retrace(
        self, discovery: Discovery, watch: Callable[[], object] | None = None
    ) -> list[Moment]:
        """Plays a shortened route in lane 0, out of the budget. It needs `restores`.

        `watch` is called before each action.
        """

    def log(self, **metrics: SupportsFloat) -> None: ...


class Agent(ABC):
    """A learner family. Its whole state between two calls of `advance` is what `save` returns."""

    looks: bool = True
    """Whether training reads observations. If not, nothing is drawn for it."""
    paid: bool = True
    """Whether training is told of rewards and milestones, which come from game memory."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The distributions whose versions its results depend on."""

    def __init__(self, setup: Setup) -> None:
        self.lanes: int = setup.settings.get("lanes", 1)
        self.updates = 0
        """How often the model has changed."""
        self.done = False
        """Set by an agent that has nothing more to play."""

    def begin(self, arena: Arena) -> None:
        """Starts the first episodes. Not called when a run resumes."""
        arena.restart(dict.fromkeys(range(self.lanes), Start()))

    @abstractmethod
    def advance(self, arena: Arena) -> None:
        """Does one short unit of work, of at least one action and at most `arena.remaining`."""

    @abstractmethod
    def save(self) -> dict[str, bytes]:
        """Files for a checkpoint. Saving must change nothing."""

    @abstractmethod
    def load(self, files: Mapping[str, bytes]) -> None: ...

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy | Network | None:
        """What sits the exams, made from a checkpoint's model alone. A script has None."""
        return None

    @classmethod
    def platform(cls, settings: Mapping[str, Any], training: bool) -> dict[str, Any]:
        """What its floating-point results depend on, in training or in exams, if it has any."""
        return {}
