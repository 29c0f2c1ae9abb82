"""Every call and press of a live agent's sitting, which outlasts an interruption of it."""

import json
import os
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from audit.envs.gameboy.steps import Step, decode
from audit.live.game.calls import ENDED, STARTED
from audit.live.llm.keys import scrub
from audit.record.usage import Usage

Call = dict[str, Any]

NOTES = ("cut_short", "crashed", "refused", "taken_over")
ATTEMPT, PRESSED, MEMORY = "attempt", "pressed", "memory"

_NO_ANSWER = ("error", "abandoned")


@dataclass
class Earlier:
    """What an attempt had come to before an interruption."""

    moves: deque[Step] = field(default_factory=deque)
    answers: deque[tuple[Call, Call]] = field(default_factory=deque)
    """How each call that was answered started and ended."""
    memory: Any = None
    is_whole: bool = False


class SittingLog:
    """One thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.usage = path, Usage()
        self.notes = Counter(dict.fromkeys(NOTES, 0))
        self.open_calls: dict[str, tuple[int, Call]] = {}
        self.earlier: dict[tuple[str, int], Earlier] = {}
        """By task and seed."""
        if path.exists():
            self._read()

    def write(self, seed: int, kind: str, payload: Mapping[str, Any]) -> None:
        with self.path.open("a") as file:
            print(json.dumps({"seed": seed, "type": kind, "payload": plain(payload)}), file=file)
        self._count(seed, kind, dict(payload))

    def _count(self, seed: int, kind: str, payload: Call) -> None:
        if kind == STARTED:
            self.open_calls[payload["call"]] = seed, payload
        elif kind == ENDED:
            self.open_calls.pop(str(payload.get("call")), None)
            self.usage = self.usage.plus(payload)
        elif kind in NOTES:
            self.notes[kind] += 1

    def _read(self) -> None:
        whole = b"".join(self.path.read_bytes().rpartition(b"\n")[:2])
        os.truncate(self.path, len(whole))  # a kill can tear the last line
        attempt = Earlier()
        for text in whole.splitlines():
            with suppress(ValueError, LookupError, TypeError):
                line = json.loads(text)
                seed, kind, payload = line["seed"], line["type"], line["payload"]
                if kind == ATTEMPT:
                    attempt.is_whole = True
                    attempt = self.earlier[payload["task"], seed] = Earlier()
                elif kind == PRESSED:
                    attempt.moves += decode(payload["steps"])
                elif kind == MEMORY:
                    attempt.memory = payload["memory"]
                elif kind == ENDED and "raw" in payload and payload["status"] not in _NO_ANSWER:
                    started = self.open_calls.get(payload["call"], (seed, {}))[1]
                    attempt.answers.append((started, payload))
                self._count(seed, kind, payload)


def plain(payload: Mapping[str, Any]) -> Any:
    return json.loads(scrub(json.dumps(payload, default=repr)))
