"""What a live agent may spend on models in one sitting."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict
from threading import RLock
from typing import Any

from audit.base.errors import RunError
from audit.base.wording import count
from audit.declare.declaration import Declaration
from audit.live.game import spending
from audit.live.game.calls import ABANDONED, STARTED, type_of
from audit.live.sdk.sitting_log import ATTEMPT, Call, Earlier, SittingLog, plain
from audit.record.usage import Usage


class LimitError(RunError):
    reason, waits = spending.REASON, True


class NoRoomError(Exception):
    """The calls under way may take all that is left."""


class ModelBudget:
    """Only `per_attempt` cuts an attempt short. At the sitting's limit, the sitting waits.

    An attempt that was interrupted is given the answers that it had, so it is not paid for twice.

    Args:
        declaration: The run's.
        raised: Limits that the user has given for this command.
        attempts: The most that may call a model.
        log: The sitting's.
        command: The one with which it goes on.
        tell: Shows a line to the user.
    """

    def __init__(
        self,
        declaration: Declaration,
        raised: spending.Limits,
        attempts: int,
        log: SittingLog,
        command: str,
        tell: Callable[[str], None],
    ) -> None:
        self._per_attempt: spending.Limits = declaration.agent.get("per_attempt", {})
        self._limits, self._raised = spending.of_sitting(declaration, raised), raised
        self._attempts, self.log, self._command, self._tell = attempts, log, command, tell
        self._lock, self._told = RLock(), False
        self._answers: deque[tuple[Call, Call]] = deque()
        self._repeated: set[str] = set()
        self.abandon_calls()

    def begin_attempt(self, task: str, seed: int) -> Earlier:
        with self._lock:
            if (earlier := self.log.earlier.pop((task, seed), None)) is None:
                self.log.write(seed, ATTEMPT, {"task": task})
            earlier = earlier or Earlier()
            self._answers = earlier.answers
            return earlier

    def cuts_short(self, attempt: Usage) -> str | None:
        """Why an attempt that has used this much may call no more."""
        key = spending.reached(attempt, self._per_attempt)
        return key and f"per_attempt.{key}"

    def admit(self) -> None:
        """Raises `LimitError` if the sitting may spend no more."""
        if not self._told:
            self._told = True
            self._tell(self._most())
        usage, limits = self.log.usage, self._keepable()
        if not self._answers and (key := spending.reached(usage, limits)):
            limit = spending.describe({key: limits[key]})
            hint = f"to go on, run `{self._command} {spending.higher(usage, limits, self._raised)}`"
            raise LimitError(f"the sitting has reached its limit of {limit}", hint)

    def record(self, seed: int, call: Call) -> Call | None:
        """For a call that starts, returns how it ended before an interruption, if it did."""
        with self._lock:
            kind, name = type_of(call), str(call.get("call"))
            if kind == STARTED:
                asked, answer = self._answers.popleft() if self._answers else ({}, {})
                if answer and _request(asked) == _request(plain(call)):
                    self._repeated.add(name)
                    return answer
                self._answers.clear()
                if not spending.has_room(
                    self.log.usage, len(self.log.open_calls), self._keepable()
                ):
                    raise NoRoomError
            if name not in self._repeated or call.get("attempts"):
                self.log.write(seed, kind, call)
            return None

    def write(self, seed: int, kind: str, **payload: Any) -> None:
        with self._lock:
            self.log.write(seed, kind, payload)

    def abandon_calls(self) -> None:
        with self._lock:
            for seed, started in list(self.log.open_calls.values()):
                self.record(seed, ABANDONED | {"call": started["call"], "model": started["model"]})

    def as_json(self) -> dict[str, float]:
        counts = asdict(self.log.usage)
        return {"model_calls": counts.pop("calls"), **counts, **self.log.notes}

    def _keepable(self) -> spending.Limits:
        """If the provider does not report what is limited, calls are."""
        usage, limited = self.log.usage, {**self._per_attempt, **self._limits}
        blind = ("cost" in limited and usage.unpriced) or ("tokens" in limited and usage.uncounted)
        if blind and "model_calls" not in limited:
            return {"model_calls": spending.DEFAULT["model_calls"], **self._limits}
        return self._limits

    def _most(self) -> str:
        most = {key: limit * self._attempts for key, limit in self._per_attempt.items()}
        most |= {key: min(limit, most.get(key, limit)) for key, limit in self._limits.items()}
        return (
            f"the sitting has up to {count(self._attempts, 'attempt')} that may call a model. It "
            f"makes no call past {spending.describe(most)}"
        )


def _request(started: Mapping[str, Any]) -> list[Any]:
    return [started.get(key) for key in ("provider", "model", "messages", "options")]
