"""How the report and its charts spell numbers and names."""

from audit.exams.grades import Grade
from audit.exams.run_record import RunRecord


def share(part: float, whole: float) -> str:
    return f"{part / whole:,.0%}" if whole else "n/a"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def run_title(record: RunRecord) -> str:
    return ", ".join(record.title_parts)


def skill_name(record: RunRecord, key: str) -> str:
    return "Whole episodes" if record.whole_episodes else record.profile.milestones[key].label


def task_name(record: RunRecord, grade: Grade) -> str:
    name = skill_name(record, grade.skill)
    return f"Chain: {name}" if grade.kind == "chain" else name
