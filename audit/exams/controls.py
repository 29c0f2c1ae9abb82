"""Who sits each attempt: the policy, and the controls that it is compared with.

To add a control, write its class here and list it in `PLAYERS`, with the next version of the rules
as its `since`. Then give it a column in schemas/table-grades.schema.json.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from itertools import cycle
from typing import ClassVar, Self

from audit.base.hashing import derive_seed
from audit.envs.environment import Episode
from audit.envs.routes import Move, length
from audit.envs.spec import EnvironmentSpec
from audit.exams.results import POLICY, Attempt
from audit.exams.tasks import Task
from audit.exams.turns import Turns
from audit.policies.actors import Examinee, View


@dataclass(frozen=True)
class Round:
    """All that the players of one task in one sitting are given."""

    task: Task
    draws: Sequence[tuple[int, int]]
    """Each attempt's seed and idle frames."""
    spec: EnvironmentSpec
    episode: Episode
    other: Callable[[], Episode]
    """Gives a second environment, which is free during an attempt."""
    policy_attempts: Sequence[Attempt]
    """For a control, since the policy plays first."""


class Player(ABC):
    """The class says what the rules need to know. An instance plays one round."""

    name: ClassVar[str]
    description: ClassVar[str]
    since: ClassVar[int] = 1
    """The first version of the rules in which it sits."""
    in_training: ClassVar[bool] = True
    """Whether it also sits during training."""
    needs_model: ClassVar[bool] = False
    """Whether it sits only for an agent that has a model."""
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

    def __init__(self, round: Round, examinee: Examinee) -> None:
        self.round, self.examinee = round, examinee

    @classmethod
    @contextmanager
    def playing(cls, round: Round, examinee: Examinee) -> Iterator[Self]:
        """The player, for as long as it plays its round."""
        yield cls(round, examinee)

    @abstractmethod
    def play(self, number: int, turns: Turns) -> None:
        """Plays an attempt that has begun, until `turns` raises or it has no more moves."""

    def check(self) -> None:
        """Raises if the attempt that has just been played cannot stand."""
        if self.plays_policy:
            self.examinee.check()

    def play_policy(self, number: int, view: View, turns: Turns) -> None:
        """Has the policy play, with a clear memory."""
        if turns.recorded is not None:
            view = view._replace(recorded=turns.next_recorded)
        self.examinee.play(self.seed(self.round.draws[number][0]), view, self.name)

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

    def play(self, number: int, turns: Turns) -> None:
        episode = self.round.episode
        self.play_policy(number, View(episode, episode.observe, turns.play), turns)


class Control(Player):
    """Another player who sits the same attempts. Unless it says otherwise, its moves are fixed."""

    def play(self, number: int, turns: Turns) -> None:
        round, (seed, _) = self.round, self.round.draws[number]
        for move in self.fixed_moves(round.task, seed, round.spec, round.episode) or ():
            turns.play(move)


class Chance(Control):
    name = "chance"
    description = "Uniform random actions"
    must_be_beaten = True

    @classmethod
    def fixed_moves(
        cls, task: Task, seed: int, spec: EnvironmentSpec, episode: Episode | None
    ) -> Iterable[Move] | None:
        return (episode or spec).chance(cls.seed(seed))


class Untrained(Frozen):
    """It samples with the policy's own seeds, so one that ignores its model plays exactly alike."""

    name = "untrained"
    description = "The same policy with the run's first checkpoint"
    since, in_training = 2, False
    needs_model = must_be_beaten = True

    @classmethod
    @contextmanager
    def playing(cls, round: Round, examinee: Examinee) -> Iterator[Self]:
        with examinee.untrained() as untrained:
            yield cls(round, untrained)

    @classmethod
    def seed(cls, attempt_seed: int) -> int:
        return Frozen.seed(attempt_seed)


class Rote(Control):
    name = "rote"
    description = "The best route that is known, played without looking"
    sightless = knows_task = True

    @classmethod
    def longest(cls, task: Task) -> int:
        return task.allowed if task.whole else length(task.rote)

    @classmethod
    def fixed_moves(
        cls, task: Task, seed: int, spec: EnvironmentSpec, episode: Episode | None
    ) -> Iterable[Move] | None:
        route = spec.read_route(task.rote)
        if task.whole:  # its route is known only beside the policy's attempts
            return cycle(route) if route else None
        return route


class Blind(Control):
    name = "blind"
    description = "The same checkpoint, shown another attempt's observations"
    in_training = False
    plays_policy = sightless = True

    def play(self, number: int, turns: Turns) -> None:
        """By the next attempt's observations and, after their end, by the last of them."""
        round = self.round
        shown = round.policy_attempts[(number + 1) % len(round.draws)]
        route = round.spec.read_route(shown.steps)
        if not route:  # that attempt was won during its idle frames
            first = deepcopy(round.episode.observe())
            return self.play_policy(number, View(round.episode, lambda: first, turns.play), turns)
        other, ahead = round.other(), iter(route[:-1])
        other.begin(round.task.start, shown.seed, shown.idle)

        def play(move: Move) -> None:
            turns.play(move)
            if not other.over and (theirs := next(ahead, None)) is not None:
                other.play(theirs)

        return self.play_policy(number, View(other, other.observe, play), turns)


PLAYERS: dict[str, type[Player]] = {
    player.name: player for player in (Frozen, Chance, Untrained, Rote, Blind)
}
"""Of every version of the rules, in the order in which they play and are shown."""
