"""A long run's history up to a recent checkpoint, so that `audit show` need not fold all of it.

It is a cache. The writer makes it and never reads it, a reader that cannot use it reads the
ledger, and verification holds it to the ledger.
"""

import json
from dataclasses import astuple
from pathlib import Path
from typing import Any, cast

from audit.base.hashing import canonical, sha256
from audit.record.history import History, LazyAttempts, Sealed, Work
from audit.record.ledger import Position
from audit.record.usage import Tally

INDEX = "index"
INDEX_EVERY = 1024 * 1024
"""Bytes of ledger after which a checkpoint renews it. A shorter ledger has none."""

_VERSION = b"2"
_PLAIN = (
    *("run", "starts", "status", "reason", "observed_actions", "first_checkpoint"),
    *("checkpoints_written", "resumes", "last_time", "final_starts"),
)
_LISTS = ("skills", "rejections", "sittings")


def to_index(history: History) -> bytes:
    """For a lean history. A checkpoint's lists begin those of the present, so are only counted."""

    def counted(work: Work) -> dict[str, Any]:
        return vars(work) | {name: len(getattr(work, name)) for name in _LISTS}

    present = history.work
    values = {name: getattr(history, name) for name in _PLAIN} | {
        "position": astuple(history.position),
        "skills": present.skills,
        "rejections": present.rejections,
        "sittings": [
            {**sitting, "attempts": cast(LazyAttempts, sitting["attempts"]).place}
            for sitting in present.sittings
        ],
        "work": counted(present),
        "sealed": counted(history.sealed),
        "checkpoints": [
            (history.starts.index(each.start), astuple(each.before), counted(each.work))
            for each in history.checkpoints.values()
        ],
        "abandoned": [(lines.start, lines.stop) for lines in history.abandoned],
        "tally": vars(history.tally) | {"usage": vars(history.tally.usage)},
    }
    body = canonical(values)
    return b" ".join([_VERSION, sha256(body).encode(), body])


def from_index(data: bytes, ledger: Path) -> History:
    """Raises one of `MALFORMED` if the index is damaged, or of another version."""
    version, digest, body = data.split(b" ", 2)
    if version != _VERSION or digest.decode() != sha256(body):
        raise ValueError("not an index that was written by this version")
    values = json.loads(body)
    for each in values["sittings"]:
        entries, at, before, head = each["attempts"]
        each["attempts"] = LazyAttempts(ledger, Position(entries, at, before), head)

    def listed(work: dict[str, Any]) -> Work:
        lists: dict[str, Any] = {name: tuple(values[name][: work[name]]) for name in _LISTS}
        return Work(**work | lists)

    return History(
        **{name: values[name] for name in _PLAIN},
        position=Position(*values["position"]),
        work=listed(values["work"]),
        sealed=listed(values["sealed"]),
        checkpoints={
            work["checkpoint"]["number"]: Sealed(
                work["checkpoint"], values["starts"][start], Position(*before), listed(work)
            )
            for start, before, work in values["checkpoints"]
        },
        abandoned=[range(*ends) for ends in values["abandoned"]],
        tally=Tally.from_json(values["tally"]),
        ledger=ledger,
    )
