"""The routes. Each only finds its run and hands the work to a `QueryWorker`."""

import json
import pathlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from audit.base.findings import Finding
from audit.live.game.refusals import Refusal
from audit.record.folder import RunFolder
from audit.server.views import heat
from audit.server.views.comparison import Compared, compared
from audit.server.views.curves import Grouping, Overlay, RunCurves, curves, overlay
from audit.server.views.decisions import CitedEvidence, Register, cited_evidence, register
from audit.server.views.integrity import Depth, Integrity, integrity
from audit.server.views.query_worker import QueryWorker
from audit.server.views.replay import Replay, RouteKind, replay_attempt, replay_milestone
from audit.server.views.run import RunDetail, detail
from audit.server.views.run_index import KEY_DIGITS, Listing, RunIndex, listing
from audit.server.views.tracking import tracking_router
from audit.tracker.imported import is_imported

MAX_CHOSEN = 2000

_Key = Annotated[str, Path(max_length=KEY_DIGITS, description="A `key` from the list of runs.")]
_Name = Annotated[str, Path(max_length=200)]
_Number = Annotated[int, Path(ge=0, description="Counted from 0.")]


def views_router(
    runs: pathlib.Path, decisions: pathlib.Path | None, rom: pathlib.Path | None = None
) -> APIRouter:
    """`decisions` is the register's folder. `rom` is used for the runs of its own game."""
    index = RunIndex(runs)
    damage: dict[pathlib.Path, list[Finding]] = {}
    reading, playing, checking = workers = QueryWorker(), QueryWorker(), QueryWorker()

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        yield
        for worker in workers:
            worker.close()

    def find(key: _Key) -> pathlib.Path:
        if folder := index.find(key):
            return folder
        raise Refusal("not_found", "there is no such run", "it may have been moved or removed")

    def find_recorded(key: _Key) -> RunFolder:
        if is_imported(path := find(key)):
            raise Refusal(
                "not_found", "that run was imported, and has no record", "see /imported/KEY"
            )
        return RunFolder(path)

    Run = Annotated[RunFolder, Depends(find_recorded)]
    router = APIRouter(tags=["runs"], lifespan=lifespan)
    router.include_router(tracking_router(find))

    @router.get("/runs", response_model=Listing)
    async def list_runs(request: Request) -> Response:
        """Every run in the folder of runs, from its seal and its latest verification here."""
        return await reading.answer(request, listing, runs, dict(damage))

    @router.get("/runs/{key}", response_model=RunDetail)
    async def read_run(request: Request, run: Run) -> Response:
        """A run's claims, labels, milestones and exams."""
        return await reading.answer(request, detail, run, runs)

    @router.get("/runs/{key}/curves", response_model=RunCurves)
    async def read_curves(
        request: Request, run: Annotated[pathlib.Path, Depends(find)]
    ) -> Response:
        """The metrics that a run logged, each in at most 128 points."""
        return await reading.answer(request, curves, run)

    @router.get("/runs/{key}/integrity", response_model=Integrity)
    async def verify_run(request: Request, run: Run, depth: Depth = "intact") -> Response:
        """Verifies a run up to a level. Closing the connection breaks the check off."""
        response = await checking.answer(request, integrity, run, rom, depth)
        if response.body:
            damage.pop(run.path, None)
            if findings := json.loads(bytes(response.body))["findings"]:
                damage[run.path] = [Finding(**each) for each in findings]
        return response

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
            Query(max_length=MAX_CHOSEN, description="Keys of runs. By default, all runs."),
        ] = None,
    ) -> list[pathlib.Path]:
        return list(map(find, dict.fromkeys(run))) if run else list(index.read().values())

    @router.get("/comparison", response_model=Compared)
    async def compare_runs(
        request: Request,
        chosen: Annotated[list[pathlib.Path], Depends(find_all)],
        baseline: Annotated[str | None, Query(max_length=500)] = None,
    ) -> Response:
        """Compares runs by their final exams, as `audit compare` does."""
        return await playing.answer(request, compared, chosen, runs, dict(damage), baseline)

    @router.get("/overlay", response_model=Overlay)
    async def overlay_runs(
        request: Request,
        chosen: Annotated[list[pathlib.Path], Depends(find_all)],
        metric: Annotated[str | None, Query(max_length=1000)] = None,
        by: Grouping = "group",
    ) -> Response:
        """One metric of several runs, or of their groups. By default it is the training return."""
        return await playing.answer(request, overlay, chosen, runs, metric, by)

    @router.get("/decisions", response_model=Register)
    async def list_decisions(request: Request) -> Response:
        """The register of decisions, with any entry that does not fit its chain."""
        return await reading.answer(request, register, decisions, runs)

    @router.get("/decisions/evidence", response_model=CitedEvidence)
    async def verify_evidence(request: Request) -> Response:
        """Verifies the runs and bundles that the decisions cite."""
        return await checking.answer(request, cited_evidence, decisions)

    return router
