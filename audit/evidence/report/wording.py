"""How the report and its charts spell numbers and names."""

from audit.declare.variants import DEFAULT
from audit.judge.dossier import Dossier
from audit.judge.rules import Grade


def share(part: float, whole: float) -> str:
    return f"{part / whole:,.0%}" if whole else "n/a"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def run_title(dossier: Dossier) -> str:
    variant = [dossier.variant] * (dossier.variant != DEFAULT)
    fork = [f"fork {dossier.run[:8]}"] * bool(dossier.parents)
    return ", ".join([dossier.declaration.name, *variant, f"seed {dossier.seed}", *fork])


def origin(dossier: Dossier) -> str:
    """Where every route begins."""
    return "a seeded reset" if dossier.profile.gymnasium else "power-on"


def skill_name(dossier: Dossier, key: str) -> str:
    return dossier.profile.milestones[key].label


def task_name(dossier: Dossier, grade: Grade) -> str:
    return "Chain: " * (grade.kind == "chain") + skill_name(dossier, grade.skill)
