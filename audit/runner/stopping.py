"""Requests to stop: Ctrl-C, SIGTERM, SIGHUP and the STOP file."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

from audit.base.forks import in_forks

PAUSED = "paused by a search"
NO_POLICY = "no policy was given"
AGENT_DONE, SCRIPT_DONE = "the agent was done", "end of script"

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class StopRequest:
    reason: str | None = None


def stop_file_reason(path: Path) -> str | None:
    """None without the file. A study passes a signal on to its runs by writing its name there."""
    if not path.exists():
        return None
    names = {each.name.encode(): each.name for each in SIGNALS}
    small = path.is_file() and path.stat().st_size < 16
    return names.get(path.read_bytes() if small else b"", "STOP file")


@contextmanager
def listening() -> Iterator[StopRequest]:
    """Turns signals into a request, so that a run stops between two units of work.

    A second Ctrl-C ends the process at once, which loses nothing sealed. A signal that was being
    ignored, as under `nohup`, stays ignored.
    """
    request = StopRequest()

    def on_signal(number: int, frame: FrameType | None) -> None:
        request.reason = request.reason or signal.Signals(number).name
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

    with handling(on_signal):
        yield request


@contextmanager
def handling(handler: Callable[[int, FrameType | None], None]) -> Iterator[dict[int, Any]]:
    """Yields the handlers that it has replaced, which a forked child gets back at once."""

    def put_back() -> None:
        for number, each in previous.items():
            signal.signal(number, each)

    ours = threading.current_thread() is threading.main_thread()
    heard = [each for each in SIGNALS if ours and signal.getsignal(each) != signal.SIG_IGN]
    previous: dict[int, Any] = {number: signal.signal(number, handler) for number in heard}
    try:
        with in_forks(put_back):
            yield previous
    finally:
        put_back()
