"""Answering in another process, so that reading or replaying a run never holds up a press."""

import asyncio
import json
import os
from collections.abc import Callable
from typing import Any

from fastapi import Request, Response

from audit.base.errors import MALFORMED, EvidenceError, WorkerError
from audit.base.workers import Worker
from audit.server.views.models import ViewModel

_NICENESS = 5
_PATIENCE = 1.0  # seconds between two looks at whether the client is still there
_CLIENT_LEFT = 499


class QueryWorker:
    """One worker, started when first needed, that takes one job at a time."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._worker: Worker | None = None

    async def answer(
        self, request: Request, job: Callable[..., ViewModel], *arguments: Any
    ) -> Response:
        """A job that nobody waits for any more is never begun, or is broken off."""
        async with self._turn:
            if await request.is_disconnected():
                return Response(status_code=_CLIENT_LEFT)
            try:
                worker = self._worker = self._worker or await asyncio.to_thread(
                    Worker, _QueryRunner
                )
                worker.ask("do", job, arguments)
                while not await asyncio.to_thread(worker.ready, _PATIENCE):
                    if await request.is_disconnected():
                        self.close()
                        return Response(status_code=_CLIENT_LEFT)
                body = await asyncio.to_thread(worker.answer)
            except (WorkerError, asyncio.CancelledError):
                self.close()
                raise
        return Response(body, media_type="application/json")

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker is not None:
            worker.close()


class _QueryRunner:
    def __init__(self) -> None:
        os.nice(_NICENESS)

    def do(self, job: Callable[..., ViewModel], arguments: tuple[Any, ...]) -> bytes:
        """Only ASCII is written, because a name may hold half of a surrogate pair."""
        try:
            return json.dumps(job(*arguments).model_dump(), allow_nan=False).encode()
        except OSError as error:
            raise EvidenceError(f"it cannot be read: {error}", "check the folder") from None
        except MALFORMED as error:  # these views check hashes, and a forger can mend those
            message = f"the record does not fit together: {error!r:.200}"
            raise EvidenceError(message, "`audit verify` names what is wrong") from None
