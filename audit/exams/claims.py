"""The four claims, computed from a record and never typed."""

from dataclasses import dataclass

from audit.declare.declaration import WITHHELD
from audit.envs.gymnasium.spec import SUCCESS_KEYS
from audit.exams.results import Skill
from audit.exams.run_record import RunRecord
from audit.exams.tasks import chain_to

CHECKABLE, PUBLISHERS_WORD = "checkable", "publisher's word"


@dataclass(frozen=True)
class Verdict:
    activity: bool
    discovered: tuple[str, ...]
    retained: tuple[str, ...]
    composed: tuple[str, ...]
    """The retained skills of the best chain that was passed."""
    needed_no_sight: tuple[str, ...]
    """The retained skills at which rote or blind did as well."""

    @property
    def claims(self) -> dict[str, bool]:
        return {
            "activity": self.activity,
            "discovery": bool(self.discovered),
            "retention": bool(self.retained),
            "composition": bool(self.composed),
        }


def verdict(record: RunRecord) -> Verdict:
    counted = record.updates > 0 or not record.rulebook.needs_updates
    activity = counted and record.model_sha256 != record.first_model_sha256
    final = record.final
    counts = activity and final is not None and final.model_sha256 == record.model_sha256
    earned = [each for each in record.grades(final) if each.earned] if final and counts else []
    retained = tuple(each.skill for each in earned if each.kind == "skill")
    unseen = tuple(each.skill for each in earned if each.kind == "skill" and each.needs_no_sight)
    chains = [chain_to(each.skill, record.skills) for each in earned if each.kind == "chain"]
    composed = max((_among(chain, retained) for chain in chains), key=len, default=())
    composed = composed if len(composed) >= 2 else ()
    return Verdict(activity, tuple(record.milestones), retained, composed, unseen)


def basis(record: RunRecord) -> dict[str, str]:
    """What each claim rests on. A stranger can replay a route, and play a policy file."""
    exams = CHECKABLE if can_reexamine(record) else PUBLISHERS_WORD
    return {
        "activity": PUBLISHERS_WORD,
        "discovery": PUBLISHERS_WORD if why_not_replayed(record) else CHECKABLE,
        "retention": exams,
        "composition": exams,
    }


def publishers_word(record: RunRecord) -> dict[str, str]:
    """The claims that no reader of this record can check, each with the reason."""
    claims = {"activity": "nobody else saw the training"}
    if why := why_not_replayed(record):
        claims["discovery"] = why
    if record.final and (why := why_not_reexamined(record)):
        claims |= {"retention": why, "composition": why}
    return claims


def can_reexamine(record: RunRecord) -> bool:
    return why_not_reexamined(record) is None


def why_not_replayed(record: RunRecord) -> str | None:
    """An environment cannot be made without all of its options."""
    withheld = [key for key, value in record.profile.options.items() if value == WITHHELD]
    return f"the environment's option {withheld[0]} is withheld" if withheld else None


def why_not_reexamined(record: RunRecord) -> str | None:
    """What keeps the reader of this record from having its policy play again."""
    if why := why_not_replayed(record):
        return why
    files = bool(record.final and record.final.policy_files)
    if record.declaration.kind.own_code and not files:
        return "its policy is its author's code, which verification never runs"
    if (files or record.model_sha256) and not record.weights:
        return "it was published without --weights"
    return None


def success(record: RunRecord) -> bool | None:
    """Whether the declared success rule is met. None if there is no rule."""
    rule = record.declaration.as_json().get("success")
    if rule is None:
        return None
    found, final = verdict(record), record.final
    competent = final is not None and any(grade.competent for grade in record.grades(final))
    return (
        (competent or rule.keys().isdisjoint(SUCCESS_KEYS))
        and all(found.claims[claim] for claim in rule.get("claims", ()))
        and ("milestone" not in rule or rule["milestone"] in found.discovered)
        and len(found.retained) >= rule.get("skills", 0)
    )


def _among(chain: list[Skill], retained: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(skill.key for skill in chain if skill.key in retained)
