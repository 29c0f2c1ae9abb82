"""The four claims, computed from a dossier and never typed."""

from dataclasses import dataclass

from audit.games.profile import SUCCESS_KEYS
from audit.judge.dossier import Dossier
from audit.judge.results import Skill
from audit.judge.rules import chain_to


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


def verdict(dossier: Dossier) -> Verdict:
    activity = dossier.updates > 0 and dossier.model_sha256 != dossier.first_model_sha256
    final = dossier.final
    counts = activity and final is not None and final.model_sha256 == dossier.model_sha256
    earned = [each for each in dossier.grades(final) if each.earned] if final and counts else []
    retained = tuple(each.skill for each in earned if each.kind == "skill")
    chains = [chain_to(each.skill, dossier.skills) for each in earned if each.kind == "chain"]
    composed = max((_among(chain, retained) for chain in chains), key=len, default=())
    return Verdict(activity, tuple(dossier.milestones), retained, composed if composed[1:] else ())


def success(dossier: Dossier) -> bool | None:
    """Whether the declared success rule is met. None if there is no rule."""
    rule = dossier.declaration.as_json().get("success")
    if rule is None:
        return None
    found, final = verdict(dossier), dossier.final
    competent = final is not None and any(grade.competent for grade in dossier.grades(final))
    return (
        (competent or rule.keys().isdisjoint(SUCCESS_KEYS))
        and all(found.claims[claim] for claim in rule.get("claims", ()))
        and ("milestone" not in rule or rule["milestone"] in found.discovered)
        and len(found.retained) >= rule.get("skills", 0)
    )


def _among(chain: list[Skill], retained: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(skill.key for skill in chain if skill.key in retained)
