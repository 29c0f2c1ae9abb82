"""The four claims, computed from a record and never typed."""

from dataclasses import dataclass

from audit.envs.gymnasium.spec import SUCCESS_KEYS
from audit.exams.results import Skill
from audit.exams.run_record import RunRecord
from audit.exams.tasks import chain_to


@dataclass(frozen=True)
class Verdict:
    activity: bool
    discovered: tuple[str, ...]
    retained: tuple[str, ...]
    composed: tuple[str, ...]
    """The retained skills of the best chain that was passed."""

    @property
    def claims(self) -> dict[str, bool]:
        return {
            "activity": self.activity,
            "discovery": bool(self.discovered),
            "retention": bool(self.retained),
            "composition": bool(self.composed),
        }


def verdict(record: RunRecord) -> Verdict:
    activity = record.updates > 0 and record.model_sha256 != record.first_model_sha256
    final = record.final
    counts = activity and final is not None and final.model_sha256 == record.model_sha256
    earned = [each for each in record.grades(final) if each.earned] if final and counts else []
    retained = tuple(each.skill for each in earned if each.kind == "skill")
    chains = [chain_to(each.skill, record.skills) for each in earned if each.kind == "chain"]
    composed = max((_among(chain, retained) for chain in chains), key=len, default=())
    return Verdict(activity, tuple(record.milestones), retained, composed if composed[1:] else ())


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
