"""Holds a record to the rules, with no emulator: nothing missing, added or impossible."""

from collections.abc import Iterator

from audit.base.wording import count
from audit.declare.declaration import ExamSettings
from audit.exams.attempts import attempt_fault, describe
from audit.exams.results import Attempt, Sitting
from audit.exams.rules import VERSIONS
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task

DEFAULT_ATTEMPTS, DEFAULT_PASS_MARK, DEFAULT_SHORTEN = 10, 8, 20_000


def recount(record: RunRecord) -> list[str]:
    """Each way in which the rows cannot be those of an honest run."""
    if record.rules not in VERSIONS:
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
            routes = skill.start, skill.recorded, skill.shortened
            _, recorded, shortened = map(record.profile.read_route, routes)
        except ValueError as error:
            yield f"skill {skill.key}: {error}"
            continue
        if not 0 < len(shortened) <= len(recorded) or skill.actions > record.actions:
            yield f"skill {skill.key} is longer than its recording, or later than the run's end"


def _check_order(record: RunRecord) -> Iterator[str]:
    kinds = [sitting.kind for sitting in record.sittings]
    traits = record.declaration.kind
    examined = traits.must_sit or (traits.has_policy and "final" in kinds)
    closed = record.status == "finished" and examined
    expected = ["training"] * kinds.count("training")
    expected += ["final"] + ["further"] * kinds.count("further") if closed else []
    if kinds != expected:
        yield f"the sittings are {kinds}; by the rules they would be {expected}"
    for number, sitting in enumerate(record.sittings):
        if sitting.number != number:
            yield f"sitting {number} is missing"
            return
        if sitting.series != record.series(sitting.kind, number):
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
    if weights is False and (record.updates or any(hashes)):
        yield f"it records a model or updates, and the {kind} agent has neither"
    if weights and (record.actions or record.sittings) and not all(hashes):
        yield f"a checkpoint or a sitting of the {kind} agent names no model"
    counts = [sitting.actions for sitting in record.sittings] + [record.actions]
    if counts != sorted(counts):
        yield "the sittings are not in the order of training"


def _check_sitting(record: RunRecord, sitting: Sitting) -> list[str]:
    exam, free_play = record.exam(sitting.kind, sitting.series), record.declaration.kind.plays_live
    unclaimed = {(row.kind, row.skill, row.player, row.number): row for row in sitting.attempts}
    problems = [] if len(unclaimed) == len(sitting.attempts) else ["an attempt is listed twice"]

    def sit(task: Task) -> Iterator[Attempt]:
        for player in exam.players:
            for number in range(exam.attempts):
                attempt = unclaimed.pop((task.kind, task.skill, player.name, number), None)
                if attempt is None:
                    name = f"{player.name} attempt {number} at {task.kind} {task.skill}"
                    problems.append(f"{name} is missing")
                    continue
                if (attempt.seed, attempt.idle) != exam.draw(task, number):
                    problems.append(f"{describe(attempt)} does not have its derived seed")
                elif fault := attempt_fault(record.profile, task, attempt, free_play):
                    problems.append(f"{describe(attempt)} {fault}")
                yield attempt

    record.rulebook.conduct(record.skills[: sitting.skills], exam, sit)
    return problems + [f"{describe(row)} has no place in it" for row in unclaimed.values()]


def looser_than_default(settings: ExamSettings) -> list[str]:
    """Each way in which a declaration makes its exams easier than the defaults do."""
    loose = []
    if settings.attempts < DEFAULT_ATTEMPTS:
        attempts = count(settings.attempts, "attempt")
        loose.append(f"{attempts}, where the default is {DEFAULT_ATTEMPTS}")
    if settings.pass_mark * DEFAULT_ATTEMPTS < DEFAULT_PASS_MARK * settings.attempts:
        default = f"{DEFAULT_PASS_MARK} of {DEFAULT_ATTEMPTS}"
        loose.append(f"a pass mark of {settings.pass_mark} of {settings.attempts}, below {default}")
    if settings.shorten < DEFAULT_SHORTEN:
        loose.append(
            f"less shortening than {DEFAULT_SHORTEN:,} actions, which allows longer attempts"
        )
    return loose
