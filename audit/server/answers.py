"""Answers as JSON, and the one shape of every error."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from audit.base.errors import AuditError, EvidenceError
from audit.base.findings import Finding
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


def written(value: object) -> str:
    """In ASCII, so that any text that a model wrote can be sent."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(written(value), status, headers, "application/json")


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
        places = ((".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()[:5])
        return Refusal("invalid", "; ".join(f"{at:.80}: {why}" for at, why in places), _SEE)
    if isinstance(error, EvidenceError | BusyError):
        return Refusal("conflict", error.message, error.hint)
    if isinstance(error, AuditError):
        return Refusal("invalid", error.message, error.hint)
    message = f"cannot use the folder of runs: {getattr(error, 'strerror', error)}"
    return Refusal("storage", message, "check its permissions and the free space")


def _error(code: str, message: str, hint: str, findings: Sequence[Finding] = ()) -> dict[str, Any]:
    result = {"code": code, "message": message, "hint": hint}
    return {"error": result | {"findings": [each.as_json() for each in findings]}}
