"""How a run stands against a tier. It follows from discoveries and exams, never from reward."""

from dataclasses import dataclass

from audit.envs.spec import EnvironmentSpec
from audit.exams.grades import Grade
from audit.exams.run_record import RunRecord
from audit.exams.tasks import chain_to


@dataclass(frozen=True)
class TierResult:
    discovered_at: int | None = None
    """The count of actions by which the tier's milestones had all replayed from power-on."""
    exam: Grade | None = None
    """The final sitting's way from power-on to the tier, if the policy got to sit it."""
    found: int = 0
    """How many milestones on the way to the tier were discovered."""
    kept: int = 0
    """How many of those the final checkpoint passes, each from the one before, beating chance."""

    @property
    def done(self) -> bool:
        """By a frozen policy, from power-on, at the pass mark and better than chance."""
        return self.exam is not None and self.exam.earned


def way_to(profile: EnvironmentSpec, tier: str) -> list[str]:
    """The profile's milestones, in order, up to the first with which the tier can be met."""
    keys = list(profile.milestones)
    ways = (keys[:length] for length in range(1, len(keys) + 1))
    return next(way for way in ways if tier in profile.tiers_reached(way))


def tier_result(record: RunRecord, tier: str) -> TierResult:
    way = set(way_to(record.profile, tier))
    grades = record.grades(record.final) if record.final else []
    earned = {grade.skill for grade in grades if grade.kind == "skill" and grade.earned}
    kept = {key for skill in record.skills if skill.key in earned for key in skill.milestones}
    exams = [grade for grade in grades if grade.attempts and _reaches(record, grade, tier)]
    return TierResult(
        discovered_at=_discovered_at(record, tier),
        exam=max(exams, key=lambda grade: (grade.earned, grade.passes["policy"]), default=None),
        found=len(way.intersection(record.milestones)),
        kept=len(way & kept),
    )


def pace(record: RunRecord, tier: str, budget: int, until: int) -> float:
    """The area under the curve of discovery up to `until`, where the whole budget's most is 1.

    The curve is the share of the way that has been discovered, and 1 once the tier has.
    """
    way = way_to(record.profile, tier)
    found = {key: skill.actions for skill in record.skills for key in skill.milestones}
    whole = _discovered_at(record, tier)
    latest = until if whole is None else min(whole, until)
    return sum(until - min(found.get(key, latest), latest) for key in way) / len(way) / budget


def score(record: RunRecord, tier: str, budget: int) -> float:
    """Below 1 without the tier, from 1 if it was discovered, and from 2 if a frozen policy does it.

    Half of the rest is the pace of discovery, and half the share of the way that was kept.
    """
    result = tier_result(record, tier)
    kept = result.kept / len(way_to(record.profile, tier))
    band = (result.discovered_at is not None) + result.done
    return band + (pace(record, tier, budget, budget) + kept) / 2


def _discovered_at(record: RunRecord, tier: str) -> int | None:
    found: list[str] = []
    for skill in record.skills:
        found += skill.milestones
        if tier in record.profile.tiers_reached(found):
            return skill.actions
    return None


def _reaches(record: RunRecord, grade: Grade, tier: str) -> bool:
    """Whether passing this task means going from power-on to the tier."""
    chain = chain_to(grade.skill, record.skills)
    goals = [key for skill in chain for key in skill.milestones]
    from_power_on = grade.kind == "chain" or len(chain) == 1
    return from_power_on and tier in record.profile.tiers_reached(goals)
