"""Requests to stop: Ctrl-C, SIGTERM, SIGHUP and the STOP file."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

PAUSED = "paused by a search"
NO_POLICY = "no policy was given"
AGENT_DONE, SCRIPT_DONE = "the agent was done", "end of script"

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Attended = Callable[[FrameType | None], bool]
"""Whether the code that a signal interrupted will come to look at the request."""


@dataclass
class StopRequest:
    reason: str | None = None


def stop_file_reason(path: Path) -> str | None:
    """None without the file. A study passes a signal on to its runs by writing its name there."""
    if not path.exists():
        return None
    names = {each.name.encode(): each.name for each in _SIGNALS}
    small = path.is_file() and path.stat().st_size < 16
    return names.get(path.read_bytes() if small else b"", "STOP file")


@contextmanager
def listening(
    attended: Attended | None = None, request: StopRequest | None = None
) -> Iterator[StopRequest]:
    """Turns signals into a request, so that a run stops between two units of work.

    A second Ctrl-C ends the process at once, which loses nothing sealed. A signal that was being
    ignored, as under `nohup`, stays ignored.
    """
    request = request or StopRequest()

    def on_signal(number: int, frame: FrameType | None) -> None:
        if attended is not None and not attended(frame):
            signal.signal(number, previous[signal.Signals(number)])
            signal.raise_signal(number)
            return
        request.reason = request.reason or signal.Signals(number).name
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

    ours = threading.current_thread() is threading.main_thread()
    heard = [each for each in _SIGNALS if ours and signal.getsignal(each) != signal.SIG_IGN]
    previous = {number: signal.signal(number, on_signal) for number in heard}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
