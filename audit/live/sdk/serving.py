"""`serve()`: one game over HTTP, for an agent that the server launched or a person started."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from audit.base.errors import AuditError, InputError
from audit.base.text import read_text
from audit.live.llm.config import is_http_address
from audit.live.sdk.client import BaseAgent
from audit.live.sdk.configuration import needed
from audit.live.sdk.faults import describe
from audit.live.sdk.playing import RecordedClient
from audit.live.sdk.remote import Connection, RemoteGame
from audit.runner.stopping import listening

ADDRESS_FILE = Path("runs/.serve/url")


def serve(agent: BaseAgent, url: str | None, budget: Mapping[str, Any] | None) -> None:
    with exiting_on_error():
        launched = os.environ.get("AUDIT_GAME")
        with closing(_connect(None if launched else url)) as connection:
            if launched:  # the server sees the process end, and ends the game
                _play(agent, RemoteGame(connection, launched))
                return
            game, then = _new_game(agent, connection, budget), "suspend"
            try:
                with game.heartbeat():
                    then = "close" if _play(agent, game) else "suspend"
            finally:
                game.try_post("stop", then=then)


@contextmanager
def exiting_on_error() -> Iterator[None]:
    """Ends the process as the `audit` command would, and prints no key."""
    try:
        yield
    except AuditError as error:
        notes = [each for each in getattr(error, "__notes__", ()) if not each.startswith("hint:")]
        lines = [*notes, f"error: {describe(error)}"]
        if error.hint:
            lines.append(f"hint: {error.hint}")
        print("\n".join(lines), file=sys.stderr)
        raise SystemExit(error.exit_code) from None


def _play(agent: BaseAgent, game: RemoteGame) -> bool:
    """False if a signal stopped it."""
    with listening() as stop:
        try:
            RecordedClient(agent, game, lambda: stop.reason is not None).run()
        except AuditError as error:
            payload = {"message": describe(error), "hint": error.hint}
            game.try_post("events", type="error", payload=payload)
            raise
    if stop.reason and "AUDIT_GAME" in os.environ:
        raise SystemExit(f"stopped by {stop.reason}")  # which is not the end of its game
    return stop.reason is None


def _new_game(
    agent: BaseAgent, connection: Connection, budget: Mapping[str, Any] | None
) -> RemoteGame:
    asked = {
        "name": agent.name or type(agent).__name__,
        "model": agent.model,
        "sees": needed(agent, "sees"),
        "assistance": needed(agent, "assistance"),
        "budget": dict(budget or {}),
    }
    made = connection.post("/games", **{key: value for key, value in asked.items() if value})
    connection.use_token(made["token"])  # under the server's own, its presses would be a person's
    print(f"playing game {made['id']}, recorded in {made['path']}", file=sys.stderr)
    return RemoteGame(connection, made["id"])


def _connect(url: str | None) -> Connection:
    hint = (
        "start `audit serve` in this folder, or set AUDIT_URL to the whole address that it prints"
    )
    url = url or os.environ.get("AUDIT_URL")
    if not url and not ADDRESS_FILE.is_file():
        raise InputError("no server is known", hint)
    url = (url or read_text(ADDRESS_FILE, 4096)).strip()
    if not is_http_address(url) or re.search(r"[^!-~]", url):
        raise InputError("the server's address is not like http://127.0.0.1:PORT/?token=T", hint)
    token = (
        parse_qs(urlsplit(url).query).get("token", [os.environ.get("AUDIT_TOKEN", "")])[0].strip()
    )
    if not re.fullmatch("[!-~]+", token):
        raise InputError("neither the server's address nor AUDIT_TOKEN has a token", hint)
    return Connection(url, token)
