"""The head of a run's report: the verdict on each claim, and what may not be claimed."""

from collections.abc import Iterator

from audit.base.wording import count
from audit.exams.claims import verdict
from audit.exams.grades import Grade
from audit.exams.labels import DECLARED_ONLY, LABELS, REFUTED, labels
from audit.exams.recount import looser_than_default
from audit.exams.run_record import RunRecord
from audit.report.markup import Badge, Verdicts
from audit.report.wording import skill_name


def verdicts(record: RunRecord) -> Verdicts:
    reasons = {
        "activity": _activity(record),
        "discovery": _discovery(record),
        "retention": _retention(record),
        "composition": _composition(record),
    }
    badges = {True: Badge("✓ holds", "good"), False: Badge("not shown")}
    claims = verdict(record).claims.items()
    return Verdicts([(name.capitalize(), badges[holds], reasons[name]) for name, holds in claims])


def limits(record: RunRecord) -> Iterator[str]:
    """What may not be claimed, and why."""
    found, final = verdict(record), _final_skills(record)
    if record.status != "finished":
        yield f"That this is a final result. The run is {record.status}, with no final sitting."
    if not found.retained:
        yield f"That the agent learned to play. {_retention(record)}"
    else:
        if rest := [skill.key for skill in record.skills if skill.key not in found.retained]:
            yield f"That it learned all that it discovered. Not retained: {_names(record, rest)}."
        if not found.composed and len(record.profile.milestones) > 1:
            yield "That it can join its skills, playing from power-on."
        yield "That it generalises. Each skill was examined from the start of one recorded route."
    if unreached := len(record.profile.milestones) - len(found.discovered):
        total = count(len(record.profile.milestones), "milestone")
        yield f"That it covered the whole game. It never reached {unreached:,} of {total}."
    if trivial := [grade.skill for grade in final if grade.trivial]:
        yield f"That it does better than chance at: {_names(record, trivial)}."
    if unseen := [grade.skill for grade in final if grade.needs_no_sight and grade.earned]:
        yield f"That it needs sight where rote or blind passes too: {_names(record, unseen)}."
    for label in labels(record):
        if label.standing == REFUTED:
            yield f"The label “{LABELS[label.key]}”, for {label.phase}: {label.why}."
        elif label.standing == DECLARED_ONLY:
            name = LABELS[label.key]
            yield f"That “{name}” in {label.phase} was checked. It is declared only."
    if record.sittings and (loose := looser_than_default(record.declaration.exams)):
        yield f"That it met the default exam rules. It had {'; '.join(loose)}."
    if lost := sum(not each.replays for sitting in record.sittings for each in sitting.attempts):
        yield f"That every attempt can be checked. {count(lost, 'attempt')} did not replay."
    if search := record.declaration.as_json().get("search"):
        tried = search.get("tried", 1)
        how = f"the best of {tried:,} trials" if tried > 1 else "one trial"
        yield f"That these settings were the first to be tried. They are {how} of a search."
    if not record.committed:
        yield "That the question was fixed in advance. The declaration was not committed first."


def _activity(record: RunRecord) -> str:
    if verdict(record).activity:
        return f"{count(record.updates, 'update')} changed the parameters."
    return "No update changed any parameter."


def _discovery(record: RunRecord) -> str:
    total = count(len(record.profile.milestones), "milestone")
    return f"{len(record.milestones):,} of {total} replayed from {record.profile.origin}."


def _retention(record: RunRecord) -> str:
    found = verdict(record)
    if found.retained:
        skills = count(len(record.skills), "skill")
        return f"Competent and better than chance at {len(found.retained):,} of {skills}."
    if record.final is None:
        finished = record.status == "finished"
        return "No policy sat an exam." if finished else "The final sitting has not been held."
    if earned := sum(grade.earned for grade in _final_skills(record)):
        return f"It beats chance at {count(earned, 'skill')}, but did not train."
    return "At no skill is it both competent and better than chance."


def _composition(record: RunRecord) -> str:
    found = verdict(record)
    if found.composed:
        return f"From power-on, it passes a chain of {len(found.composed):,} retained skills."
    if len(found.retained) < 2:
        return "It takes two retained skills to make a chain."
    return "It passes no chain of two retained skills from power-on."


def _final_skills(record: RunRecord) -> list[Grade]:
    grades = record.grades(record.final) if record.final else []
    return [grade for grade in grades if grade.kind == "skill"]


def _names(record: RunRecord, keys: list[str]) -> str:
    return "; ".join(skill_name(record, key) for key in keys)
