"""Who sits each attempt: the policy, and the controls that it is compared with.

To add a control, write its class here and list it in `PLAYERS`, with the next version of the rules
as its `since`. Then give it a column in schemas/table-grades.schema.json.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

from audit.base.hashing import derive_seed
from audit.envs.environment import Episode
from audit.envs.routes import Move, length
from audit.envs.spec import EnvironmentSpec
from audit.exams.results import POLICY
from audit.exams.tasks import Task
from audit.policies.actors import Policy


@dataclass(frozen=True)
class Round:
    """All that the players of one task in one sitting are given."""

    task: Task
    seeds: Sequence[int]
    """Each attempt's."""
    spec: EnvironmentSpec
    episode: Episode
    policy: Policy


class Player(ABC):
    """The class says what the rules need to know. An instance plays one round."""

    name: ClassVar[str]
    description: ClassVar[str]
    since: ClassVar[int] = 1
    """The first version of the rules in which it sits."""
    in_training: ClassVar[bool] = True
    """Whether it also sits during training."""
    plays_policy: ClassVar[bool] = False
    """Whether a frozen policy chooses its moves, so that only re-examination can check them."""
    looks: ClassVar[bool] = False
    """Whether it is shown its own attempt."""
    must_be_beaten: ClassVar[bool] = False
    """Whether a result is earned only by beating it."""
    sightless: ClassVar[bool] = False
    """Whether a task that it passes needs no sight."""
    knows_task: ClassVar[bool] = False
    """Whether its moves depend on the task. If not, a play of a chain stands for shorter ones."""

    def __init__(self, round: Round) -> None:
        self.round = round

    @abstractmethod
    def moves(self, number: int) -> Iterator[Move]:
        """Its moves in an attempt that has begun, chosen one by one as they are asked for."""

    def overhear(self, number: int, observation: Any) -> None:  # noqa: B027
        """Is told what the policy sees in an attempt, before any control plays."""

    @classmethod
    def seed(cls, attempt_seed: int) -> int:
        return derive_seed(attempt_seed, cls.name)

    @classmethod
    def longest(cls, task: Task) -> int:
        """The actions of an attempt that fails, unless the environment ends it."""
        return task.allowed

    @classmethod
    def fixed_moves(
        cls, task: Task, seed: int, spec: EnvironmentSpec, episode: Episode | None
    ) -> Iterable[Move] | None:
        """What it must play in the attempt with this seed, if that can be told from these."""
        return None


class Frozen(Player):
    name = POLICY
    description = "The frozen checkpoint"
    plays_policy = looks = True

    def __init__(self, round: Round, controls: Sequence[Player] = ()) -> None:
        super().__init__(round)
        self._controls = controls

    def moves(self, number: int) -> Iterator[Move]:
        episode, actor = self.round.episode, self.round.policy(self.seed(self.round.seeds[number]))
        while True:
            observation = episode.observe()
            for control in self._controls:
                control.overhear(number, observation)
            yield episode.move(actor(observation))


class Control(Player):
    """Another player who sits the same attempts. Unless it says otherwise, its moves are fixed."""

    def moves(self, number: int) -> Iterator[Move]:
        round = self.round
        yield from (
            self.fixed_moves(round.task, round.seeds[number], round.spec, round.episode) or ()
        )


class Chance(Control):
    name = "chance"
    description = "Uniform random actions"
    must_be_beaten = True

    @classmethod
    def fixed_moves(
        cls, task: Task, seed: int, spec: EnvironmentSpec, episode: Episode | None
    ) -> Iterable[Move] | None:
        return (episode or spec).chance(cls.seed(seed))


class Rote(Control):
    name = "rote"
    description = "The shortened route, played without looking"
    sightless = knows_task = True

    @classmethod
    def longest(cls, task: Task) -> int:
        return length(task.rote)

    @classmethod
    def fixed_moves(
        cls, task: Task, seed: int, spec: EnvironmentSpec, episode: Episode | None
    ) -> Iterable[Move]:
        return spec.read_route(task.rote)


class Blind(Control):
    name = "blind"
    description = "The same checkpoint, shown another attempt's observations"
    in_training = False
    plays_policy = sightless = True

    def __init__(self, round: Round) -> None:
        super().__init__(round)
        self._actors = [round.policy(self.seed(seed)) for seed in round.seeds]
        self._choices: list[list[Any]] = [[] for _ in round.seeds]
        self._last: list[Any] = [None] * len(round.seeds)

    def overhear(self, number: int, observation: Any) -> None:
        self._show(number - 1, observation)

    def moves(self, number: int) -> Iterator[Move]:
        """By the next attempt's observations and, after their end, by the last of them."""
        episode = self.round.episode
        if not self._choices[number]:  # the next attempt was won during its idle frames
            self._show(number, episode.observe())
        yield from map(episode.move, self._choices[number])
        while True:
            yield episode.move(self._actors[number](self._last[number]))

    def _show(self, number: int, observation: Any) -> None:
        self._last[number] = deepcopy(observation)
        self._choices[number].append(self._actors[number](self._last[number]))


PLAYERS: dict[str, type[Player]] = {player.name: player for player in (Frozen, Chance, Rote, Blind)}
"""Of every version of the rules, in the order in which they play and are shown."""
