"""The tables that several commands print."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audit.base.errors import MALFORMED, EvidenceError
from audit.cli.output import say, say_table

if TYPE_CHECKING:
    from audit.exams.grades import Grade
    from audit.exams.run_record import RunRecord
    from audit.record.folder import RunFolder


def yes_no(holds: bool) -> str:
    return "yes" if holds else "no"


def status_of(summary: Mapping[str, Any]) -> str:
    reason = summary["reason"] if summary["status"] != "finished" else None
    return f"{summary['status']} ({reason})" if reason else str(summary["status"])


def say_runs(summaries: Sequence[Mapping[str, Any]]) -> None:
    """Returns and tags have a column if any run has one."""
    from audit.exams.grades import number
    from audit.record.history import CLAIMS

    def row(run: Mapping[str, Any]) -> dict[str, object]:
        return {
            "run": run["path"],
            "status": status_of(run),
            "actions": f"{run['actions']:,}",
            "mean return": "" if run["mean_return"] is None else number(run["mean_return"]),
            "milestones": len(run["milestones"]),
            **{claim: yes_no(run["claims"].get(claim, False)) for claim in CLAIMS},
            "tags": ", ".join(run.get("tags", ())),
        }

    rows = list(map(row, summaries))
    header = [name for name in rows[0] if any(each[name] != "" for each in rows)] if rows else []
    say_table(header, ([each[name] for name in header] for each in rows))


def verdict_json(record: "RunRecord") -> dict[str, Any]:
    from audit.exams.claims import basis, verdict
    from audit.exams.reasons import cautions, reasons, shortcomings

    found = verdict(record)
    return {
        "rules": record.rules,
        "reasons": reasons(record),
        "basis": basis(record),
        "cautions": [*cautions(record), *filter(None, [shortcomings(record)])],
        "mean_return": record.mean_return,
        "retained": list(found.retained),
        "needed_no_sight": list(found.needed_no_sight),
    }


def with_verdict(folder: "RunFolder") -> dict[str, Any]:
    """A run's summary and, unless it is damaged, the reasons for its claims."""
    from audit.exams.run_record import read_indexed

    summary = folder.summary_or_damage()
    with suppress(EvidenceError, *MALFORMED):
        summary |= verdict_json(read_indexed(folder, brief=True))
    return summary


def say_verdicts(summaries: Sequence[Mapping[str, Any]]) -> None:
    """The runs' table, and below it each reason once, with the runs that it is about."""
    say_runs(summaries)
    paths: dict[str, list[str]] = {}
    for run in summaries:
        if run["status"] != "finished" or "reasons" not in run:
            continue
        for claim, why in run["reasons"].items():
            if claim == "retention" or not run["claims"][claim]:
                line = f"{claim} {yes_no(run['claims'][claim])}: {why}"
                paths.setdefault(line, []).append(run["path"])
        for caution in run["cautions"]:
            paths.setdefault(f"note: {caution}", []).append(run["path"])
    if paths:
        say()
    for line, own in paths.items():
        names = ", ".join(Path(path).name for path in own)
        say(line if len(own) == len(summaries) else f"{names}: {line}")


def say_grades(grades: Sequence["Grade"]) -> None:
    from audit.exams.controls import PLAYERS

    if grades and grades[0].returns:
        _say_returns(grades[0])
        return
    controls = [name for name in PLAYERS if any(name in grade.passes for grade in grades)][1:]
    rows = []
    for grade in grades:
        name = grade.skill if grade.kind == "skill" else f"power-on to {grade.skill}"
        scores = [
            grade.score(player) if grade.attempts else "-" for player in ("policy", *controls)
        ]
        interval = "{:.0%} to {:.0%}".format(*grade.interval()) if grade.attempts else "-"
        rows.append((name, scores[0], interval, *scores[1:], grade.standing))
    say_table(("skill", "policy", "95% interval", *controls, "standing"), rows)


def _say_returns(grade: "Grade") -> None:
    from audit.exams.grades import number

    rows = [
        (
            player,
            number(grade.returns[player]) if player in grade.returns else "unknown",
            f"{passes}/{grade.attempts}" if grade.pass_mark else "-",
            f"{grade.p_values[player]:.4f}" if player in grade.p_values else "-",
        )
        for player, passes in grade.passes.items()
    ]
    say_table(("player", "mean return", "passed", "p"), rows)
    say(f"{grade.attempts:,} episodes each: {grade.standing}")
