"""A live game at a glance: all of it for people, and for its agent only how to go on."""

from dataclasses import asdict, replace
from typing import Any

from audit.exams.labels import LABELS, labels
from audit.exams.run_record import RunRecord
from audit.live.game import spending
from audit.live.game.reader import TraceReader


def control(recording: TraceReader, over: str | None) -> dict[str, Any]:
    trace, declaration = recording.trace, recording.declaration
    held = held_by(recording) if trace.paused else None
    return {
        "status": "over" if over else "paused" if trace.paused else "running",
        "reason": over or held,
        "branch": trace.now.place.episode,
        "turn": trace.open_turn,
        "opening_load": trace.opening_load,
        "speed": trace.speed,
        "agent": dict(declaration.agent),
        "sees": list(declaration.sees),
        "assistance": list(declaration.assistance),
        "seed": recording.history.start["seed"],
        "timing": recording.profile.timing._asdict(),
    }


def held_by(recording: TraceReader) -> str | None:
    """The spending limit that play has reached, in words."""
    limits = spending.of_play(recording.declaration, recording.trace.limits)
    key = spending.reached(recording.history.tally.usage, limits)
    return key and f"{spending.REASON} of {spending.describe({key: limits[key]})}"


def summary(recording: TraceReader) -> dict[str, Any]:
    """As the ledger tells it. The status is `running` whether or not anyone is writing it."""
    history, trace, declaration = recording.history, recording.trace, recording.declaration
    record = replace(RunRecord.from_history(history), sittings=())
    agent = dict(declaration.agent) | trace.agent
    return {
        "id": recording.id,
        "run": history.run,
        "name": declaration.name,
        "agent": _text(declaration.agent.get("name") or agent.get("name")),
        "model": _text(agent.get("model")),
        "title": recording.profile.title,
        "status": history.status,
        "reason": history.reason,
        "speed": trace.speed,
        "seq": trace.seq,
        "branch": trace.now.place.episode,
        "frame": trace.now.frame,
        "turns": history.tally.turns,
        "actions": history.work.actions,
        "human_actions": history.tally.human_actions,
        "loads": history.work.restores,
        "seconds": record.seconds,
        "milestones": [key for skill in history.work.skills for key in skill["milestones"]],
        "sees": list(declaration.sees),
        "assistance": list(declaration.assistance),
        "budget": declaration.as_json()["budget"],
        "usage": history.tally.usage.as_json(),
        "limits": spending.of_play(declaration, trace.limits),
        "at_limit": held_by(recording) is not None,
        "exam_limits": spending.of_sitting(declaration, trace.limits),
        "per_attempt": declaration.agent.get("per_attempt", {}),
        "labels": [asdict(each) | {"label": LABELS[each.key]} for each in labels(record)],
        "referee": None,
    }


def _text(value: object) -> str | None:
    return None if value is None else str(value)
