"""The mirror's own process: a pass every few seconds, and a last one when it is asked for."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from audit.base.errors import AuditError
from audit.evidence.mirror.backlog import Backlog
from audit.evidence.mirror.destination import Destination
from audit.record.folder import is_run

PAUSE = 3.0
"""Seconds between passes."""
_NICENESS = 10


class Watcher:
    def __init__(self, destination: Destination, folders: Sequence[Path]) -> None:
        os.nice(_NICENESS)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the terminal belongs to the run
        self._destination, self._folders = destination, folders
        self._finishing = threading.Event()
        self._trouble: str | None = "its process failed"
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def finish(self) -> str | None:
        """Waits for a pass that began after this call. Returns what went wrong in it."""
        self._finishing.set()
        self._thread.join()
        return self._trouble

    def _watch(self) -> None:
        from audit.evidence.mirror.sync import Mirror

        backlog = Backlog(self._destination)
        owed = [path for path in backlog.runs() if path not in self._folders]
        for path in (path for path in owed if not is_run(path)):
            backlog.discard(path)
        own, others = Mirror(self._destination, self._folders), Mirror(self._destination, owed)
        while True:
            last = self._finishing.is_set()
            try:
                own.catch_up()
                trouble = next((error.message for error in own.failures.values()), None)
                with suppress(AuditError):
                    others.catch_up()
            except AuditError as error:
                trouble = error.message
            if last:
                self._trouble = trouble
                return
            self._finishing.wait(PAUSE if trouble or any(map(is_run, self._folders)) else 0.05)
