"""Why each claim holds or does not, and what else a reader of the verdict must be told."""

from collections.abc import Collection, Iterator
from statistics import fmean

from audit.base.wording import count
from audit.envs.gymnasium.spec import GymnasiumSpec
from audit.exams.claims import verdict
from audit.exams.controls import Chance, Untrained
from audit.exams.episodes import FINAL_ATTEMPTS
from audit.exams.grades import Grade, number
from audit.exams.results import POLICY
from audit.exams.run_record import RunRecord

DEFAULT_ATTEMPTS, DEFAULT_PASS_MARK, DEFAULT_SHORTEN = 10, 8, 20_000

_FEW_EPISODES = 5
_CONTROLS = {"untrained": "its untrained self"}


def reasons(record: RunRecord) -> dict[str, str]:
    """For each claim, words that begin in lower case and have no full stop."""
    return {
        "activity": _activity(record),
        "discovery": _discovery(record),
        "retention": _retention(record),
        "composition": _composition(record),
    }


def cautions(record: RunRecord) -> list[str]:
    """What stands beside the verdict wherever it is shown, such as an easier task."""
    found = [*_easier_task(record), *_looser_rules(record), *_second_looks(record)]
    if record.warm_starts:
        starts = count(record.warm_starts, "warm start")
        found.append(f"its training had {starts}, so an unbroken run would end with other weights")
    return found


def below_training(record: RunRecord, last_returns: Collection[float]) -> str | None:
    """If the policy has kept less than half of the clear lead over chance that training had."""
    grades = record.grades(record.final) if record.final else []
    returns = grades[0].returns if grades and record.whole_episodes else {}
    if len(last_returns) < _FEW_EPISODES or not {POLICY, Chance.name} <= returns.keys():
        return None
    trained, chance = fmean(last_returns), returns[Chance.name]
    spread = fmean(abs(each - trained) for each in last_returns)
    if not (trained - returns[POLICY] > max(spread, (trained - chance) / 2) and trained > chance):
        return None
    return (
        f"training's last episodes averaged {number(trained)}, and the exam's "
        f"{number(returns[POLICY])}: does the policy see and act as it did in training?"
    )


def shortcomings(record: RunRecord) -> str | None:
    """What the rules lacked under which an old run was made."""
    if not (record.rulebook.lacks and record.sittings):
        return None
    return f"its rules, of version {record.rules}, had {'; '.join(record.rulebook.lacks)}"


def retained_skills(record: RunRecord) -> str:
    """Their number, which never goes without that of those that needed no sight."""
    found = verdict(record)
    text = count(len(found.retained), "skill")
    if found.needed_no_sight:
        text += f" ({len(found.needed_no_sight):,} needed no sight)"
    return text


def why_not(grade: Grade) -> str | None:
    """Why the policy has not earned this task. None if it has."""
    if not grade.attempts:
        return "not examined, since its prerequisite was not competent"
    if not grade.competent:
        passes = f"{grade.passes[POLICY]} of {grade.attempts}"
        return f"below the pass mark: {passes} passed, and {grade.pass_mark} must"
    if (control := grade.unbeaten) is None:
        return None
    text = (
        f"no better than {_CONTROLS.get(control, control)}: "
        f"{grade.score()} against {grade.score(control)}"
    )
    ahead = grade.returns if grade.by_return else grade.passes
    if ahead.get(POLICY, 0) > ahead.get(control, 0):
        text += f", which is too small a lead (p = {grade.p_value:.2f})"
    return text


def _activity(record: RunRecord) -> str:
    if verdict(record).activity:
        updates = count(record.updates, "update") if record.updates else "training"
        return f"{updates} changed the model"
    if record.model_sha256 is None:
        return "it has no model for training to change" if record.actions else "it has not trained"
    if record.model_sha256 == record.first_model_sha256:
        return "the last checkpoint's model is the same as the first's"
    return "no update was counted"


def _discovery(record: RunRecord) -> str:
    spec = record.profile
    if not isinstance(spec, GymnasiumSpec):
        total = count(len(spec.milestones), "milestone")
        return f"{len(record.milestones):,} of {total} replayed from {spec.origin}"
    if record.milestones:
        return f"an episode that met the rule of success replayed from {spec.origin}"
    if not spec.success:
        return "the declaration states no rule of success, so there is nothing to discover"
    return "no episode both met the rule of success and replayed"


def _retention(record: RunRecord) -> str:
    found, final = verdict(record), record.final
    grades = [grade for grade in record.grades(final) if grade.kind == "skill"] if final else []
    if found.retained:
        return _retained(record, grades)
    if final is None:
        if record.status == "finished":
            return "no policy sat an exam"
        why = f" ({record.reason})" if record.reason else ""
        return f"the final sitting has not been held: the run is {record.status}{why}"
    if not grades:
        return "no skill was discovered, so there was nothing to examine"
    if not found.activity:
        return f"there was no activity: {_activity(record)}"
    best = min(grades, key=lambda g: (g.trivial, not g.competent, -g.passes.get(POLICY, 0)))
    text = why_not(best) or "the final sitting was not sat by the last model"
    if len(grades) > 1:
        text = f"none of {len(grades):,} skills; at its best, {best.skill}, it is {text}"
    if lost := sum(not attempt.replays for attempt in final.attempts):
        text += f"; {count(lost, 'attempt')} did not replay, which counts against the policy"
    elif best.unbeaten == Untrained.name and _ignores_model(record):
        text += "; both chose the very same actions, as if the policy did not read what is tracked"
    return text


def _retained(record: RunRecord, grades: list[Grade]) -> str:
    first = grades[0]
    if not record.whole_episodes:
        beaten = " and ".join(_CONTROLS.get(name, name) for name in first.p_values)
        skills = f"{retained_skills(record)} of {len(grades):,}"
        return f"competent, and better than {beaten}, at {skills}"
    others = " and ".join(
        f"{_CONTROLS.get(name, name)} ({first.score(name)})" for name in first.p_values
    )
    measure = "a mean return" if first.by_return else "a rate of success"
    text = f"{measure} of {first.score()} beats {others}"
    return f"{text}, and needed no sight" if first.needs_no_sight else text


def _ignores_model(record: RunRecord) -> bool:
    attempts = record.final.attempts if record.final else ()
    policy, untrained = (
        [
            attempt.steps
            for attempt in attempts
            if attempt.player == name and attempt.kind == "skill"
        ]
        for name in (POLICY, Untrained.name)
    )
    return policy == untrained


def _composition(record: RunRecord) -> str:
    found = verdict(record)
    if found.composed:
        text = f"from power-on, it passes a chain of {len(found.composed):,} retained skills"
        unseen = len(set(found.composed).intersection(found.needed_no_sight))
        return f"{text} ({unseen:,} needed no sight)" if unseen else text
    if len(record.profile.milestones) < 2:
        return "this task has one skill, and it takes two to make a chain"
    if len(found.retained) < 2:
        return "it takes two retained skills to make a chain"
    return "it passes no chain of two retained skills from power-on"


def _easier_task(record: RunRecord) -> Iterator[str]:
    spec = record.profile
    if spec.is_custom:
        yield f"its game profile, {spec.name}, is not a shipped one"
    if spec.options:
        options = ", ".join(f"{key}={value}" for key, value in spec.options.items())
        yield f"the task is not plain {spec.name}, and may be easier: it has the options {options}"
    if isinstance(spec, GymnasiumSpec) and spec.reward_threshold is not None:
        asked = spec.success.get("return", spec.reward_threshold)
        if asked < spec.reward_threshold:
            yield (
                f"its rule of success asks for a return of {asked:g}, below the environment's "
                f"reward threshold of {spec.reward_threshold:g}"
            )


def _looser_rules(record: RunRecord) -> Iterator[str]:
    settings, exam, loose = record.declaration.exams, record.exam("final"), []
    if exam.episodes and exam.attempts < FINAL_ATTEMPTS:
        attempts = count(exam.attempts, "final attempt")
        loose.append(f"{attempts}, where the default is {FINAL_ATTEMPTS}")
    if not exam.episodes and settings.attempts < DEFAULT_ATTEMPTS:
        attempts = count(settings.attempts, "attempt")
        loose.append(f"{attempts}, where the default is {DEFAULT_ATTEMPTS}")
    low_mark = settings.pass_mark * DEFAULT_ATTEMPTS < DEFAULT_PASS_MARK * settings.attempts
    if exam.pass_mark and low_mark:
        default = f"{DEFAULT_PASS_MARK} of {DEFAULT_ATTEMPTS}"
        loose.append(f"a pass mark of {settings.pass_mark} of {settings.attempts}, below {default}")
    if not exam.episodes and settings.shorten < DEFAULT_SHORTEN:
        loose.append(
            f"less shortening than {DEFAULT_SHORTEN:,} actions, which allows longer attempts"
        )
    return (f"its exam rules are looser: {rule}" for rule in loose)


def _second_looks(record: RunRecord) -> Iterator[str]:
    if record.final is None:
        return
    starts, series = record.final_starts, record.final.series
    if earlier := len(set(starts) - {series}):
        sittings = count(earlier, "earlier final sitting")
        yield (
            f"it trained on after seeing {sittings}, in part or whole, or changed its policy file, "
            "which is a retake"
        )
    if (again := starts.count(series) - 1) > 0:
        times = "once" if again == 1 else f"{again:,} times"
        yield f"its final sitting was interrupted {times}, and went on with the same seeds"


def mean_beside_threshold(record: RunRecord) -> str | None:
    """The final sitting's mean return, with what the environment's registry calls solved."""
    if record.mean_return is None or record.final is None:
        return None
    text = f"{number(record.mean_return)} over {record.exam('final').attempts:,} episodes"
    spec = record.profile
    if isinstance(spec, GymnasiumSpec) and spec.reward_threshold is not None:
        text += f"; the environment's reward threshold is {spec.reward_threshold:g}"
    return text
