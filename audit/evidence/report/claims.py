"""The head of a run's report: the verdict on each claim, and what may not be claimed."""

from collections.abc import Iterator

from audit.base.wording import count
from audit.evidence.report.markup import Badge, Verdicts
from audit.evidence.report.wording import origin, skill_name
from audit.judge.claims import verdict
from audit.judge.dossier import Dossier
from audit.judge.labels import DECLARED_ONLY, LABELS, REFUTED, labels
from audit.judge.rules import Grade, looser_than_default


def verdicts(dossier: Dossier) -> Verdicts:
    reasons = {
        "activity": _activity(dossier),
        "discovery": _discovery(dossier),
        "retention": _retention(dossier),
        "composition": _composition(dossier),
    }
    badges = {True: Badge("✓ holds", "good"), False: Badge("not shown")}
    claims = verdict(dossier).claims.items()
    return Verdicts([(name.capitalize(), badges[holds], reasons[name]) for name, holds in claims])


def limits(dossier: Dossier) -> Iterator[str]:
    """What may not be claimed, and why."""
    found, final = verdict(dossier), _final_skills(dossier)
    if dossier.status != "finished":
        yield f"That this is a final result. The run is {dossier.status}, with no final sitting."
    if not found.retained:
        yield f"That the agent learned to play. {_retention(dossier)}"
    else:
        if rest := [skill.key for skill in dossier.skills if skill.key not in found.retained]:
            yield f"That it learned all that it discovered. Not retained: {_names(dossier, rest)}."
        if not found.composed and not dossier.profile.gymnasium:
            yield "That it can join its skills, playing from power-on."
        yield "That it generalises. Each skill was examined from the start of one recorded route."
    if unreached := len(dossier.profile.milestones) - len(found.discovered):
        total = count(len(dossier.profile.milestones), "milestone")
        yield f"That it covered the whole game. It never reached {unreached:,} of {total}."
    if trivial := [grade.skill for grade in final if grade.trivial]:
        yield f"That it does better than chance at: {_names(dossier, trivial)}."
    if unseen := [grade.skill for grade in final if grade.needs_no_sight and grade.earned]:
        yield f"That it needs sight where rote or blind passes too: {_names(dossier, unseen)}."
    for label in labels(dossier):
        if label.standing == REFUTED:
            yield f"The label “{LABELS[label.key]}”, for {label.phase}: {label.why}."
        elif label.standing == DECLARED_ONLY:
            name = LABELS[label.key]
            yield f"That “{name}” in {label.phase} was checked. It is declared only."
    if dossier.sittings and (loose := looser_than_default(dossier.declaration.exams)):
        yield f"That it met the default exam rules. It had {'; '.join(loose)}."
    if lost := sum(not each.replays for sitting in dossier.sittings for each in sitting.attempts):
        yield f"That every attempt can be checked. {count(lost, 'attempt')} did not replay."
    if search := dossier.declaration.as_json().get("search"):
        tried = search.get("tried", 1)
        how = f"the best of {tried:,} trials" if tried > 1 else "one trial"
        yield f"That these settings were the first to be tried. They are {how} of a search."
    if not dossier.committed:
        yield "That the question was fixed in advance. The declaration was not committed first."


def _activity(dossier: Dossier) -> str:
    if verdict(dossier).activity:
        return f"{count(dossier.updates, 'update')} changed the parameters."
    return "No update changed any parameter."


def _discovery(dossier: Dossier) -> str:
    total = count(len(dossier.profile.milestones), "milestone")
    return f"{len(dossier.milestones):,} of {total} replayed from {origin(dossier)}."


def _retention(dossier: Dossier) -> str:
    found = verdict(dossier)
    if found.retained:
        skills = count(len(dossier.skills), "skill")
        return f"Competent and better than chance at {len(found.retained):,} of {skills}."
    if dossier.final is None:
        finished = dossier.status == "finished"
        return "No policy sat an exam." if finished else "The final sitting has not been held."
    if earned := sum(grade.earned for grade in _final_skills(dossier)):
        return f"It beats chance at {count(earned, 'skill')}, but did not train."
    return "At no skill is it both competent and better than chance."


def _composition(dossier: Dossier) -> str:
    found = verdict(dossier)
    if found.composed:
        return f"From power-on, it passes a chain of {len(found.composed):,} retained skills."
    if len(found.retained) < 2:
        return "It takes two retained skills to make a chain."
    return "It passes no chain of two retained skills from power-on."


def _final_skills(dossier: Dossier) -> list[Grade]:
    grades = dossier.grades(dossier.final) if dossier.final else []
    return [grade for grade in grades if grade.kind == "skill"]


def _names(dossier: Dossier, keys: list[str]) -> str:
    return "; ".join(skill_name(dossier, key) for key in keys)
