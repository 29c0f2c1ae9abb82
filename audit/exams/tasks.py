"""What an attempt is at: one skill, or the chain of skills from power-on to its end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from audit.envs.routes import length
from audit.exams.results import Attempt, Skill

MIN_ALLOWED = 64


@dataclass(frozen=True)
class Task:
    kind: str
    """`skill` or `chain`."""
    skill: str
    start: str
    goals: frozenset[str]
    rote: str
    """The shortened route."""

    @cached_property
    def allowed(self) -> int:
        return max(MIN_ALLOWED, 2 * length(self.rote))


def skill_task(skill: Skill) -> Task:
    return Task("skill", skill.key, skill.start, frozenset(skill.milestones), skill.shortened)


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
    return Task("chain", chain[-1].key, "", goals, rote)


def task_of(attempt: Attempt, skills: Iterable[Skill]) -> Task:
    chain = chain_to(attempt.skill, skills)
    return chain_task(chain) if attempt.kind == "chain" else skill_task(chain[-1])
