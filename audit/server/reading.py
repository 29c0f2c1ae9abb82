"""The routes that read a game's trace, open or closed. They take the server's token alone."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Response
from fastapi.responses import StreamingResponse

from audit.live.game.scrubbing import Scrubber
from audit.server import responses
from audit.server.manager import GameManager
from audit.server.routing import GameId, answer, media
from audit.server.stream import abridged, follow

_Number = Annotated[int, Query(ge=0, description="Only those numbered above this.")]
_Limit = Annotated[int, Query(ge=1, le=1000, description="A page of large events ends sooner.")]
_Types = Annotated[str, Query(max_length=1000, description="Types of event, between commas.")]
_Brief = Annotated[bool, Query(description="Cuts the long values of an agent's own events.")]


def reading_router(manager: GameManager) -> APIRouter:
    router = APIRouter(prefix="/games/{id}", tags=["reading"])

    @router.get("/events", response_model=responses.Events)
    def list_events(
        id: GameId,
        after: _Number = 0,
        limit: _Limit = 200,
        types: _Types = "",
        brief: _Brief = False,
    ) -> Response:
        """The trace, in order."""
        page = manager.handle(id).reader().events(after, limit, _split(types))
        return answer(page | {"events": list(map(abridged, page["events"]))} if brief else page)

    @router.get("/search", response_model=responses.Matches)
    def search_events(
        id: GameId, text: Annotated[str, Query(min_length=1, max_length=1000)], after: _Number = 0
    ) -> Response:
        """The agent's own events that hold this text, in any letter case, as in a prompt."""
        return answer(manager.handle(id).reader().search(text, after))

    @router.get("/turns", response_model=responses.Turns)
    def list_turns(
        id: GameId,
        after: _Number = 0,
        before: Annotated[int | None, Query(ge=0, description="The last ones below this.")] = None,
        limit: _Limit = 50,
        has: _Types = "",
    ) -> Response:
        """Turns with their events, in order. `has` keeps those with an event of such a type."""
        return answer(manager.handle(id).reader().turns(after, before, limit, _split(has)))

    @router.get("/turns/{number}", response_model=responses.Turn)
    def read_turn(id: GameId, number: Annotated[int, Path(ge=1)]) -> Response:
        """One turn, with its first 200 events."""
        return answer(manager.handle(id).reader().turn(number))

    @router.get("/screens/{seq}.png", **media("image/png"))
    def read_screen(id: GameId, seq: Annotated[int, Path(ge=0)]) -> Response:
        """The screen just after an event, played again from the buttons."""
        headers = {"Cache-Control": "private, max-age=86400, immutable"}
        return Response(manager.handle(id).reader().screen(seq), 200, headers, "image/png")

    @router.get("/branches", response_model=responses.Branches)
    def list_branches(id: GameId) -> Response:
        """The tree of branches. Each load, rewind and branch began one."""
        return answer({"branches": manager.handle(id).reader().branches()})

    @router.get("/checkpoints", response_model=responses.Landmarks)
    def list_checkpoints(id: GameId) -> Response:
        """The saves, discoveries and checkpoints, each of which can be rewound to."""
        return answer({"checkpoints": manager.handle(id).reader().landmarks()})

    @router.get("/log", **media("text/plain"))
    def read_log(id: GameId) -> Response:
        """The end of what the agent and its exams printed, without keys."""
        scrubber = Scrubber([manager.state.token, manager.state.token_of(id)])
        return Response(scrubber.text(manager.handle(id).log()), media_type="text/plain")

    @router.get("/stream", **media("text/event-stream"))
    def stream(
        id: GameId,
        after: Annotated[int | None, Query(ge=0, description="By default, only new ones.")] = None,
        brief: _Brief = False,
        last: Annotated[int | None, Header(alias="Last-Event-ID", ge=0)] = None,
    ) -> Response:
        """Server-sent events: `game` with the summary whenever it changes, and `trace` with each
        event, whose `seq` is its id."""
        handle = manager.handle(id)
        start = next(n for n in (last, after, handle.reader().trace.seq) if n is not None)
        events = follow(handle, start, brief, manager.closing)
        return StreamingResponse(events, media_type="text/event-stream")

    return router


def _split(types: str) -> set[str]:
    return set(filter(None, map(str.strip, types.split(","))))
