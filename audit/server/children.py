"""The server's child processes, which end with it however it dies."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_WATCHDOG = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""Leads the child's process group, and kills it once the server's end of its input closes."""
_PATIENCE = 2.0  # seconds between SIGTERM and SIGKILL


class Child:
    """Raises OSError if the command cannot be started."""

    def __init__(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], log: Path
    ) -> None:
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
        try:
            with log.open("ab") as output:
                self._process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env={**environment, "PYTHONUNBUFFERED": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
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

    def close(self) -> None:
        """Ends it, and all that it started."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE)
        self._process.kill()
        self._process.wait()
        if self._watchdog.returncode is None:
            self._watchdog.communicate()
