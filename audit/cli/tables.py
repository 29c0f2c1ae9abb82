"""The tables that several commands print."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from audit.cli.output import say_table

if TYPE_CHECKING:
    from audit.exams.grades import Grade


def yes_no(holds: bool) -> str:
    return "yes" if holds else "no"


def status_of(summary: Mapping[str, Any]) -> str:
    reason = summary["reason"] if summary["status"] != "finished" else None
    return f"{summary['status']} ({reason})" if reason else str(summary["status"])


def say_runs(summaries: Iterable[Mapping[str, Any]]) -> None:
    from audit.record.history import CLAIMS

    rows = (
        (
            run["path"],
            status_of(run),
            f"{run['actions']:,}",
            len(run["milestones"]),
            *(yes_no(run["claims"].get(claim, False)) for claim in CLAIMS),
        )
        for run in summaries
    )
    say_table(("run", "status", "actions", "milestones", *CLAIMS), rows)


def say_grades(grades: Iterable["Grade"]) -> None:
    from audit.exams.controls import PLAYERS

    rows = []
    for grade in grades:
        name = grade.skill if grade.kind == "skill" else f"power-on to {grade.skill}"
        scores = [
            f"{grade.passes[player]}/{grade.attempts}" if player in grade.passes else "-"
            for player in PLAYERS
        ]
        interval = "{:.0%} to {:.0%}".format(*grade.interval()) if grade.attempts else "-"
        rows.append((name, scores[0], interval, *scores[1:], grade.standing))
    policy, *controls = PLAYERS
    say_table(("skill", policy, "95% interval", *controls, "standing"), rows)
