"""Holds a record to the rules, with no emulator: nothing missing, added or impossible."""

from collections.abc import Iterator
from itertools import repeat

from audit.agents.chance import random_actor
from audit.envs.gameboy.steps import ACTIONS, decode, length
from audit.exams.results import RULES, Attempt, Sitting
from audit.exams.rules import Task, conduct, player_seed, series_of
from audit.exams.run_record import RunRecord


def recount(record: RunRecord) -> list[str]:
    """Each way in which the rows cannot be those of an honest run."""
    if record.rules != RULES:
        return [
            f"it was judged by rules of version {record.rules}; a newer playaudit may know them"
        ]
    problems = list(_check_skills(record))
    if not problems:  # sittings can be read only against sound skills
        problems += _check_order(record)
        problems += _check_weights(record)
        for sitting in record.sittings:
            problems += (f"sitting {sitting.number}: {p}" for p in _check_sitting(record, sitting))
    return problems


def describe(attempt: Attempt) -> str:
    return f"{attempt.player} attempt {attempt.number} at {attempt.kind} {attempt.skill}"


def _check_skills(record: RunRecord) -> Iterator[str]:
    owners: dict[str | None, str | None] = {None: None}
    for skill in record.skills:
        if not skill.milestones:
            yield "a skill has no milestone"
            continue
        if skill.source not in owners or owners[skill.source] != skill.prerequisite:
            yield f"skill {skill.key} does not start from a milestone discovered before it"
        for key in skill.milestones:
            if key not in record.profile.milestones or key in owners:
                yield f"milestone {key} is not in the profile, or is discovered twice"
            owners[key] = skill.key
        try:
            sizes = [_size(record, text) for text in (skill.start, skill.recorded, skill.shortened)]
        except ValueError as error:
            yield f"skill {skill.key}: {error}"
            continue
        if not 0 < sizes[2] <= sizes[1] or skill.actions > record.actions:
            yield f"skill {skill.key} is longer than its recording, or later than the run's end"


def _size(record: RunRecord, route: str) -> int:
    return length(route) if record.profile.gymnasium else len(decode(route))


def _check_order(record: RunRecord) -> Iterator[str]:
    kinds = [sitting.kind for sitting in record.sittings]
    declaration = record.declaration
    if declaration.agent["kind"] in ("external", "live"):  # there may be no policy to examine
        examined = "final" in kinds
    else:
        examined = declaration.agent["kind"] != "script"
    closed = record.status == "finished" and examined
    expected = ["training"] * kinds.count("training")
    expected += ["final"] + ["further"] * kinds.count("further") if closed else []
    if kinds != expected:
        yield f"the sittings are {kinds}; by the rules they would be {expected}"
    for number, sitting in enumerate(record.sittings):
        if sitting.number != number:
            yield f"sitting {number} is missing"
            return
        if sitting.series != series_of(sitting.kind, number, len(record.parents)):
            yield f"sitting {number} does not use the seeds that the rules give it"
        if sitting.skills != sum(skill.actions <= sitting.actions for skill in record.skills):
            yield f"sitting {number} does not cover the skills discovered by then"
        end = record.actions, record.model_sha256
        if sitting.kind != "training" and (sitting.actions, sitting.model_sha256) != end:
            yield f"sitting {number} was not sat by the final checkpoint"


def _check_weights(record: RunRecord) -> Iterator[str]:
    """Activity rests on these, so an agent with no model must not show any."""
    hashes = [record.first_model_sha256, record.model_sha256]
    hashes += (sitting.model_sha256 for sitting in record.sittings)
    kind, weights = record.declaration.agent["kind"], record.declaration.needs.weights
    if (weights is False or kind == "live") and (record.updates or any(hashes)):
        yield f"it records a model or updates, and the {kind} agent has neither"
    if weights and (record.actions or record.sittings) and not all(hashes):
        yield f"a checkpoint or a sitting of the {kind} agent names no model"
    counts = [sitting.actions for sitting in record.sittings] + [record.actions]
    if counts != sorted(counts):
        yield "the sittings are not in the order of training"


def _check_sitting(record: RunRecord, sitting: Sitting) -> list[str]:
    terms = record.terms(sitting)
    unclaimed = {(a.kind, a.skill, a.player, a.number): a for a in sitting.attempts}
    problems = [] if len(unclaimed) == len(sitting.attempts) else ["an attempt is listed twice"]

    def sit(task: Task) -> Iterator[Attempt]:
        for player in terms.players:
            for number in range(terms.attempts):
                attempt = unclaimed.pop((task.kind, task.skill, player, number), None)
                if attempt is None:
                    problems.append(
                        f"{player} attempt {number} at {task.kind} {task.skill} is missing"
                    )
                    continue
                if (attempt.seed, attempt.idle) != terms.draw(task, number):
                    problems.append(f"{describe(attempt)} does not have its derived seed")
                elif fault := _fault(record, task, attempt):
                    problems.append(f"{describe(attempt)} {fault}")
                yield attempt

    conduct(record.skills[: sitting.skills], terms, sit)
    return problems + [f"{describe(each)} has no place in it" for each in unclaimed.values()]


def _fault(record: RunRecord, task: Task, attempt: Attempt) -> str | None:
    taken = length(attempt.steps)
    if attempt.allowed != task.allowed or taken > task.allowed:
        return f"does not keep to the {task.allowed} actions allowed"
    if record.profile.gymnasium:  # the rest needs the environment, so replay checks it
        is_rote = attempt.steps.split() == task.rote.split()[:taken]
        return None if attempt.player != "rote" or is_rote else "is not the stored route"
    try:
        route = decode(attempt.steps)
    except ValueError as error:
        return f"is unreadable: {error}"
    whole = length(task.rote) if attempt.player == "rote" else task.allowed
    # A live agent may press Select, and may give up, since no button is ever pressed for it.
    live = record.declaration.agent["kind"] == "live" and attempt.player in ("policy", "blind")
    if not attempt.replays or not (attempt.passed or taken == whole or live):
        return "was given up early, or is marked as not replaying"
    steps = record.profile.timing.steps[: None if live else ACTIONS]
    if attempt.player == "rote":
        return None if route == decode(task.rote)[:taken] else "is not the stored route"
    if attempt.player == "chance":
        buttons = map(random_actor(player_seed(attempt.seed, "chance")), repeat({}, taken))
        return None if route == tuple(steps[b] for b in buttons) else "is not what its seed draws"
    return None if set(route) <= set(steps) else "has a step that no policy can choose"
