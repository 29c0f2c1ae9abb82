"""Finding, in a run's record, the stretch of play that someone asked to see."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.envs.gameboy.steps import Route, decode, idle
from audit.exams.attempts import describe
from audit.exams.results import Attempt, Sitting, Skill
from audit.exams.run_record import RunRecord


@dataclass(frozen=True)
class Scene:
    name: str
    """For the file."""
    title: str
    lead_in: Route
    """From power-on to the first frame. It is played, and not shown."""
    route: Route
    goals: frozenset[str]
    succeeds: bool
    """Whether the record says that it reaches its goals."""


@dataclass(frozen=True)
class FoundAttempt:
    name: str
    title: str
    attempt: Attempt


def milestone_scene(record: RunRecord, key: str | None = None, route: str = "whole") -> Scene:
    """The `whole` way to a milestone, or its skill alone, `recorded` or `shortened`."""
    skill = find_skill(record, key)
    lead_in = decode(skill.start)
    shown = decode(skill.shortened if route == "shortened" else skill.recorded)
    goal, goals = " and ".join(skill.milestones), frozenset(skill.milestones)
    if route == "whole":
        return Scene(skill.key, f"power-on to {goal}", (), lead_in + shown, goals, True)
    title = f"{skill.source or 'power-on'} to {goal}, as {route}"
    return Scene(f"{skill.key}-{route}", title, lead_in, shown, goals, True)


def attempt_scene(
    record: RunRecord,
    number: int,
    key: str | None = None,
    player: str = "policy",
    sitting_number: int | None = None,
    chain: bool = False,
) -> Scene:
    found = find_attempt(record, number, key, player, sitting_number, chain)
    attempt, task = found.attempt, record.task_of(found.attempt)
    lead_in = decode(task.start) + idle(attempt.idle)
    route = decode(attempt.steps)
    return Scene(found.name, found.title, lead_in, route, task.goals, attempt.passed)


def find_attempt(
    record: RunRecord,
    number: int,
    key: str | None,
    player: str,
    sitting_number: int | None,
    chain: bool,
) -> FoundAttempt:
    """One exam attempt: by default at the last skill of the final sitting."""
    sitting = _sitting(record, sitting_number)
    kind, place = "chain" if chain else "skill", f"sitting {sitting.number}"
    attempts = [each for each in sitting.attempts if each.kind == kind]
    examined = [g.skill for g in record.grades(sitting) if g.kind == kind and g.attempts]
    if not examined:
        raise InputError(f"{place} examined no {kind}", "`audit show` lists what was examined")
    skill = key or examined[-1]
    if skill not in examined:
        skill = find_skill(record, key).key
    _expect(skill, examined, f"{place} did not examine the {kind} {skill}")
    attempts = [each for each in attempts if each.skill == skill]
    players = list(dict.fromkeys(each.player for each in attempts))
    _expect(player, players, f"{place} had no {player} player")
    numbered = {each.number: each for each in attempts if each.player == player}
    if number not in numbered:
        raise InputError(f"{place} has no attempt {number}", f"give 0 to {max(numbered)}")
    attempt = numbered[number]
    outcome = "a pass" if attempt.passed else "a failure"
    if attempt.total is not None and not record.exam(sitting.kind).pass_mark:
        outcome = f"with the return {attempt.total:g}"
    return FoundAttempt(
        f"sitting-{sitting.number}-{kind}-{skill}-{player}-{number}",
        f"{describe(attempt)} in {place}, {outcome}",
        attempt,
    )


def find_skill(record: RunRecord, key: str | None) -> Skill:
    if not record.skills:
        raise InputError("this run has discovered no milestone", "there is nothing to show yet")
    if key is None:
        return record.skills[-1]
    wanted = key.strip().lower().replace("-", "_")
    for skill in record.skills:
        if wanted in skill.milestones:
            return skill
    if wanted in record.profile.milestones:
        hint = f"it discovered: {', '.join(record.milestones)}"
        raise InputError(f"this run did not discover '{wanted}'", hint)
    message = f"{record.profile.title} has no milestone '{key}'"
    raise InputError(message, suggest(key, record.milestones))


def _sitting(record: RunRecord, number: int | None) -> Sitting:
    numbered = {sitting.number: sitting for sitting in record.sittings}
    if not numbered:
        raise InputError("this run has sat no exam", "leave out --attempt to see a milestone")
    if number is None:
        return record.final or record.sittings[-1]
    if number not in numbered:
        raise InputError(f"this run has no sitting {number}", f"give 0 to {max(numbered)}")
    return numbered[number]


def _expect(name: str, choices: Sequence[str], refusal: str) -> None:
    if name not in choices:
        raise InputError(refusal, f"choose from: {', '.join(choices)}")
