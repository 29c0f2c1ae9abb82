"""What every request must pass before it is read: Host, Origin, token and size.

The token also says who is acting. The server's own is a person's, and a game's is its agent's.
"""

import hmac
import re

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from audit.live.game.refusals import Refusal
from audit.server.routing import refusal_response
from audit.server.state import ServerState

API = "/api/v1"
MAX_BODY = 5 * 1024 * 1024

_LOOPBACK = re.compile(r"(?i)(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]{1,5})?")
_GAME = re.compile(rf"{API}/games/([0-9a-f]+)/")
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class AuthMiddleware:
    def __init__(self, app: ASGIApp, state: ServerState) -> None:
        self._app, self._state = app, state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        try:
            _check_site(headers)
            if scope["path"].startswith("/api"):
                scope.setdefault("state", {})["by"] = self._who(scope, headers)
            if scope["method"] == "POST":
                receive = await _whole_body(scope, headers, receive)
        except Refusal as refusal:
            return await refusal_response(refusal)(scope, receive, send_guarded)
        return await self._app(scope, receive, send_guarded)

    def _who(self, scope: Scope, headers: Headers) -> str:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = QueryParams(scope["query_string"]).get("token", "")
        given, game = token.strip().encode(), _GAME.match(scope["path"])
        if hmac.compare_digest(given, self._state.token.encode()):
            return "human"
        if game and hmac.compare_digest(given, self._state.token_of(game[1]).encode()):
            return "agent"
        hint = (
            "send the token of the address that `audit serve` printed, as `Authorization: Bearer`"
        )
        raise Refusal("unauthorized", "this token is not valid here" if token else "no token", hint)


async def people_only(request: Request) -> None:
    """Traces and summaries hold more than `sees` allows, and pausing is not the agent's to do."""
    if request.state.by != "human":
        raise Refusal("forbidden", "a game's token cannot do this", "use the server's token")


def _check_site(headers: Headers) -> None:
    """Another site's page may not call us, even by a name of its own that leads to loopback."""
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        raise Refusal("forbidden", "the Host is not a loopback name", "use 127.0.0.1 or localhost")
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
        raise Refusal("forbidden", "the Origin is another site's", "use the server's own page")


async def _whole_body(scope: Scope, headers: Headers, receive: Receive) -> Receive:
    """Reads the body, and has it taken as JSON whatever it is called, as `curl -d` needs."""
    body, more = bytearray(), True
    declared = int(headers.get("content-length", 0))
    while more and max(declared, len(body)) <= MAX_BODY:
        message = await receive()
        if message["type"] != "http.request":
            raise Refusal("invalid", "the request was cut short", "send it again")
        body += message.get("body", b"")
        more = message.get("more_body", False)
    if max(declared, len(body)) > MAX_BODY:
        raise Refusal("too_large", f"a request holds at most {MAX_BODY:,} bytes", "send less")
    MutableHeaders(scope=scope)["content-type"] = "application/json"
    waiting: list[Message] = [{"type": "http.request", "body": bytes(body) or b"{}"}]

    async def again() -> Message:
        return waiting.pop() if waiting else await receive()

    return again
