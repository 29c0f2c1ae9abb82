"""How the report and its charts spell numbers and names."""

from audit.declare.variants import DEFAULT
from audit.exams.rules import Grade
from audit.exams.run_record import RunRecord


def share(part: float, whole: float) -> str:
    return f"{part / whole:,.0%}" if whole else "n/a"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def run_title(record: RunRecord) -> str:
    variant = [record.variant] * (record.variant != DEFAULT)
    fork = [f"fork {record.run[:8]}"] * bool(record.parents)
    return ", ".join([record.declaration.name, *variant, f"seed {record.seed}", *fork])


def origin(record: RunRecord) -> str:
    """Where every route begins."""
    return "a seeded reset" if record.profile.gymnasium else "power-on"


def skill_name(record: RunRecord, key: str) -> str:
    return record.profile.milestones[key].label


def task_name(record: RunRecord, grade: Grade) -> str:
    return "Chain: " * (grade.kind == "chain") + skill_name(record, grade.skill)
