"""The routes that play a game. They take its own token, or the server's."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from audit.live.game.live_game import SPEEDS, LiveGame
from audit.live.game.refusals import Refusal
from audit.server import requests, responses
from audit.server.manager import MAX_OPEN, GameManager
from audit.server.routing import GameId, answer, key_of, keyed, media

MAX_WAIT = 30

_FRAMES_A_SECOND = 59.73
_LONGEST_DELAY = 10.0  # seconds; a long sequence at 1x must not outlast its caller's patience
_TICK = 0.02


def playing_router(manager: GameManager) -> APIRouter:
    router = APIRouter(prefix="/games/{id}", tags=["playing"])

    # Apart from the threads that read, so that watchers cannot leave none for a press.
    threads = ThreadPoolExecutor(4 * MAX_OPEN)

    async def change(
        request: Request,
        id: str,
        body: requests.Change,
        method: Callable[..., dict[str, Any]],
        *arguments: Any,
    ) -> Response:
        """Calls a method of `LiveGame`, and holds the agent's answer back as the speed asks."""
        by, key, delay = request.state.by, key_of(request), 0.0

        def call(game: LiveGame) -> dict[str, Any]:
            nonlocal delay
            trace = game.recording.trace
            before, speed = trace.now.frame, SPEEDS[trace.speed]
            result = method(game, *arguments, by=by, key=key, branch=body.branch)
            if speed and by == "agent" and method is LiveGame.play:
                delay = (trace.now.frame - before) / _FRAMES_A_SECOND / speed
            return result

        result = await asyncio.wrap_future(
            threads.submit(lambda: manager.handle(id).ask(call, by, key))
        )
        if delay > 0:
            await asyncio.sleep(min(delay, _LONGEST_DELAY))
        return answer(result)

    @router.post("/press", **keyed(responses.Played))
    async def press(request: Request, id: GameId, body: requests.Press) -> Response:
        """Presses one button. Frames pass only in presses and waits."""
        step = {"button": body.button, "hold": body.hold, "release": body.release}
        return await change(request, id, body, LiveGame.play, [step])

    @router.post("/sequence", **keyed(responses.Played))
    async def sequence(request: Request, id: GameId, body: requests.Steps) -> Response:
        """Plays all of these presses and waits, with nothing between them, or none."""
        return await change(request, id, body, LiveGame.play, list(map(dict, body.steps)))

    @router.get("/state", response_model=responses.State)
    def state(request: Request, id: GameId) -> Response:
        """The game now, as far as `sees` allows."""
        handle = manager.handle(id)
        game, reader = handle.game, handle.reader()
        return answer(game.state(request.state.by) if game else reader.state(reader.trace.seq))

    @router.get("/screenshot.png", **media("image/png"))
    def screenshot(request: Request, id: GameId) -> Response:
        """The screen now, 160 by 144. An agent needs the sight `pixels`."""
        handle = manager.handle(id)
        game, reader = handle.game, handle.reader()
        reader.check_sight(request.state.by)
        png = game.screenshot(request.state.by) if game else reader.screen(reader.trace.seq)
        return Response(png, media_type="image/png")

    @router.get("/control", response_model=responses.Control)
    async def control(
        id: GameId,
        wait: Annotated[
            float, Query(ge=0, le=MAX_WAIT, description="Seconds to wait in a pause.")
        ] = 0,
    ) -> Response:
        """Whether to go on, and what was declared."""
        deadline = time.monotonic() + wait
        while True:
            result = await run_in_threadpool(lambda: manager.handle(id).control())
            if result["status"] != "paused" or time.monotonic() >= deadline:
                return answer(result)
            await asyncio.sleep(_TICK)

    @router.post("/turns", **keyed(responses.Recorded))
    async def begin_turn(request: Request, id: GameId, body: requests.BeginTurn) -> Response:
        """Begins a turn, which groups the events until it ends. Turns do not nest."""
        return await change(request, id, body, LiveGame.begin_turn, body.goal)

    @router.post("/turns/end", **keyed(responses.Recorded))
    async def end_turn(request: Request, id: GameId, body: requests.EndTurn) -> Response:
        """Ends the open turn. Send the agent's memory with it, so that a rewind can restore it."""
        arguments = body.status, body.error, body.given_memory
        return await change(request, id, body, LiveGame.end_turn, *arguments)

    @router.post("/events", **keyed(responses.Recorded))
    async def emit(request: Request, id: GameId, body: requests.Emit) -> Response:
        """Adds an event of the agent's own to the trace. Keys and pictures are taken out."""
        return await change(request, id, body, LiveGame.emit, body.type, body.payload)

    @router.get("/memory", response_model=responses.Memory)
    def recall(request: Request, id: GameId) -> Response:
        """The agent's memory here. Fetch it at the start, and after a refusal as `rewound`."""
        handle = manager.handle(id)
        game, reader = handle.game, handle.reader()
        return answer(game.memory(request.state.by) if game else reader.recall(reader.trace.seq))

    @router.post("/heartbeat", status_code=200, response_model=responses.Control)
    def heartbeat(request: Request, id: GameId) -> Response:
        """Says that the agent lives. After one, it is shown as gone if 6 s pass without another."""
        handle = manager.handle(id)
        if handle.game and handle.session and request.state.by == "agent":
            handle.session.heartbeat()
        return answer(handle.control())

    @router.post("/memory", **keyed(responses.Recorded))
    async def remember(request: Request, id: GameId, body: requests.Remember) -> Response:
        """Records the agent's memory, for saves, checkpoints and rewinds."""
        return await change(request, id, body, LiveGame.remember, body.memory)

    @router.post("/agent", **keyed(responses.Recorded))
    async def introduce(request: Request, id: GameId, body: requests.Card) -> Response:
        """Says what the agent is. Each checkpoint holds the newest card."""
        card = {name: value for name, value in body if name in body.model_fields_set - {"branch"}}
        return await change(request, id, body, LiveGame.introduce, card)

    @router.get("/saves", response_model=responses.Saves)
    def list_saves(id: GameId) -> Response:
        """The names that can be loaded. None can be in a game that is not open."""
        game = manager.handle(id).game
        return answer({"saves": game.saves() if game else []})

    @router.post("/save", **keyed(responses.Recorded))
    async def save(request: Request, id: GameId, body: requests.Save) -> Response:
        """Names this place, with the agent's memory, and writes a checkpoint."""
        arguments = body.name, body.shared, body.given_memory
        return await change(request, id, body, LiveGame.save, *arguments)

    @router.post("/load", **keyed(responses.Restored))
    async def load(request: Request, id: GameId, body: requests.Load) -> Response:
        """Goes to the run's own save, or else to a shared one. An agent needs `restores`."""
        return await change(request, id, body, LiveGame.load, body.name)

    @router.post("/stop", response_model=responses.Stopped)
    def stop(request: Request, id: GameId, body: requests.Stop) -> Response:
        """Ends play. The status stays `over` while a launched agent finishes its turn."""
        if body.spend.limits and request.state.by != "human":
            raise Refusal("forbidden", "an agent cannot raise its limits", "use the server's token")
        handle = manager.stop(manager.handle(id), body.then, request.state.by, body.spend.limits)
        summary = handle.summary()
        return answer({key: summary[key] for key in ("id", "status")})

    return router
