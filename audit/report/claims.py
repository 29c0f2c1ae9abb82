"""The head of a run's report: the verdict on each claim, the task, and what may not be claimed."""

from collections.abc import Iterator, Mapping
from typing import Any

from audit.base.wording import count, sentence
from audit.envs.gymnasium.spec import GymnasiumSpec
from audit.exams.claims import basis, verdict
from audit.exams.labels import DECLARED_ONLY, LABELS, REFUTED, labels
from audit.exams.reasons import reasons, shortcomings
from audit.exams.run_record import RunRecord
from audit.report.markup import Badge, Verdicts
from audit.report.wording import skill_name


def verdicts(record: RunRecord) -> Verdicts:
    badges = {True: Badge("✓ holds", "good"), False: Badge("not shown")}
    why, rests_on = reasons(record), basis(record)
    return Verdicts(
        [
            (name.capitalize(), badges[holds], f"{sentence(why[name])} Basis: {rests_on[name]}.")
            for name, holds in verdict(record).claims.items()
        ]
    )


def task(record: RunRecord) -> str:
    spec = record.profile
    if not isinstance(spec, GymnasiumSpec):
        return f"{spec.title}, by the author's own profile" if spec.is_custom else spec.title
    parts = [spec.title, *(f"{key}={value}" for key, value in spec.options.items())]
    if spec.time_limit:
        parts.append(f"a time limit of {count(spec.time_limit, 'step')}")
    elif record.whole_episodes:
        parts.append("a time limit in the environment's own code")
    return ", ".join(parts)


def success_rule(record: RunRecord) -> str | None:
    """All that the declaration asks for, and the rule that version 1 took from the environment."""
    rule, spec = record.declaration.as_json().get("success", {}), record.profile
    needs = list(rule.get("claims", ()))
    if isinstance(spec, GymnasiumSpec) and spec.success:
        exam = record.exam("final")
        needs.append(f"{exam.pass_mark} of {exam.attempts} episodes {_episode_rule(spec.success)}")
    if "milestone" in rule:
        needs.append(f"the milestone {rule['milestone']}")
    if "skills" in rule:
        needs.append(count(rule["skills"], "retained skill"))
    return f"needs {', '.join(needs) or 'nothing'}" if rule or needs else None


def training_reward(record: RunRecord) -> str:
    declaration = record.declaration
    if declaration.kind.own_loop:
        seen = record.reward or "not recorded"
        return f"{seen}; what the author's loop then made of it cannot be seen"
    if declaration.kind.plays_live:
        return "none"
    weights = ", ".join(f"{term} {weight}" for term, weight in sorted(declaration.reward.items()))
    return str(record.reward or declaration.own_reward or weights or "none")


def limits(record: RunRecord) -> Iterator[str]:
    """What may not be claimed, and why."""
    found = verdict(record)
    graded = record.grades(record.final) if record.final else []
    final = [grade for grade in graded if grade.kind == "skill"]
    if record.status != "finished":
        yield f"That this is a final result. The run is {record.status}, with no final sitting."
    if not found.retained:
        yield f"That the agent learned to play. {sentence(reasons(record)['retention'])}"
    elif record.whole_episodes:
        yield "That it generalises. It was examined on new seeds of the declared environment."
    else:
        if rest := [skill.key for skill in record.skills if skill.key not in found.retained]:
            yield f"That it learned all that it discovered. Not retained: {_names(record, rest)}."
        if not found.composed and len(record.profile.milestones) > 1:
            yield "That it can join its skills, playing from power-on."
        yield "That it generalises. Each skill was examined from the start of one recorded route."
    if lacked := shortcomings(record):
        yield f"That it meets today's rules of evidence. {sentence(lacked)}"
    unreached = len(record.profile.milestones) - len(found.discovered)
    if unreached and not record.whole_episodes:
        total = count(len(record.profile.milestones), "milestone")
        yield f"That it covered the whole game. It never reached {unreached:,} of {total}."
    if trivial := [grade.skill for grade in final if grade.trivial and grade.pass_mark]:
        yield f"That it does better than chance at: {_names(record, trivial)}."
    if unseen := [grade.skill for grade in final if grade.needs_no_sight and grade.earned]:
        yield f"That it needs sight where rote or blind does as well: {_names(record, unseen)}."
    for label in labels(record):
        if label.standing == REFUTED:
            yield f"The label “{LABELS[label.key]}”, for {label.phase}: {label.why}."
    for phase in ("training", "exams"):
        keys = [x.key for x in labels(record) if (x.phase, x.standing) == (phase, DECLARED_ONLY)]
        if names := ", ".join(f"“{LABELS[key]}”" for key in keys):
            yield f"That a label was checked where it is declared only. In {phase}: {names}."
    if lost := sum(not each.replays for sitting in record.sittings for each in sitting.attempts):
        yield f"That every attempt can be checked. {count(lost, 'attempt')} did not replay."
    if search := record.declaration.as_json().get("search"):
        tried = search.get("tried", 1)
        how = f"the best of {tried:,} trials" if tried > 1 else "one trial"
        yield f"That these settings were the first to be tried. They are {how} of a search."
    if not record.committed:
        yield "That the question was fixed in advance. The declaration was not committed first."


def _episode_rule(rule: Mapping[str, Any]) -> str:
    parts = []
    if "return" in rule:
        parts.append(f"with a return of at least {rule['return']:g}")
    if "terminated" in rule:
        parts.append("that terminate" if rule["terminated"] else "that last to their time limit")
    if "info" in rule:
        value = f"reaches {rule['at_least']:g}" if "at_least" in rule else "is true"
        parts.append(f"in which the info's {rule['info']} {value}")
    return " and ".join(parts)


def _names(record: RunRecord, keys: list[str]) -> str:
    return "; ".join(skill_name(record, key) for key in keys)
