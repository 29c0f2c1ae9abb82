"""What admission, exams and replay need of anything that an agent plays.

tests/envs/test_contract.py holds every kind of environment to what is said here.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from audit.base.errors import EvidenceError
from audit.envs.routes import Leg, Move, Place
from audit.envs.spec import EnvironmentSpec
from audit.record.entry_types import Digests, Opening, Piece

if TYPE_CHECKING:
    from gymnasium import Env, Space

Start = str | Sequence[Leg]
"""Where an episode begins: at the end of a route from the origin, or of legs through training."""
Info = Mapping[str, Any]


class Episode(ABC):
    """One emulator or environment of its own, which plays one episode at a time."""

    gymnasium_env: Any = None
    """What it plays, if that is a Gymnasium environment. Some wrappers read it directly."""

    def __init__(self) -> None:
        self.taken = 0
        """Moves since `begin`."""
        self.reached: dict[str, int] = {}
        """How many moves it took to each milestone. One that fell in the idle frames has 0."""
        self.passed: Mapping[str, int] = {}
        """Likewise, for the milestones on the route to the start."""
        self.over = False
        """Whether the environment itself has ended the episode."""
        self.total = 0.0
        """The return so far, where the environment has a reward of its own."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def begin(self, start: Start = "", seed: int | None = None, idle: int = 0) -> None:
        """Begins anew. Nothing that was played before has any effect.

        Args:
            start: Where it begins.
            seed: An attempt's, for an environment whose starts vary by seed.
            idle: Frames that pass first, for one whose starts vary by timing.
        """

    @abstractmethod
    def observe(self) -> Any:
        """What a policy is shown."""

    @abstractmethod
    def spaces(self) -> tuple["Space[Any]", "Space[Any]"]:
        """Of what a policy is shown, and of what it returns."""

    @abstractmethod
    def move(self, choice: Any) -> Move:
        """The move for what a policy returned."""

    @abstractmethod
    def action(self, move: Move) -> Any:
        """What a policy returns for a move."""

    def is_near(self, move: Move, other: Move, tolerance: float) -> bool:
        """Whether two moves are continuous, and differ by at most this share of their range."""
        return False

    @abstractmethod
    def chance(self, seed: int) -> Iterator[Move]:
        """Uniform moves, without end."""

    @abstractmethod
    def _play(self, move: Move, watched: bool) -> Iterable[str]:
        """Returns the milestones that hold after it and may be new."""

    def play(self, move: Move, watched: bool = True) -> None:
        """Only after a watched move does `observe` have to be right."""
        self.taken += 1
        for key in self._play(move, watched):
            self.reached.setdefault(key, self.taken)

    def follow(self, moves: Iterable[Move], until: Collection[str] = ()) -> None:
        """Plays unwatched until the moves or the episode end, or all of `until` is reached."""
        goals = frozenset(until)
        for move in moves:
            if self.over or (goals and goals <= self.reached.keys()):
                return
            self.play(move, watched=False)

    def state_sha256(self) -> str | None:
        """A hash of the whole state, if that can be read."""
        return None

    @abstractmethod
    def follow_piece(self, moves: Sequence[Move], digests: Digests) -> str | None:
        """Plays a piece of training. Names what then differs from its digests, if anything does."""

    def remember(self, route: str) -> None:  # noqa: B027
        """Says that the episode is at the end of this route from the origin, a future start."""

    def shorten(
        self, start: str, moves: Sequence[Move], goals: Collection[str], budget: int
    ) -> tuple[Sequence[Move], int]:
        """A route to the goals that is no longer than `moves`, and the actions spent on it."""
        return moves, 0

    def close(self) -> None:  # noqa: B027
        """Lets go of what the environment holds."""


@dataclass
class UserEpisode(ABC):
    """An episode that a user's own loop steps, as far as its seed, actions and infos tell."""

    start: str | None
    """What a replay of `moves` begins at. None if it cannot be replayed."""
    opening: Opening
    """How it began, in the keys of its first piece."""
    moves: list[Move] = field(default_factory=list)
    latched: Sequence[str] = ()
    """The milestones so far, in order."""
    total: float = 0.0
    """The return so far."""
    reward: str = "the environment's own"
    """What it pays, for a reader."""

    @property
    def reads_every_step(self) -> bool:
        """If not, a step that does not end it needs no info, and reaches no milestone."""
        return True

    @abstractmethod
    def step(self, action: Any, reward: float, terminated: bool, over: bool, info: Info) -> None:
        """Takes in one step, by adding to `moves` and `total` and replacing `latched`."""

    @abstractmethod
    def digests(self, info: Info) -> Digests:
        """What a replay must end with, given the last step's info."""


@dataclass(frozen=True)
class EnvTraits:
    """What the episodes of a user's environment depend on."""

    deterministic: bool = True
    """Whether a seed and the actions decide them."""
    follows_generator: bool = True
    """Whether the state of its `np_random` does as well as a seed."""
    needs_seed: bool = False
    """Whether, with no seed, it draws the system's entropy in some other way."""
    draws_in_steps: bool = False
    numbers: Mapping[str, float] = field(default_factory=dict)
    """Its attributes that are settings of the task, such as gravity."""


class DeclaredEnv(ABC):
    """The environment that exams will use, to hold that of a user's own loop to."""

    traits = EnvTraits()
    needs_info = False
    """Whether an episode can be followed only from the info of its reset."""

    @abstractmethod
    def find_in(self, env: "Env[Any, Any]") -> "Env[Any, Any]":
        """The layer beneath the user's wrappers. Raises `InputError` with what differs."""

    @abstractmethod
    def check_vector(self, env: Any) -> None:
        """The same, for a vector environment that has no single ones inside."""

    def seed_of(self, env: "Env[Any, Any]") -> int | None:
        """That of the one reset which the environment has had, if that can be told."""
        return None


class RecordedEpisode(NamedTuple):
    number: int
    start: Start
    pieces: list[tuple[str, Digests]]


class Environment(ABC):
    """A spec, with all that is needed to play it. It has no state of its own."""

    portable: ClassVar[bool] = False
    """Whether a fresh interpreter can play it too, so that replay can use every core."""

    @property
    @abstractmethod
    def spec(self) -> EnvironmentSpec: ...

    @abstractmethod
    def engine_change(self, engine: Mapping[str, Any]) -> str | None:
        """How what plays it here differs from what a run's binding names, for a reader."""

    @abstractmethod
    def episode(self, sees: Sequence[str] = (), own_loop: bool = False) -> Episode:
        """A fresh one.

        Args:
            sees: The declared sights. With none, nothing needs to be observable.
            own_loop: Whether to show them as they are shown in a user's own loop.
        """

    @abstractmethod
    def read_training(
        self, pieces: Iterable[Piece], discoveries: Mapping[Place, str]
    ) -> Iterator[RecordedEpisode]:
        """The episodes of a ledger's pieces that can be replayed.

        Raises KeyError or ValueError if the pieces do not fit together, or do not hold the route
        of each discovery at its place.
        """

    @abstractmethod
    def declared_env(self, sees: Sequence[str]) -> DeclaredEnv: ...

    @abstractmethod
    def user_episode(self, actions: "Space[Any]", start: str | None, info: Info) -> UserEpisode:
        """Follows an episode of a user's environment. `start` is the word for its reset's seed."""


class UnavailableError(EvidenceError):
    """What played a run is not installed here. The hint says what to do about that."""

    def __init__(self, remedy: str) -> None:
        super().__init__("the run's routes hold only on what played them", remedy)
        self.remedy = remedy
