"""Sending text to a WebSocket relay, such that nothing the relay does can hold up the sender."""

import logging
import queue
import threading
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Literal

from audit.base.errors import InputError
from audit.base.extras import require

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

WAITING = 64
"""Messages that may wait. Beyond that, the oldest are dropped."""
RETRY_SECONDS = 2.0
CLOSING_SECONDS = 1.0

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_QUIET = logging.Logger(__name__, logging.CRITICAL)


class Relay:
    """All network work is on one background thread, which the first message starts."""

    def __init__(self, url: str) -> None:
        require("live", "streaming")
        from websockets.exceptions import InvalidURI
        from websockets.uri import parse_uri

        try:
            self._local = parse_uri(url).host in _LOOPBACK
        except (InvalidURI, ValueError):
            hint = "write it like ws://127.0.0.1:8765 or wss://HOST/PATH"
            raise InputError(f"{url!r} is not a WebSocket address", hint) from None
        self.url = url
        self.offered = self.sent = 0
        self._waiting: queue.Queue[str | None] = queue.Queue(WAITING)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="relay", daemon=True)
        self._connection: ClientConnection | None = None
        self._held = ExitStack()

    def offer(self, message: str) -> None:
        """Never waits and never fails."""
        if not self.offered:
            self._thread.start()
        self.offered += 1
        self._put(message)

    def close(self) -> None:
        """Gives the waiting messages one second, and then goes on without them."""
        if self._thread.is_alive() and not self._closed.is_set():
            self._put(None)
            self._closed.set()
            self._thread.join(CLOSING_SECONDS)

    def _put(self, message: str | None) -> None:
        if self._waiting.full():
            with suppress(queue.Empty):
                self._waiting.get_nowait()
        self._waiting.put_nowait(message)

    def _work(self) -> None:
        while (message := self._waiting.get()) is not None:
            # An old connection that fails may only mean that the relay was restarted.
            if (self._connection and self._send(message)) or self._send(message):
                self.sent += 1
            elif self._closed.wait(RETRY_SECONDS):
                break
        self._hang_up()

    def _send(self, message: str) -> bool:
        from websockets.sync.client import connect

        try:
            if self._connection is None:
                proxy: Literal[True] | None = None if self._local else True
                opening = connect(self.url, proxy=proxy, close_timeout=0.5, logger=_QUIET)
                self._connection = self._held.enter_context(opening)
            with suppress(TimeoutError):  # unread replies would stall the connection in the end
                while True:
                    self._connection.recv(0)
            self._connection.send(message)
        except Exception:  # whatever went wrong out there, training goes on
            self._hang_up()
            return False
        return True

    def _hang_up(self) -> None:
        self._connection = None
        with suppress(Exception):
            self._held.close()
