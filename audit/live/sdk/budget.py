"""What a live agent may spend on models in one sitting, and the log of what it did spend."""

import json
import os
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from threading import Lock
from typing import Any

from audit.base.errors import RunError
from audit.base.wording import count
from audit.declare.declaration import Declaration
from audit.live.game import spending
from audit.live.game.calls import ABANDONED, type_of
from audit.live.llm.keys import scrub
from audit.record.usage import Usage

Call = dict[str, Any]

_NO_ANSWER = ("error", "abandoned")


class LimitError(RunError):
    reason, waits = spending.REASON, True


class ModelBudget:
    """Only `per_attempt` cuts an attempt short. At the sitting's limit, the sitting waits.

    The log outlasts an interruption, and so does what was spent. The attempt that was under way is
    given the answers that it had, so it is not paid for twice, and gets no second try.

    Args:
        declaration: The run's.
        raised: Limits that the user has given for this command.
        attempts: The most that may call a model.
        log: The sitting's file.
        command: The one with which it goes on.
        tell: Shows a line to the user.
    """

    def __init__(
        self,
        declaration: Declaration,
        raised: spending.Limits,
        attempts: int,
        log: Path,
        command: str,
        tell: Callable[[str], None],
    ) -> None:
        self._per_attempt: spending.Limits = declaration.agent.get("per_attempt", {})
        self._limits, self._raised = spending.of_sitting(declaration, raised), raised
        self._attempts, self._log, self._command, self._tell = attempts, log, command, tell
        self._lock, self._told = Lock(), False
        self._open: dict[str, tuple[int, Call]] = {}
        self._interrupted: object = None
        self._answers: deque[tuple[Call, Call]] = deque()
        self._repeated: set[str] = set()
        self.usage = Usage()
        """Of the attempts that this process has played."""
        self._spent = Usage()
        """Of the whole sitting."""
        self.notes: Counter[str] = Counter(dict.fromkeys(("cut_short", "crashed", "refused"), 0))
        self._read_log()

    def begin_attempt(self, task: str, seed: int) -> None:
        with self._lock:
            if self._interrupted != (task, seed):
                self._answers.clear()
                self._write(seed, "attempt", {"task": task})
            self._interrupted = None

    def cuts_short(self, attempt: Usage) -> str | None:
        """Why an attempt that has used this much may call no more."""
        key = spending.reached(attempt, self._per_attempt)
        return key and f"per_attempt.{key}"

    def admit(self) -> None:
        """Raises `LimitError` if the sitting may spend no more."""
        if not self._told:
            self._told = True
            self._tell(self._most())
        if not self._answers and (key := spending.reached(self._spent, self._limits)):
            limit = spending.describe({key: {**spending.DEFAULT, **self._limits}[key]})
            options = spending.higher(self._spent, self._limits, self._raised)
            hint = f"to go on, run `{self._command} {options}`"
            raise LimitError(f"the sitting has reached its limit of {limit}", hint)

    def record(self, seed: int, call: Call) -> Call | None:
        """For a call that starts, returns how it ended before an interruption, if it did."""
        with self._lock:
            kind, name = type_of(call), call.get("call", "")
            if kind == "model_call_started":
                asked, answer = self._answers.popleft() if self._answers else ({}, {})
                if answer and _request(asked) == _request(_plain(call)):
                    self._repeated.add(name)
                    return answer
                self._answers.clear()
            if kind == "model_call":
                self.usage = self.usage.plus(call)
            if name not in self._repeated or call.get("attempts"):
                self._take(seed, kind, call)
                self._write(seed, kind, call)
            return None

    def note(self, what: str, seed: int, why: str) -> None:
        with self._lock:
            self.notes[what] += 1
            self._write(seed, what, {"message": why})

    def abandon_calls(self) -> None:
        for seed, started in list(self._open.values()):
            self.record(seed, ABANDONED | {"call": started["call"], "model": started["model"]})

    def as_json(self) -> dict[str, float]:
        counts = asdict(self.usage)
        return {"model_calls": counts.pop("calls"), **counts, **self.notes}

    def _most(self) -> str:
        most = {key: limit * self._attempts for key, limit in self._per_attempt.items()}
        most |= {key: min(limit, most.get(key, limit)) for key, limit in self._limits.items()}
        return (
            f"the sitting has up to {count(self._attempts, 'attempt')} that may call a model. It "
            f"makes no call past {spending.describe(most)}"
        )

    def _take(self, seed: int, kind: str, call: Call) -> None:
        if kind == "model_call_started":
            self._open[call["call"]] = seed, call
        elif kind == "model_call":
            self._open.pop(call.get("call", ""), None)
            self._spent = self._spent.plus(call)

    def _read_log(self) -> None:
        if not self._log.exists():
            return
        whole = b"".join(self._log.read_bytes().rpartition(b"\n")[:2])
        os.truncate(self._log, len(whole))  # a kill can tear the last line
        for text in whole.splitlines():
            with suppress(ValueError, LookupError, TypeError):
                line = json.loads(text)
                kind, call = line["type"], line["payload"]
                if kind == "attempt":
                    self._interrupted = call["task"], line["seed"]
                    self._answers.clear()
                elif kind == "model_call" and "raw" in call and call["status"] not in _NO_ANSWER:
                    self._answers.append((self._open.get(call["call"], (0, {}))[1], call))
                self._take(line["seed"], kind, call)
        self.abandon_calls()

    def _write(self, seed: int, kind: str, payload: Mapping[str, Any]) -> None:
        with self._log.open("a") as file:
            print(json.dumps({"seed": seed, "type": kind, "payload": _plain(payload)}), file=file)


def _plain(payload: Mapping[str, Any]) -> Any:
    return json.loads(scrub(json.dumps(payload, default=repr)))


def _request(started: Call) -> list[Any]:
    return [started.get(key) for key in ("provider", "model", "messages", "options")]
