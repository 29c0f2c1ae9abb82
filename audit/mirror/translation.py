"""What a ledger says, in MLflow's terms: parameters, tags and metric points.

A point's timestamp is that of its ledger line. So the same line always gives the same points, and
MLflow drops those that it has already.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from audit.compare.outcome import exam_of
from audit.declare.declaration import DEFAULT
from audit.exams.claims import success
from audit.exams.results import POLICY, Sitting, Skill
from audit.exams.run_record import RunRecord
from audit.exams.statistics import mean
from audit.mirror.names import MAX_KEY, OURS, flattened, key_of
from audit.privacy.redaction import Redaction
from audit.record.entry_types import Entry
from audit.record.history import History
from audit.record.metrics import series_of

WITH_POINTS = frozenset({"metrics", "skill", "sitting", "checkpoint"})
"""Entries whose points could be abandoned. A run that has finished is never resumed."""
STATUSES = {"running": "RUNNING", "finished": "FINISHED", "failed": "FAILED"}
"""Any other status is MLflow's KILLED."""

_MAX_STEP = 2**63 - 1


class Point(NamedTuple):
    key: str
    value: float
    timestamp: int
    step: int


def milliseconds(time: str) -> int:
    return round(1000 * datetime.fromisoformat(time).timestamp())


def run_name(record: RunRecord) -> str:
    """From the ledger, since a folder's name is private and can change."""
    variant = "" if record.variant == DEFAULT else f"{record.variant}-"
    fork = f"-fork-{record.run[:8]}" if record.parents else ""
    return f"{variant}seed-{record.seed}{fork}"


def parameters(record: RunRecord, redaction: Redaction) -> dict[str, str]:
    declared = redaction.declaration.as_json()
    declared.pop("variants", None)
    return dict(flattened(declared | {"seed": record.seed, "variant": record.variant}))


def tags(record: RunRecord, history: History, redaction: Redaction) -> dict[str, str]:
    """Status, claims, and hashes of what is public."""
    public = redaction.record(record)
    binding = public.binding
    facts = {
        "status": record.status,
        "reason": record.reason or "",
        "resumes": record.resumes,
        "committed": record.committed,
        "deviations": [each["key"] for each in public.deviations],
        "forked_from": record.parents[-1]["run"] if record.parents else None,
        "milestones": record.milestones,
        "success": success(record) if history.finished else None,
        "claim": history.sealed.claims,
        "commit": binding["source"]["commit"],
        "dirty": binding["source"]["dirty"],
        "sha256": {
            "declaration": binding["declaration_sha256"],
            "rom": binding["rom_sha256"],
            "profile": binding["profile_sha256"],
            "source": binding["source"]["sha256"],
            "model": record.model_sha256,
            "optimizer": record.optimizer_sha256,
        },
    }
    return dict(flattened(facts, "audit."))


def points(
    entry: Entry, history: History, milestones: int, redaction: Redaction
) -> Iterator[Point]:
    """The points of a line that is not abandoned. `milestones` is how many the game has."""
    time = milliseconds(entry["time"])
    if entry["type"] == "metrics":
        for name, steps, values in series_of(entry):
            key = key_of(redaction.name(name))
            for step, value in zip(steps, values, strict=True):
                yield Point(key, value, time, max(-_MAX_STEP, min(step, _MAX_STEP)))
    else:
        step = history.work.actions
        if entry["type"] == "checkpoint" or entry["type"] == "skill" or entry["type"] == "sitting":
            step = entry["actions"]
        for name, value in _computed(entry, history, milestones):
            yield Point(OURS + key_of(name, MAX_KEY - len(OURS)), float(value), time, step)


def _computed(entry: Entry, history: History, milestones: int) -> Iterator[tuple[str, float]]:
    skills = history.work.skills
    if entry["type"] == "checkpoint":
        yield from (("actions", entry["actions"]), ("updates", entry["updates"]))
    elif entry["type"] == "skill":
        so_far = skills[: skills.index(entry) + 1]
        yield "milestones", sum(len(each["milestones"]) for each in so_far)
    elif entry["type"] == "sitting":
        sitting = Sitting.from_json(entry)
        series = "exam" if entry["kind"] == "training" else entry["kind"]
        returns = [a.total for a in sitting.attempts if a.player == POLICY and a.total is not None]
        if returns:
            yield f"{series}_return", mean(returns)
        by_return = bool(returns) and not history.start["profile"]["gymnasium"]["success"]
        exam = exam_of(sitting, list(map(Skill.from_json, skills)), by_return)
        yield f"{series}_score", exam.score(milestones)
        for key, tally in exam.tallies.items():
            yield f"{series}/{key}", tally.passes / tally.attempts
    if entry["type"] == "checkpoint" or entry["type"] == "ended":
        yield from ((f"claim/{name}", holds) for name, holds in entry.get("claims", {}).items())
