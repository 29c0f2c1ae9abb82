"""Pushing a game's events to whoever watches.

A stream follows the ledger at its own pace, so a slow watcher costs a press nothing, and a run
that another process writes can be watched too.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from typing import Any

from starlette.concurrency import run_in_threadpool

from audit.base.errors import AuditError
from audit.live.game.trace import OWN_TYPES, Event
from audit.server.answers import written
from audit.server.handle import GameHandle

BRIEF_CHARACTERS = 400

_BATCH = 500
_OPEN_TICK, _CLOSED_TICK, _HEARTBEAT = 0.03, 0.25, 5.0


async def follow(
    seat: GameHandle, after: int, brief: bool, closing: threading.Event
) -> AsyncIterator[str]:
    follower = _Follower(seat, after, brief)
    while not closing.is_set():
        try:
            text = await run_in_threadpool(follower.news)
        except AuditError:  # the run is gone or damaged, as the watcher's next request will hear
            return
        if text:
            yield text
        if not follower.behind:
            await asyncio.sleep(_OPEN_TICK if seat.game else _CLOSED_TICK)


def abridged(event: Event) -> Event:
    if event["type"] in OWN_TYPES - {"agent"}:
        return event
    return event | {"payload": {key: _cut(value) for key, value in event["payload"].items()}}


def _cut(value: Any) -> Any:
    text = value if isinstance(value, str) else written(value)
    return value if len(text) <= BRIEF_CHARACTERS else f"{text[:BRIEF_CHARACTERS]}…"


class _Follower:
    def __init__(self, seat: GameHandle, after: int, brief: bool) -> None:
        self._seat, self._after, self._brief = seat, after, brief
        self._told: object = None
        self._told_at = time.monotonic()
        self.behind = False

    def news(self) -> str:
        """The summary first, then batches of events, and the summary again on catching up."""
        recording, attendant = self._seat.recording(), self._seat.attendant
        parts = []
        if self._told is not None:
            page = recording.events(self._after, _BATCH)
            for event in map(abridged, page["events"]) if self._brief else page["events"]:
                parts.append(f"event: trace\nid: {event['seq']}\ndata: {written(event)}\n\n")
                self._after = event["seq"]
            if page["more"]:
                self.behind = True
                return "".join(parts)
        status = self._seat.status(recording.history.status)
        standing = self._after, status, attendant and attendant.process
        self.behind = self._told is None
        if standing != self._told or time.monotonic() - self._told_at > _HEARTBEAT:
            parts.append(f"event: game\ndata: {written(self._seat.summary())}\n\n")
            self._told, self._told_at = standing, time.monotonic()
        return "".join(parts)
