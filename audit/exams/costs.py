"""What sittings cost, in actions, and whether training can afford another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from audit.envs.routes import length
from audit.exams.results import POLICY, Attempt, Skill
from audit.exams.rules import Exam


@dataclass
class ControlCache:
    """What sittings add up to, in a size that does not grow with their number."""

    controls: set[Attempt] = field(default_factory=set)
    actions: int = 0
    """A cached control is counted once."""

    def add(self, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            if attempt not in self.controls:
                self.actions += length(attempt.steps)
            if attempt.player != POLICY:
                self.controls.add(attempt)


def cost(sittings: Iterable[Iterable[Attempt]]) -> int:
    """The actions in these sittings' attempts."""
    played = ControlCache()
    for attempts in sittings:
        played.add(attempts)
    return played.actions


def affordable(
    skills: Sequence[Skill], exam: Exam, earlier: ControlCache, actions: int, share: float
) -> bool:
    """Whether one more sitting during training keeps within the share, even at its longest."""
    cached = {(attempt.player, attempt.skill) for attempt in earlier.controls}
    spent = earlier.actions + sum(
        exam.attempts * player.longest(task)
        for task in exam.tasks(skills)
        for player in exam.players
        if (player.name, task.skill) not in cached
    )
    return spent <= share * (spent + actions)
