"""One attempt in progress: its moves so far, and when it is over."""

from collections.abc import Sequence

from audit.envs.environment import Episode
from audit.envs.routes import Move
from audit.exams.tasks import Task
from audit.policies.actors import TOLERANCE, AttemptOverError, InterruptedPlayError


class OtherMoveError(InterruptedPlayError):
    """The policy does not play what was recorded."""


class Turns:
    """Of an episode that has begun.

    Args:
        watched: Whether its player looks at it.
        recorded: In a re-examination, the moves that it is held to, and that are played.
    """

    def __init__(
        self, task: Task, episode: Episode, watched: bool, recorded: Sequence[Move] | None = None
    ) -> None:
        self._task, self._episode, self._watched = task, episode, watched
        self.recorded = recorded
        self.moves: list[Move] = []

    @property
    def over(self) -> bool:
        episode, task = self._episode, self._task
        return episode.taken >= task.allowed or episode.over or task.ends_with(episode.reached)

    def next_recorded(self) -> Move:
        assert self.recorded is not None
        if len(self.moves) == len(self.recorded):
            raise OtherMoveError(
                f"it ends after {len(self.moves):,} actions, and the policy goes on"
            )
        return self.recorded[len(self.moves)]

    def play(self, move: Move) -> None:
        """Raises `AttemptOverError` after the last."""
        if self.recorded is not None:
            own, move = move, self.next_recorded()
            if own != move and not self._episode.is_near(own, move, TOLERANCE):
                recorded, chosen = (f"{self._episode.action(each)!s:.80}" for each in (move, own))
                number = len(self.moves) + 1
                raise OtherMoveError(
                    f"action {number:,} is {recorded}, and the policy plays {chosen}"
                )
        self.moves.append(move)
        self._episode.play(move, self._watched)
        if self.over:
            raise AttemptOverError
