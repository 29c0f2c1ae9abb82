"""The mirror's own process: a pass every few seconds, and a last one when it is asked for."""

import gc
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from audit.base.errors import AuditError
from audit.base.mlflow import import_mlflow
from audit.mirror.backlog import Backlog
from audit.mirror.destination import Destination
from audit.record.folder import is_run

PAUSE = 3.0
"""Seconds between passes."""
_NICENESS = 10


class Watcher:
    def __init__(self, destination: Destination, folders: Sequence[Path]) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the terminal belongs to the run
        gc.disable()  # a quarter of the time that starting takes
        from audit.mirror.sync import Mirror

        backlog = Backlog(destination)
        owed = set(backlog.runs()).difference(folders)
        for path in (path for path in owed if not is_run(path)):
            backlog.discard(path)
        self._destination, self._folders = destination, folders
        self._own, self._owed = Mirror(destination, folders), Mirror(destination, sorted(owed))
        self._finishing = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def finish(self) -> str | None:
        """The last pass, in a thread that has not given way. Returns what went wrong in it."""
        self._finishing.set()
        self._thread.join()
        try:
            self._own.catch_up()
        except Exception as error:  # nothing that happens here may fail the command
            return error.message if isinstance(error, AuditError) else repr(error)
        return next((error.message for error in self._own.failures.values()), None)

    def send_backlog(self) -> None:
        """Takes up the backlog of earlier commands."""
        with suppress(Exception):
            self._owed.catch_up()

    def _watch(self) -> None:
        """It gives way only once it is warm, or a busy machine would never see a short run sent."""
        # A first retry waits only if it is asked to, so a server that is down shows at once.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
        if not self._destination.is_server:  # while the command, too, is still importing
            with suppress(Exception):  # the first pass says what is wrong
                import_mlflow()
        while not any(map(is_run, self._folders)):
            if self._finishing.wait(0.05):
                return
        with suppress(AuditError):
            self._own.catch_up()
            import audit.publish.publish  # noqa: F401 (loaded now, so that the first report is quick)
        gc.freeze()
        gc.enable()
        os.nice(_NICENESS)  # on Linux, of this thread alone
        while not self._finishing.wait(PAUSE):
            with suppress(AuditError):  # the next pass tries again
                self._own.catch_up()
                self._owed.catch_up(until=self._finishing.is_set)
