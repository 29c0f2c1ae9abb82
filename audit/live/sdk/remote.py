"""A game behind the HTTP API. Each request that changes it has a key, so any can be sent again."""

import json
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from threading import Event, Lock, Thread
from typing import Any
from urllib.parse import urlsplit

from audit.base.errors import AuditError, InputError, RunError
from audit.live.game.refusals import Refusal
from audit.live.llm.keys import remember

Answer = dict[str, Any]

PATIENCE = 120.0
"""Seconds for which a server that has answered before is waited for."""

_REPLY_SECONDS = 900.0  # the longest sequence, at the game's own speed, takes ten minutes
_HEARTBEAT_SECONDS = 1.0
_TRANSIENT = (502, 503, 504)


class Connection:
    def __init__(self, url: str, token: str) -> None:
        address = urlsplit(url)
        kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
        self._http = kind(address.hostname or "", address.port, timeout=_REPLY_SECONDS)
        self._host, self._lock, self._patience = address.netloc, Lock(), 0.0
        self._url = url
        self.use_token(token)

    def use_token(self, token: str) -> None:
        remember(token)
        self._headers = {"Authorization": f"Bearer {token}"}

    def stop_waiting(self) -> None:
        """The next request is sent twice at most, in case its connection had gone stale."""
        self._patience = min(self._patience, 0.01)

    def another(self) -> "Connection":
        """To the same server, with the same token."""
        return Connection(self._url, self._headers["Authorization"].removeprefix("Bearer "))

    def close(self) -> None:
        self._http.close()

    def get(self, path: str) -> Answer:
        return self._json(self.send("GET", path))

    def post(self, path: str, **body: Any) -> Answer:
        headers = {"Content-Type": "application/json", "Idempotency-Key": secrets.token_hex(16)}
        return self._json(self.send("POST", path, json.dumps(body).encode(), headers))

    def send(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> bytes:
        lost, pause = None, 0.02
        while True:
            try:
                return self._once(method, f"/api/v1{path}", body, {**self._headers, **headers})
            except (OSError, HTTPException) as error:
                lost = lost or time.monotonic()
                if time.monotonic() - lost >= self._patience:
                    kind = RunError if self._patience else InputError
                    message = f"no `audit serve` answers at {self._host}: {error}"
                    raise kind(message, "start it, and give the address that it prints") from None
            pause = min(2 * pause, 1.0)
            time.sleep(pause)

    def _once(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        with self._lock:
            try:
                self._http.request(method, path, body, headers)
                reply = self._http.getresponse()
                data = reply.read()
            except BaseException:
                self._http.close()  # the next request connects anew
                raise
        if reply.status in _TRANSIENT:
            raise HTTPException(f"it answered {reply.status}")
        self._patience = PATIENCE
        if reply.status < 300:
            return data
        error = self._json(data).get("error")
        if not isinstance(error, dict) or "code" not in error:
            raise self._unexpected_answer()
        raise Refusal(error["code"], error.get("message", ""), error.get("hint", ""))

    def _json(self, data: bytes) -> Answer:
        try:
            return dict(json.loads(data))
        except (TypeError, ValueError):
            raise self._unexpected_answer() from None

    def _unexpected_answer(self) -> InputError:
        message = f"{self._host} did not answer as `audit serve` does"
        return InputError(message, "give the address that it printed, and see its output")


class RemoteGame:
    """Has the methods of `LiveGame` that an agent calls."""

    def __init__(self, connection: Connection, game: str) -> None:
        self._connection, self._path = connection, f"/games/{game}"

    def state(self) -> Answer:
        return self._connection.get(f"{self._path}/state")

    def screenshot(self) -> bytes:
        return self._connection.send("GET", f"{self._path}/screenshot.png")

    def control(self) -> Answer:
        return self._connection.get(f"{self._path}/control")

    def memory(self) -> Answer:
        return self._connection.get(f"{self._path}/memory")

    def play(self, steps: Sequence[Mapping[str, Any]], *, branch: int | None) -> Answer:
        return self._post("sequence", steps=steps, branch=branch)

    def save(self, name: str, shared: bool, memory: Any, *, branch: int | None) -> Answer:
        return self._post("save", name=name, shared=shared, memory=memory, branch=branch)

    def load(self, name: str, *, branch: int | None) -> Answer:
        return self._post("load", name=name, branch=branch)

    def emit(self, type: str, payload: Mapping[str, Any], *, branch: int | None) -> Answer:
        return self._post("events", type=type, payload=payload, branch=branch)

    def begin_turn(self, goal: str | None, *, branch: int | None) -> Answer:
        return self._post("turns", goal=goal, branch=branch)

    def end_turn(
        self, status: str, error: str | None, memory: Any, *, branch: int | None
    ) -> Answer:
        return self._post("turns/end", status=status, error=error, memory=memory, branch=branch)

    def remember(self, memory: Any, *, branch: int | None) -> Answer:
        return self._post("memory", memory=memory, branch=branch)

    def introduce(self, card: Mapping[str, Any]) -> Answer:
        return self._post("agent", **card)

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Shows that this process lives, to a server that did not launch it."""
        done, connection = Event(), self._connection.another()

        def beat() -> None:
            connection.stop_waiting()
            with suppress(AuditError):
                connection.post(f"{self._path}/heartbeat")

        def keep_beating() -> None:
            with closing(connection):
                while not done.wait(_HEARTBEAT_SECONDS):
                    beat()

        beat()
        Thread(target=keep_beating, name="playaudit-heartbeat", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def try_post(self, path: str, **body: Any) -> None:
        """Does not wait for a lost server, or mind a game that has ended."""
        self._connection.stop_waiting()
        with suppress(AuditError):
            self._post(path, **body)

    def _post(self, path: str, **body: Any) -> Answer:
        return self._connection.post(f"{self._path}/{path}", **body)
