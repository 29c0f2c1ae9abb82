"""The routes. Each only finds its run and hands the work to a `QueryWorker`."""

import pathlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from audit.live.game.refusals import Refusal
from audit.record.folder import RunFolder
from audit.server.views import heat
from audit.server.views.comparison import Compared, compared
from audit.server.views.curves import RunCurves, curves
from audit.server.views.decisions import Register, register
from audit.server.views.integrity import Depth, Integrity, integrity
from audit.server.views.query_worker import QueryWorker
from audit.server.views.replay import Replay, RouteKind, replay_attempt, replay_milestone
from audit.server.views.run import RunDetail, detail
from audit.server.views.run_index import KEY_DIGITS, Listing, RunIndex, listing

MAX_COMPARED = 200

_Key = Annotated[str, Path(max_length=KEY_DIGITS, description="A `key` from the list of runs.")]
_Name = Annotated[str, Path(max_length=200)]
_Number = Annotated[int, Path(ge=0, description="Counted from 0.")]


def views_router(
    runs: pathlib.Path, decisions: pathlib.Path | None, rom: pathlib.Path | None = None
) -> APIRouter:
    """`decisions` is the register's folder. `rom` is used for the runs of its own game."""
    index = RunIndex(runs)
    reading, playing, checking = workers = QueryWorker(), QueryWorker(), QueryWorker()

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        yield
        for worker in workers:
            worker.close()

    def find(key: _Key) -> RunFolder:
        if folder := index.find(key):
            return folder
        raise Refusal("not_found", "there is no such run", "it may have been moved or removed")

    Run = Annotated[RunFolder, Depends(find)]
    router = APIRouter(tags=["runs"], lifespan=lifespan)

    @router.get("/runs", response_model=Listing)
    async def list_runs(request: Request) -> Response:
        """Every run in the folder of runs, from its seal. Nothing is verified."""
        return await reading.answer(request, listing, runs)

    @router.get("/runs/{key}", response_model=RunDetail)
    async def read_run(request: Request, run: Run) -> Response:
        """A run's claims, labels, milestones and exams."""
        return await reading.answer(request, detail, run)

    @router.get("/runs/{key}/curves", response_model=RunCurves)
    async def read_curves(request: Request, run: Run) -> Response:
        """The metrics that a run logged, each in at most 128 points."""
        return await reading.answer(request, curves, run)

    @router.get("/runs/{key}/integrity", response_model=Integrity)
    async def verify_run(request: Request, run: Run, depth: Depth = "intact") -> Response:
        """Verifies a run up to a level. Closing the connection breaks the check off."""
        return await checking.answer(request, integrity, run, rom, depth)

    @router.get("/runs/{key}/heat", response_model=heat.Heat)
    async def map_positions(
        request: Request,
        run: Run,
        frames: Annotated[
            int, Query(ge=1, le=heat.MAX_FRAMES, description="The most frames to emulate.")
        ] = heat.DEFAULT_FRAMES,
    ) -> Response:
        """The positions that a run visited, from playing a sample of its episodes again."""
        return await checking.answer(request, heat.heat, run, rom, frames)

    @router.get("/runs/{key}/milestones/{milestone}/replay", response_model=Replay)
    async def play_milestone(
        request: Request, run: Run, milestone: _Name, route: RouteKind = "whole"
    ) -> Response:
        """The way to a milestone from power-on, or its skill alone, in at most 600 frames."""
        return await playing.answer(request, replay_milestone, run, rom, milestone, route)

    @router.get(
        "/runs/{key}/sittings/{sitting}/{skill}/{player}/{attempt}/replay", response_model=Replay
    )
    async def play_attempt(
        request: Request,
        run: Run,
        sitting: _Number,
        skill: _Name,
        player: _Name,
        attempt: _Number,
        chain: bool = False,
    ) -> Response:
        """One exam attempt at a skill, or at the chain that ends in it, in at most 600 frames."""
        which = sitting, skill, player, attempt, chain
        return await playing.answer(request, replay_attempt, run, rom, *which)

    def find_all(
        run: Annotated[
            list[str] | None,
            Query(max_length=MAX_COMPARED, description="Keys of runs. By default, all runs."),
        ] = None,
    ) -> list[RunFolder]:
        return list(map(find, run)) if run else list(index.read().values())

    @router.get("/comparison", response_model=Compared)
    async def compare_runs(
        request: Request,
        chosen: Annotated[list[RunFolder], Depends(find_all)],
        baseline: Annotated[str | None, Query(max_length=500)] = None,
    ) -> Response:
        """Compares runs by their final exams, as `audit compare` does."""
        return await playing.answer(request, compared, chosen, baseline)

    @router.get("/decisions", response_model=Register)
    async def list_decisions(request: Request) -> Response:
        """The register of decisions, with any entry that does not fit its chain."""
        return await reading.answer(request, register, decisions)

    return router
