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

from audit.base.document import value_at
from audit.base.errors import AuditError
from audit.live.game.trace import OWN_TYPES, Event
from audit.server.handle import GameHandle
from audit.server.routing import to_json

BRIEF_CHARACTERS = 400

_BATCH = 500
_OPEN_TICK, _CLOSED_TICK, _HEARTBEAT = 0.03, 0.25, 5.0


async def follow(
    handle: GameHandle, after: int, brief: bool, closing: threading.Event
) -> AsyncIterator[str]:
    follower = _Follower(handle, after, brief)
    while not closing.is_set():
        try:
            text = await run_in_threadpool(follower.news)
        except AuditError:  # the run is gone or damaged, as the watcher's next request will hear
            return
        if text:
            yield text
        if not follower.behind:
            await asyncio.sleep(_OPEN_TICK if handle.game else _CLOSED_TICK)


def abridged(event: Event) -> Event:
    if event["type"] in OWN_TYPES - {"agent"}:
        return event
    payload = event["payload"]
    if isinstance(last := value_at(payload, "messages"), list) and last:
        payload = {"prompt": _words(value_at(last[-1], "content"))} | payload
    return event | {"payload": {key: _cut(value) for key, value in payload.items()}}


def _words(content: Any) -> str:
    if isinstance(content, list):
        return " ".join(_words(value_at(part, "text") or "(image)") for part in content)
    return content if isinstance(content, str) else to_json(content)


def _cut(value: Any) -> Any:
    text = value if isinstance(value, str) else to_json(value)
    return value if len(text) <= BRIEF_CHARACTERS else f"{text[:BRIEF_CHARACTERS]}…"


class _Follower:
    def __init__(self, handle: GameHandle, after: int, brief: bool) -> None:
        self._handle, self._after, self._brief = handle, after, brief
        self._sent: object = None
        self._sent_at = time.monotonic()
        self.behind = False

    def news(self) -> str:
        """The summary first, then batches of events, and the summary again on catching up."""
        reader, session = self._handle.reader(), self._handle.session
        parts = []
        if self._sent is not None:
            page = reader.events(self._after, _BATCH)
            for event in map(abridged, page["events"]) if self._brief else page["events"]:
                parts.append(f"event: trace\nid: {event['seq']}\ndata: {to_json(event)}\n\n")
                self._after = event["seq"]
            if page["more"]:
                self.behind = True
                return "".join(parts)
        status = self._handle.status(reader.history.status)
        progress = self._after, status, session and session.process
        self.behind = self._sent is None
        if progress != self._sent or time.monotonic() - self._sent_at > _HEARTBEAT:
            parts.append(f"event: game\ndata: {to_json(self._handle.summary())}\n\n")
            self._sent, self._sent_at = progress, time.monotonic()
        return "".join(parts)
