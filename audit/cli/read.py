"""`audit ls`, `audit show` and `audit diff`: reading runs, without verifying them."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from audit.base.errors import MALFORMED, EvidenceError
from audit.base.wording import count
from audit.cli.options import RUNS, Conditions, Run, Tags
from audit.cli.output import JsonFlag, note, note_error, say, say_json, say_table
from audit.cli.tables import say_grades, say_runs, status_of, verdict_json, yes_no

if TYPE_CHECKING:
    from audit.exams.run_record import RunRecord
    from audit.record.usage import Usage
    from audit.tracker.imported import ImportedRun


def ls(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[DIR]...", help="Folders of runs.", show_default="runs"),
    ] = None,
    runs: Annotated[Path | None, Option("--runs", metavar="DIR", help="The same as DIR.")] = None,
    tags: Tags = None,
    where: Conditions = None,
    as_json: JsonFlag = False,
) -> None:
    """List runs, with their status, return, claims and tags."""
    from audit.tracker.finding import find
    from audit.tracker.listing import select, summarise

    folders = [*(paths or ()), *([runs] if runs else ())]
    if not folders and RUNS.is_dir():
        folders = [RUNS]
    every = list(map(summarise, find(folders).folders))
    summaries = select(every, tags or (), where or ())
    if as_json:
        say_json({"runs": summaries})
    elif summaries:
        say_runs(summaries)
        note("`audit show RUN` gives the reason for each claim")
    elif every:
        note(f"none of {count(len(every), 'run')} has those tags and settings")
    else:
        note("no runs yet; start one with `audit run FILE`")


def show(path: Run, as_json: JsonFlag = False) -> None:
    """Show a run's discoveries, last exam, claims and labels."""
    from audit.exams.run_record import read_indexed
    from audit.record.folder import one_run
    from audit.tracker.finding import find
    from audit.tracker.imported import ImportedRun
    from audit.tracker.listing import summarise

    shown, refusals, found = [], [], find([path])
    imported = [(summarise(each), ImportedRun.read(each)) for each in found.imported]
    for folder in found.runs if found.folders else [one_run(path)]:
        try:
            record = read_indexed(folder, brief=not as_json)
            shown.append((summarise(folder.path), record))
        except EvidenceError as error:  # one damaged run must not hide the rest
            refusals.append(error)
        except MALFORMED:
            from audit.verify.diagnosis import diagnose

            if (damage := diagnose([folder.path])) is None:
                raise
            refusals.append(damage)
    if as_json:
        say_json(
            {
                "runs": [summary | _details(record) for summary, record in shown]
                + [summary for summary, _ in imported]
            }
        )
    else:
        for index, (summary, record) in enumerate(shown):
            say(f"\n\n{summary['path']}" if index else summary["path"])
            _say_run(summary, record)
        for index, (summary, run) in enumerate(imported, len(shown)):
            say(f"\n\n{summary['path']}" if index else summary["path"])
            _say_imported(summary, run)
    for refusal in refusals:
        note_error(refusal)
    if refusals:
        raise Exit(1)


def diff(
    first: Run,
    second: Run,
    as_json: JsonFlag = False,
) -> None:
    """Show how two runs differ in setup and results."""
    from audit.exams.run_record import read_record
    from audit.record.fingerprints import changed_values
    from audit.record.folder import one_run

    def comparable(path: Path) -> dict[str, Any]:
        folder = one_run(path)
        record, summary = read_record(folder), folder.summary()
        keys = ("status", "actions", "model_sha256", "optimizer_sha256", "claims")
        result = {key: summary[key] for key in keys}
        result["discovered_at"] = {k: s.actions for s in record.skills for k in s.milestones}
        result["mean_return"] = record.mean_return
        result["final"] = {
            f"{grade.kind} {grade.skill}": dict(grade.passes)
            for grade in (record.grades(record.final) if record.final else ())
        }
        return {
            "seed": record.seed,
            "variant": record.variant,
            **_identity(record),
            "result": result,
        }

    changes = list(changed_values(comparable(first), comparable(second)))
    if as_json:
        say_json({"differences": [{"key": key, "first": a, "second": b} for key, a, b in changes]})
    elif changes:
        say_table(("", "first", "second"), ((k, _brief(a), _brief(b)) for k, a, b in changes))
    else:
        say("no differences in declaration, binding or results")


def _identity(record: "RunRecord") -> dict[str, Any]:
    return {
        "declaration": record.declaration.as_json(),
        "committed": record.committed,
        "deviations": list(record.deviations),
        "parents": list(record.parents),
        "binding": dict(record.binding),
    }


def _details(record: "RunRecord") -> dict[str, Any]:
    from audit.exams.claims import success
    from audit.exams.labels import labels

    return _identity(record) | {
        **verdict_json(record),
        "updates": record.updates,
        **({"usage": record.tally.usage.as_json()} if record.tally else {}),
        "success": success(record),
        "labels": list(map(asdict, labels(record))),
        "sittings": _sittings(record),
    }


def _sittings(record: "RunRecord") -> list[dict[str, Any]]:
    return [
        {
            "number": sitting.number,
            "kind": sitting.kind,
            "actions": sitting.actions,
            "grades": [asdict(g) | {"standing": g.standing} for g in record.grades(sitting)],
        }
        for sitting in record.sittings
    ]


def _say_run(summary: dict[str, Any], record: "RunRecord") -> None:
    from audit.envs.routes import length
    from audit.exams.claims import success
    from audit.exams.labels import DECLARED_ONLY, LABELS, REFUTED, labels
    from audit.exams.reasons import mean_beside_threshold
    from audit.report.claims import success_rule, task

    declaration = record.declaration
    unsealed = summary["observed_actions"] - summary["actions"]
    refuted = [label for label in labels(record) if label.standing == REFUTED]
    unseen: dict[str, list[str]] = {}
    for label in labels(record):
        if label.standing == DECLARED_ONLY:
            unseen.setdefault(label.phase, []).append(LABELS[label.key])
    told, claims = verdict_json(record), summary["claims"]
    observed = f", {unsealed:,} more observed" if unsealed else ""
    met = {True: "met: it ", False: "not met: it ", None: "it "}[success(record)]
    updates = count(record.updates, "update")
    rejected = count(record.rejections, "discovery", "discoveries")
    facts = [
        ("question", declaration.as_json()["question"]),
        ("game", task(record)),
        ("agent", f"{declaration.agent['kind']}, seed {record.seed}"),
        ("sees", ", ".join(declaration.sees) or "nothing"),
        ("assistance", ", ".join(declaration.assistance) or "none"),
        ("declared", "committed beforehand" if record.committed else "not committed beforehand"),
        *(("deviation", f"{each['key']} = {_brief(each['used'])}") for each in record.deviations),
        *(
            ("forked from", f"run {p['run'][:12]}, checkpoint {p['checkpoint']}")
            for p in record.parents
        ),
        (
            "status",
            f"finished ({record.reason})" if record.status == "finished" else status_of(summary),
        ),
        ("actions", f"{summary['actions']:,} sealed{observed}"),
        ("model", record.model_sha256 and f"{record.model_sha256} after {updates}"),
        ("model calls", record.tally and _spending(record.tally.usage)),
        ("rejected", f"{rejected} did not replay" if record.rejections else ""),
        ("tiers", ", ".join(record.profile.tiers_reached(record.milestones))),
        ("claims", ", ".join(f"{name} {yes_no(claims[name])}" for name in told["reasons"])),
        *((f"  {name}", f"{why} [{told['basis'][name]}]") for name, why in told["reasons"].items()),
        *(("note", caution) for caution in told["cautions"]),
        ("mean return", mean_beside_threshold(record)),
        ("success rule", (rule := success_rule(record)) and met + rule),
        *((each.standing, f"{LABELS[each.key]}, in {each.phase}: {each.why}") for each in refuted),
        *((DECLARED_ONLY, f"in {phase}: {', '.join(names)}") for phase, names in unseen.items()),
    ]
    _say_facts(summary, facts)
    if record.skills:
        say()
        rows = (
            (" + ".join(s.milestones), f"{s.actions:,}", length(s.recorded), length(s.shortened))
            for s in record.skills
        )
        say_table(("discovered", "at action", "route", "shortened"), rows)
    if sitting := record.final or (record.sittings[-1] if record.sittings else None):
        say(f"\nSitting {sitting.number} ({sitting.kind}), at {sitting.actions:,} actions")
        say_grades(record.grades(sitting))


def _say_imported(summary: dict[str, Any], run: "ImportedRun") -> None:
    from audit.exams.grades import number

    result = "" if run.training_return is None else number(run.training_return)
    facts = [
        ("imported", f"from {run.source} ({', '.join(run.formats)}); it earns no claim"),
        ("game", run.game or "unknown"),
        ("agent", f"{run.name}, seed {'unknown' if run.seed is None else run.seed}"),
        ("steps", f"{run.steps:,}"),
        ("return", result and f"{result}, in the last tenth of training"),
        *(("warning", ending) for ending in run.endings),
    ]
    _say_facts(summary, facts)


def _say_facts(summary: dict[str, Any], facts: Sequence[tuple[str, Any]]) -> None:
    notes = [("your note", each["text"]) for each in summary["notes"]]
    for name, value in (*facts, ("tags", ", ".join(summary["tags"])), *notes):
        if value:
            say(f"  {name:<14}{' '.join(value.split())}")


def _spending(usage: "Usage") -> str:
    if not usage.calls:
        return ""
    tokens, cost = usage.tokens_in_words(), usage.cost_in_words()
    return f"{usage.calls:,}, in {usage.seconds:,.1f} s; tokens: {tokens}; cost: {cost}"


def _brief(value: object) -> str:
    text = "-" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 48 else f"{text[:45]}..."
