"""What the routes share: answers as JSON, one shape for every error, and common parameters."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Path, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from audit.base.errors import AuditError, EvidenceError
from audit.base.findings import Finding
from audit.live.game.reader import ID_DIGITS
from audit.live.game.refusals import Code, Refusal
from audit.record.writer import BusyError

STATUSES: dict[Code, int] = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "paused": 409,
    "rewound": 409,
    "over": 409,
    "too_large": 413,
    "invalid": 422,
    "storage": 507,
}

_SEE = "see /api/v1/openapi.json"


def to_json(value: object) -> str:
    """In ASCII, so that any text that a model wrote can be sent."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(value), status, headers, "application/json")


def refusal_response(refusal: Refusal, findings: Sequence[Finding] = ()) -> Response:
    headers = {"unauthorized": {"WWW-Authenticate": "Bearer"}, "paused": {"Retry-After": "1"}}
    body = _error(refusal.code, refusal.message, refusal.hint, findings)
    return answer(body, STATUSES[refusal.code], headers.get(refusal.code))


async def on_error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else "invalid"
        status = 422 if error.status_code == 400 else error.status_code
        return answer(_error(code, str(error.detail), _SEE), status, error.headers)
    return refusal_response(_as_refusal(error), getattr(error, "findings", ()))


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        places = (
            (".".join(map(str, problem["loc"])), problem["msg"]) for problem in error.errors()[:5]
        )
        return Refusal("invalid", "; ".join(f"{at:.80}: {why}" for at, why in places), _SEE)
    if isinstance(error, EvidenceError | BusyError):
        return Refusal("conflict", error.message, error.hint)
    if isinstance(error, AuditError):
        return Refusal("invalid", error.message, error.hint)
    message = f"cannot use the folder of runs: {getattr(error, 'strerror', error)}"
    return Refusal("storage", message, "check its permissions and the free space")


def _error(code: str, message: str, hint: str, findings: Sequence[Finding] = ()) -> dict[str, Any]:
    listed = [finding.as_json() for finding in findings]
    return {"error": {"code": code, "message": message, "hint": hint, "findings": listed}}


GameId = Annotated[str, Path(max_length=ID_DIGITS, description="An `id` from the list of games.")]

_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "A request that repeats one with this key changes nothing and gets the same "
    "answer, even after a crash.",
}


def keyed(model: type[BaseModel]) -> dict[str, Any]:
    """The arguments of a route that reads `key_of`. As a parameter, the key would slow a press."""
    return {"response_model": model, "openapi_extra": {"parameters": [_KEY]}}


def key_of(request: Request) -> str | None:
    return request.headers.get("idempotency-key") or None


def media(kind: str) -> dict[str, Any]:
    """The arguments of a route whose answer is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {}}}}}
