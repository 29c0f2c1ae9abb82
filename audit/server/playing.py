"""The routes that play a game. They take its own token, or the server's."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from audit.live.game.live_game import SPEEDS, LiveGame
from audit.server import requests as bodies
from audit.server import responses as shapes
from audit.server.answers import answer
from audit.server.common import GameId, key_of, keyed, media
from audit.server.manager import MAX_OPEN, GameManager

MAX_WAIT = 30

_FRAMES_A_SECOND = 59.73
_LONGEST_DELAY = 10.0  # seconds; a long sequence at 1x must not outlast its caller's patience
_TICK = 0.02


def playing_router(host: GameManager) -> APIRouter:
    router = APIRouter(prefix="/games/{id}", tags=["playing"])

    # Apart from the threads that read, so that watchers cannot leave none for a press.
    threads = ThreadPoolExecutor(4 * MAX_OPEN)

    async def change(
        request: Request,
        id: str,
        body: bodies.Change,
        method: Callable[..., dict[str, Any]],
        *arguments: Any,
    ) -> Response:
        """Calls a method of `LiveGame`, and holds the agent's answer back as the speed asks."""
        by, key, delay = request.state.by, key_of(request), 0.0

        def call(game: LiveGame) -> dict[str, Any]:
            nonlocal delay
            trace = game.recording.trace
            before, speed = trace.now.frame, SPEEDS[trace.speed]
            told = method(game, *arguments, by=by, key=key, branch=body.branch)
            if speed and by == "agent" and method is LiveGame.play:
                delay = (trace.now.frame - before) / _FRAMES_A_SECOND / speed
            return told

        told = await asyncio.wrap_future(threads.submit(lambda: host.seat(id).ask(call, by, key)))
        if delay > 0:
            await asyncio.sleep(min(delay, _LONGEST_DELAY))
        return answer(told)

    @router.post("/press", **keyed(shapes.Played))
    async def press(request: Request, id: GameId, body: bodies.Press) -> Response:
        """Presses one button. Frames pass only in presses and waits."""
        step = {"button": body.button, "hold": body.hold, "release": body.release}
        return await change(request, id, body, LiveGame.play, [step])

    @router.post("/sequence", **keyed(shapes.Played))
    async def sequence(request: Request, id: GameId, body: bodies.Steps) -> Response:
        """Plays all of these presses and waits, with nothing between them, or none."""
        return await change(request, id, body, LiveGame.play, list(map(dict, body.steps)))

    @router.get("/state", response_model=shapes.State)
    def state(id: GameId) -> Response:
        """The game now, as far as `sees` allows."""
        seat = host.seat(id)
        game, recording = seat.game, seat.recording()
        return answer(game.state() if game else recording.state(recording.trace.seq))

    @router.get("/screenshot.png", **media("image/png"))
    def screenshot(request: Request, id: GameId) -> Response:
        """The screen now, 160 by 144. An agent needs the sight `pixels`."""
        seat = host.seat(id)
        game, recording = seat.game, seat.recording()
        recording.check_sight(request.state.by)
        png = game.screenshot(request.state.by) if game else recording.screen(recording.trace.seq)
        return Response(png, media_type="image/png")

    @router.get("/control", response_model=shapes.Control)
    async def control(
        id: GameId,
        wait: Annotated[
            float, Query(ge=0, le=MAX_WAIT, description="Seconds to wait in a pause.")
        ] = 0,
    ) -> Response:
        """Whether to go on, and what was declared."""
        deadline = time.monotonic() + wait
        while True:
            told = await run_in_threadpool(lambda: host.seat(id).control())
            if told["status"] != "paused" or time.monotonic() >= deadline:
                return answer(told)
            await asyncio.sleep(_TICK)

    @router.post("/turns", **keyed(shapes.Recorded))
    async def begin_turn(request: Request, id: GameId, body: bodies.BeginTurn) -> Response:
        """Begins a turn, which groups the events until it ends. Turns do not nest."""
        return await change(request, id, body, LiveGame.begin_turn, body.goal)

    @router.post("/turns/end", **keyed(shapes.Recorded))
    async def end_turn(request: Request, id: GameId, body: bodies.EndTurn) -> Response:
        """Ends the open turn. Send the agent's memory with it, so that a rewind can restore it."""
        told = body.status, body.error, body.given_memory
        return await change(request, id, body, LiveGame.end_turn, *told)

    @router.post("/events", **keyed(shapes.Recorded))
    async def emit(request: Request, id: GameId, body: bodies.Emit) -> Response:
        """Adds an event of the agent's own to the trace. Keys and pictures are taken out."""
        return await change(request, id, body, LiveGame.emit, body.type, body.payload)

    @router.get("/memory", response_model=shapes.Memory)
    def recall(id: GameId) -> Response:
        """The agent's memory here. Fetch it at the start, and after a refusal as `rewound`."""
        recording = host.seat(id).recording()
        return answer(recording.recall(recording.trace.seq))

    @router.post("/memory", **keyed(shapes.Recorded))
    async def remember(request: Request, id: GameId, body: bodies.Remember) -> Response:
        """Records the agent's memory, for saves, checkpoints and rewinds."""
        return await change(request, id, body, LiveGame.remember, body.memory)

    @router.post("/agent", **keyed(shapes.Recorded))
    async def introduce(request: Request, id: GameId, body: bodies.Card) -> Response:
        """Says what the agent is. Each checkpoint holds the newest card."""
        card = {name: value for name, value in body if name in body.model_fields_set - {"branch"}}
        return await change(request, id, body, LiveGame.introduce, card)

    @router.get("/saves", response_model=shapes.Saves)
    def list_saves(id: GameId) -> Response:
        """The names that can be loaded. None can be in a game that is not open."""
        game = host.seat(id).game
        return answer({"saves": game.saves() if game else []})

    @router.post("/save", **keyed(shapes.Recorded))
    async def save(request: Request, id: GameId, body: bodies.Save) -> Response:
        """Names this place, with the agent's memory, and writes a checkpoint."""
        told = body.name, body.shared, body.given_memory
        return await change(request, id, body, LiveGame.save, *told)

    @router.post("/load", **keyed(shapes.Restored))
    async def load(request: Request, id: GameId, body: bodies.Load) -> Response:
        """Goes to the run's own save, or else to a shared one. An agent needs `restores`."""
        return await change(request, id, body, LiveGame.load, body.name)

    @router.post("/stop", response_model=shapes.Stopped)
    def stop(request: Request, id: GameId, body: bodies.Stop) -> Response:
        """Ends play. The status stays `over` while a launched agent finishes its turn."""
        seat = host.seat(id)
        host.stop(seat, body.then, request.state.by)
        return answer({"status": seat.summary()["status"]})

    return router
