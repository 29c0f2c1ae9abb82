"""The application: every route behind one check of the token, with one shape of error."""

from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from audit.base.errors import AuditError
from audit.server.auth import API, AuthMiddleware, people_only
from audit.server.manager import GameManager
from audit.server.managing import managing_router
from audit.server.page import page_router
from audit.server.playing import playing_router
from audit.server.reading import reading_router
from audit.server.responses import Refused
from audit.server.routing import STATUSES, on_error
from audit.server.views.router import views_router

_ABOUT = """Play, watch and inspect games, each of which is a recorded run.

The token says who acts. The server's is a person's: it can do everything, and its presses refute
the label *no human action*. A game's own token is its agent's, and works on that game's `playing`
routes alone. Within version 1, keys and routes may be added, and none is removed or renamed."""
_TOKENS = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "query": {"type": "apiKey", "in": "query", "name": "token"},
}


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the tokens, which `AuthMiddleware` checks before any route is reached."""
        document = super().openapi()
        document["components"]["securitySchemes"] = _TOKENS
        return document | {"security": [{name: []} for name in _TOKENS]}


def make_app(manager: GameManager, register: Path | None, rom: Path | None) -> FastAPI:
    app = _Application(
        title="playaudit",
        version="1",
        description=_ABOUT,
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # these two pages load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(AuthMiddleware, manager.state)
    for kind in (AuditError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, on_error)
    codes = {status: [c for c in STATUSES if STATUSES[c] == status] for status in STATUSES.values()}
    refusals: dict[int | str, dict[str, Any]] = {
        status: {"model": Refused, "description": f"Refused as {', '.join(names)}"}
        for status, names in codes.items()
    }
    app.include_router(playing_router(manager), prefix=API, responses=refusals)
    for router in (
        managing_router(manager),
        reading_router(manager),
        views_router(manager.runs, register, rom),
    ):
        app.include_router(
            router, prefix=API, responses=refusals, dependencies=[Depends(people_only)]
        )
    app.include_router(page_router())
    return app
