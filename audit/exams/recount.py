"""Holds a record to the rules, with no emulator: nothing missing, added or impossible."""

from collections.abc import Iterator

from audit.exams.attempts import attempt_fault, describe
from audit.exams.results import POLICY, Attempt, Sitting
from audit.exams.rules import VERSIONS
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task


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
    final, logged = record.final, record.rulebook.logs_final_sitting
    if logged and final and record.final_starts[-1:] != (final.series,):
        yield "the start of the final sitting is not recorded"
    for number, sitting in enumerate(record.sittings):
        if sitting.number != number:
            yield f"sitting {number} is missing"
            return
        if sitting.series != record.series(sitting.kind, number, sitting.policy_files):
            yield f"sitting {number} does not use the seeds that the rules give it"
        discovered = sum(skill.actions <= sitting.actions for skill in record.skills)
        if sitting.skills != discovered and not record.whole_episodes:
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
    unclaimed = {row.key: row for row in sitting.attempts}
    problems = [] if len(unclaimed) == len(sitting.attempts) else ["an attempt is listed twice"]

    with_files = {POLICY, *(player.name for player in exam.players if player.needs_model)}
    if sitting.policy_files and sitting.policy_files.keys() != with_files:
        problems.append("it does not name a policy file for the policy and its untrained self")

    def sit(task: Task) -> Iterator[Attempt]:
        policy_rows: list[Attempt] = []
        for player in exam.players:
            task = task.after(policy_rows)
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
                if player.name == POLICY:
                    policy_rows.append(attempt)
                yield attempt

    record.rulebook.conduct(record.skills[: sitting.skills], exam, sit)
    return problems + [f"{describe(row)} has no place in it" for row in unclaimed.values()]
