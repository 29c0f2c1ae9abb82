"""What a live agent may spend on models in one sitting, and what it did spend."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from threading import Lock
from typing import Any

from audit.declare.declaration import Budget, Declaration
from audit.live.llm.keys import scrub
from audit.record.usage import Usage

_LIMITS = ("model_calls", "tokens", "cost")
_NONE = Budget(None, None, None)


class ModelBudget:
    """Every attempt has the same, seeing or blind, so that no control is starved.

    A limit that `per_attempt` does not give is an equal share of the run's own, among the most
    attempts that the sitting can have. So by default a sitting costs no more than the run could.
    """

    def __init__(self, declaration: Declaration, most_attempts: int, log: Path) -> None:
        declared = declaration.agent.get("per_attempt", {})
        shared = {
            key: limit
            for key in _LIMITS
            if key not in declared and (limit := getattr(declaration.budget, key)) is not None
        }
        shares = {
            key: limit / most_attempts if key == "cost" else limit // most_attempts
            for key, limit in shared.items()
        }
        self._per_attempt, self._per_sitting = (
            replace(_NONE, **shares, **declared),
            replace(_NONE, **shared),
        )
        self._log, self._lock = log, Lock()
        self.usage = Usage()
        self.notes: Counter[str] = Counter(dict.fromkeys(("cut_short", "crashed", "refused"), 0))

    def spent(self, attempt: Usage) -> str | None:
        """Why an attempt that has used this much may call no more."""
        return attempt.spends(self._per_attempt) or self.usage.spends(self._per_sitting)

    def charge(self, seed: int, call: Mapping[str, Any]) -> None:
        with self._lock:
            self.usage = self.usage.plus(call)
            self._write({"seed": seed, "type": "model_call", "payload": call})

    def note(self, what: str, seed: int, why: str) -> None:
        with self._lock:
            self.notes[what] += 1
            self._write({"seed": seed, "type": what, "payload": {"message": why}})

    def as_json(self) -> dict[str, float]:
        counts = asdict(self.usage)
        return {"model_calls": counts.pop("calls"), **counts, **self.notes}

    def _write(self, line: Mapping[str, Any]) -> None:
        """The log is for reading, and no result rests on it."""
        with suppress(OSError, TypeError, ValueError), self._log.open("a") as file:
            file.write(scrub(json.dumps(line, default=repr)) + "\n")
