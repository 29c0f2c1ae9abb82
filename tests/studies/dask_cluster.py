"""A real scheduler and real workers, each a process, and none allowed to leave loopback."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

from tests.gate import Gate
from tests.runs import until

_LOOPBACK_ONLY = """\
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.bind") and isinstance(arguments[1], tuple):
        if arguments[1][0] not in ("127.0.0.1", "::1", "localhost"):
            with open(os.environ["STRAYS"], "a") as strays:
                print(event, arguments[1], sys.argv, file=strays)
            raise OSError("only loopback is allowed in this test")

sys.addaudithook(refuse)
"""
_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskCluster:
    def __init__(self, folder, *options):
        self._folder, self._options, self._processes = folder, options, []
        self.gate = Gate(folder, _LOOPBACK_ONLY)
        self.strays = folder / "strays.txt"
        self.strays.touch()
        self.env = self.gate.env | {"STRAYS": str(self.strays)}
        told = folder / "scheduler.json"
        self.scheduler, _ = self._start("scheduler", "--port", 0, "--scheduler-file", told)
        until(lambda: told.exists() and told.read_text().endswith("}"))
        self.address = json.loads(told.read_text())["address"]

    def add_workers(self, count=1, nanny=False, **env):
        """A nanny's worker is daemonic, and is replaced when it dies."""
        options = self.address, "--nthreads", 1, "--nanny" if nanny else "--no-nanny"
        started = [self._start("worker", *options, **env) for _ in range(count)]
        until(lambda: all("Registered to" in log.read_text() for _, log in started))
        return [process for process, _ in started]

    def end(self, *processes):
        for process in processes or self._processes:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _start(self, role, *options, **env):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *_LOCAL]
        log = self._folder / f"{role}-{len(self._processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*command, *map(str, (*options, *self._options))],
                cwd=self._folder,
                env=self.env | env,
                stdout=file,
                stderr=file,
                process_group=0,
            )
        self._processes.append(process)
        return process, log
