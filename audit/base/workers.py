"""Objects that live in worker processes.

A worker is a fresh interpreter, so nothing relies on `fork` or re-imports the user's script. It
leaves signals to its parent, and exits the moment that the parent is gone, however that happened.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

from audit.base.errors import WorkerError
from audit.base.files import PACKAGE
from audit.base.forks import keep_from_forks
from audit.base.hashing import cores
from audit.base.process import tune_process

_START = "import sys; sys.path[0] = sys.argv[1]; from audit.base.workers import serve; serve()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_POLLING_SECONDS, _UNPOLLED_WAITS = 0.0005, 30


class _Receiver:
    """Polls for a moment before it sleeps, since waking a process can take longer than a step.

    If nothing comes in that time, the other side is slow or has no core, so the next waits sleep.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection, self._poller, self._unpolled = connection, select.poll(), 0
        self._poller.register(connection, select.POLLIN)

    def receive(self) -> Any:
        self._unpolled -= 1
        deadline = time.monotonic() + _POLLING_SECONDS
        while self._unpolled < 0 and not self._poller.poll(0):
            if time.monotonic() > deadline:
                self._unpolled = _UNPOLLED_WAITS
        return self._connection.recv()


class InProcess:
    """Works when the answer is wanted, by which time the workers have all been asked."""

    def __init__(self, factory: Callable[..., Any], *arguments: Any) -> None:
        self._held = factory(*arguments)

    def ask(self, method: str, *arguments: Any) -> None:
        self._call = method, arguments

    def answer(self) -> Any:
        method, arguments = self._call
        return getattr(self._held, method)(*arguments)

    def close(self) -> None:
        del self._held


class Worker:
    def __init__(self, factory: Callable[..., Any], *arguments: Any) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(PACKAGE.parent), str(theirs.fileno())],
                stdin=subprocess.PIPE,  # never written to: its closing tells the worker to exit
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD,
                process_group=0,  # out of reach of the terminal's Ctrl-C, even while starting
            )
        self._connection = Connection(ours.detach())
        self._receiver = _Receiver(self._connection)
        keep_from_forks(self._connection, self._process.stdin)  # or it would outlive us
        self._send((factory, arguments))

    def ask(self, method: str, *arguments: Any) -> None:
        self._send((method, arguments))

    def ready(self, seconds: float) -> bool:
        """Waits at most this long for the answer, or for the worker's death."""
        return self._connection.poll(seconds)

    def answer(self) -> Any:
        try:
            error, result = self._receiver.receive()
        except (EOFError, OSError):
            raise self._death() from None
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._connection.close()

    def _send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except OSError:
            raise self._death() from None

    def _death(self) -> WorkerError:
        code = self._process.wait()
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        return WorkerError(f"an emulator worker {how}", "check the free memory, then try again")


WorkerHandle = InProcess | Worker
"""Holds one object. Each `ask` calls a method of it, and is followed by one `answer`."""


def parallel_map(
    jobs: Sequence[tuple[Any, ...]], factory: Callable[..., Any], *arguments: Any
) -> list[Any]:
    """Does jobs, each a method's name and arguments, on every core. Results keep their order."""
    waiting = list(enumerate(jobs))[::-1]
    results: list[Any] = [None] * len(jobs)

    def work(kind: Callable[..., WorkerHandle]) -> None:
        worker = kind(factory, *arguments)
        try:
            while True:
                try:
                    index, job = waiting.pop()
                except IndexError:
                    return
                worker.ask(*job)
                results[index] = worker.answer()
        finally:
            waiting.clear()  # after a failure or Ctrl-C, nobody starts another job
            worker.close()

    with ThreadPoolExecutor(cores()) as pool:
        helpers = [pool.submit(work, Worker) for _ in range(min(cores(), len(jobs)) - 1)]
        work(InProcess)
        for helper in helpers:
            helper.result()
    return results


def serve() -> None:
    """The life of a worker process."""
    tune_process()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = Connection(int(sys.argv[2]))
    receiver = _Receiver(connection)
    try:
        factory, arguments = receiver.receive()
        held = factory(*arguments)
        while True:
            method, arguments = receiver.receive()
            try:
                reply = None, getattr(held, method)(*arguments)
            except Exception as error:
                reply = error, None  # type: ignore[assignment]
            connection.send(reply)
    except (EOFError, OSError):
        os._exit(0)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
