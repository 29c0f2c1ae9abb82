"""A run's exams over time, and what it forgot between them."""

from dataclasses import dataclass

from audit.exams.grades import Grade
from audit.exams.results import Sitting
from audit.exams.run_record import RunRecord


@dataclass(frozen=True)
class Graded:
    sitting: Sitting
    grades: list[Grade]
    forgotten: frozenset[str]
    """Skills that were competent in an earlier sitting, and were examined and failed in this."""

    @property
    def skills(self) -> list[Grade]:
        return [grade for grade in self.grades if grade.kind == "skill"]


def timeline(record: RunRecord) -> list[Graded]:
    graded, once_competent = [], set[str]()
    for sitting in record.sittings:
        grades = record.grades(sitting)
        sat = {
            each.skill: each.competent for each in grades if each.kind == "skill" and each.attempts
        }
        forgotten = frozenset(key for key in once_competent if not sat.get(key, True))
        once_competent.update(key for key in sat if sat[key])
        graded.append(Graded(sitting, grades, forgotten))
    return graded


def deciding(graded: list[Graded]) -> Graded | None:
    """The final sitting or, in a run that has had none, the last."""
    finals = (each for each in graded if each.sitting.kind == "final")
    return next(finals, graded[-1] if graded else None)
