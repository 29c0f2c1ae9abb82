"""Other programs as child processes, which end with this one however it dies."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

_WATCHDOG = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""Leads the child's process group, and kills it once our end of its input closes."""


class Child:
    """Raises OSError if the command cannot be started."""

    def __init__(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], log: IO[bytes]
    ) -> None:
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
        try:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env={**environment, "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                process_group=self._watchdog.pid,
            )
        except BaseException:
            self._watchdog.communicate()
            raise

    @property
    def code(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    @property
    def ending(self) -> str:
        code = self._process.returncode
        return f"was killed by signal {-code}" if code < 0 else f"exited with {code}"

    def wait(self) -> None:
        self._process.wait()

    def close(self, patience: float = 2.0) -> None:
        """Ends it, and all that it started. `patience` is the seconds from SIGTERM to SIGKILL."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        self._process.wait()
        if self._watchdog.returncode is None:
            self._watchdog.communicate()
