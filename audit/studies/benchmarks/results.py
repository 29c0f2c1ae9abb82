"""A benchmark's results: every planned run, whatever became of it, and each variant's counts."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

from audit.base.errors import EvidenceError
from audit.base.files import replace_file
from audit.base.hashing import readable
from audit.exams.run_record import read_record
from audit.record.folder import is_run
from audit.runner.jobs import Job
from audit.studies.benchmarks.tiers import TierResult, tier_result, way_to

VERSION = 1
"""Of results.json."""

Results = dict[str, Any]


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[object, ...]]


def gather(jobs: Sequence[Job], tier: str) -> Results:
    runs = [run_result(job, tier) for job in jobs]
    names = dict.fromkeys(run["variant"] for run in runs)
    return {
        "tier": tier,
        "declaration": str(jobs[0].experiment.path),
        "variants": [_variant([run for run in runs if run["variant"] == name]) for name in names],
        "runs": runs,
    }


def run_result(job: Job, tier: str) -> dict[str, Any]:
    """The run's summary, and how it stands against the tier."""
    summary = job.folder.summary_or_damage() | {"variant": job.experiment.variant, "seed": job.seed}
    result = TierResult()
    if not is_run(job.folder.path):
        summary |= {"status": "missing", "reason": None}
    else:
        try:
            result = tier_result(read_record(job.folder), tier)
        except EvidenceError as error:
            summary |= {"status": "damaged", "reason": error.message, "claims": {}}
    exam, way = result.exam, way_to(job.experiment.profile, tier)
    return summary | {
        "discovered": result.discovered_at is not None,
        "actions_to_tier": result.discovered_at,
        "done_by_frozen_policy": result.done,
        "exam": exam and {"attempts": exam.attempts, "passes": dict(exam.passes)},
        "way": {"milestones": len(way), "discovered": result.found, "kept": result.kept},
    }


def tables(results: Results) -> list[Table]:
    """One of the runs and, if there are several, one of the variants."""
    tier = results["tier"]
    claims = f"{tier} discovered", "done by a frozen policy"
    runs = Table(
        ("variant", "seed", "status", "actions", "way found", "way kept", *claims),
        [_run_row(run) for run in results["runs"]],
    )
    variants = Table(
        ("variant", "finished", claims[0], "median actions", claims[1]),
        [_variant_row(variant) for variant in results["variants"]],
    )
    return [runs, variants] if len(results["runs"]) > 1 else [runs]


def save(folder: Path, results: Results, shown: Sequence[Table]) -> Path:
    """Writes results.json and results.md. They are views: the runs are the record."""
    lines = [f"# {folder.name}"]
    for header, rows in shown:
        grid = (header, ("---",) * len(header), *rows)
        lines += ["", *(f"| {' | '.join(map(str, row))} |" for row in grid)]
    replace_file(folder / "results.md", "\n".join([*lines, ""]).encode())
    replace_file(path := folder / "results.json", readable({"version": VERSION} | results))
    return path


def _variant(runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A run that never got there counts as slower than all that did."""
    median = median_low(run["actions_to_tier"] if run["discovered"] else math.inf for run in runs)
    return {
        "variant": runs[0]["variant"],
        "runs": len(runs),
        "finished": sum(run["status"] == "finished" for run in runs),
        "discovered": sum(run["discovered"] for run in runs),
        "median_actions_to_tier": median if math.isfinite(median) else None,
        "done_by_frozen_policy": sum(run["done_by_frozen_policy"] for run in runs),
    }


def _run_row(run: Mapping[str, Any]) -> tuple[object, ...]:
    way, exam = run["way"], run["exam"]
    frozen = "yes" if run["done_by_frozen_policy"] else "no"
    if exam:
        frozen += f", {exam['passes']['policy']} of {exam['attempts']} attempts"
    return (
        run["variant"],
        run["seed"],
        run["status"],
        f"{run['actions']:,}",
        *(f"{way[key]} of {way['milestones']}" for key in ("discovered", "kept")),
        f"at {run['actions_to_tier']:,}" if run["discovered"] else "no",
        frozen if run["status"] == "finished" else "not examined",
    )


def _variant_row(variant: Mapping[str, Any]) -> tuple[object, ...]:
    median = variant["median_actions_to_tier"]
    finished, discovered, done = (
        f"{variant[key]} of {variant['runs']}"
        for key in ("finished", "discovered", "done_by_frozen_policy")
    )
    return variant["variant"], finished, discovered, "-" if median is None else f"{median:,}", done
