"""What an attempt is at: one skill, the chain of skills to its end, or a whole episode."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Self

from audit.envs.gymnasium.spec import SUCCESS, GymnasiumSpec
from audit.envs.routes import length
from audit.exams.results import Attempt, Skill

MIN_ALLOWED = 64
LONGEST_EPISODE = 108_000
"""For an environment that keeps its time limit to itself."""


@dataclass(frozen=True)
class Task:
    kind: str
    """`skill` or `chain`."""
    skill: str
    start: str
    goals: frozenset[str]
    rote: str
    """The best route that is known."""
    allowed: int
    whole: bool = False
    """Whether an attempt goes on to the end of its episode, and has a return."""

    @property
    def until(self) -> frozenset[str]:
        """The milestones that together end an attempt."""
        return frozenset() if self.whole else self.goals

    def ends_with(self, reached: Collection[str]) -> bool:
        return not self.whole and self.goals.issubset(reached)

    def after(self, policy_attempts: Sequence[Attempt]) -> Self:
        """As the controls get it. The best route of a whole episode is the policy's best."""
        if not (self.whole and policy_attempts):
            return self
        best = max(policy_attempts, key=lambda a: (a.passed, -inf if a.total is None else a.total))
        return replace(self, rote=best.steps)


def episode_task(spec: GymnasiumSpec) -> Task:
    allowed = spec.time_limit or LONGEST_EPISODE
    return Task("skill", SUCCESS, "", frozenset([SUCCESS]), "", allowed, whole=True)


def skill_task(skill: Skill) -> Task:
    goals, rote = frozenset(skill.milestones), skill.shortened
    return Task("skill", skill.key, skill.start, goals, rote, _allowed(rote))


def chain_to(key: str, skills: Iterable[Skill]) -> list[Skill]:
    """The skills from power-on to this one, in order."""
    by_key = {skill.key: skill for skill in skills}
    chain = [by_key[key]]
    while chain[-1].prerequisite is not None:
        chain.append(by_key[chain[-1].prerequisite])
    return chain[::-1]


def chain_task(chain: Sequence[Skill]) -> Task:
    goals = frozenset(key for skill in chain for key in skill.milestones)
    rote = " ".join(skill.shortened for skill in chain)
    return Task("chain", chain[-1].key, "", goals, rote, _allowed(rote))


def _allowed(rote: str) -> int:
    return max(MIN_ALLOWED, 2 * length(rote))
