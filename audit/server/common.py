"""What the routes have in common."""

from typing import Annotated, Any

from fastapi import Path, Request, Response
from pydantic import BaseModel

from audit.live.game.reader import ID_DIGITS
from audit.live.game.refusals import Refusal

GameId = Annotated[str, Path(max_length=ID_DIGITS, description="An `id` from the list of games.")]

_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "A request that repeats one with this key changes nothing and gets the same "
    "answer, even after a crash.",
}


def keyed(shape: type[BaseModel]) -> dict[str, Any]:
    """The arguments of a route that reads `key_of`. As a parameter, the key would slow a press."""
    return {"response_model": shape, "openapi_extra": {"parameters": [_KEY]}}


def key_of(request: Request) -> str | None:
    return request.headers.get("idempotency-key") or None


def media(kind: str) -> dict[str, Any]:
    """The arguments of a route whose answer is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {}}}}}


async def people_only(request: Request) -> None:
    """Traces and summaries hold more than `sees` allows, and pausing is not the agent's to do."""
    if request.state.by != "human":
        raise Refusal("forbidden", "a game's token cannot do this", "use the server's token")
