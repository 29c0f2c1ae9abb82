"""Ctrl-C, SIGTERM and SIGHUP in a user's program: they wait for a checkpoint, and then end it."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from traceback import walk_stack
from types import FrameType
from typing import Any, NoReturn

from audit.runner.stopping import StopRequest, handling

_ECHO_SECONDS = 0.2  # a launcher may pass on a Ctrl-C that the terminal has sent here too
_DYING_SECONDS, _PATIENCE_SECONDS = 2.0, 5.0


class Interrupts:
    """Listens while a loop or a sitting is under way.

    Args:
        request: Is told of the first signal.
        shield: Keeps the signals from the workers of recorded environments, or lets them through.
    """

    def __init__(self, request: StopRequest, shield: Callable[[bool], None]) -> None:
        self._request, self._shield = request, shield
        self._held: ExitStack | None = None
        self._previous: dict[int, Any] = {}
        self._within: FrameType | None = None
        self._children: list[BaseProcess] = []
        """Those at the loop's start. A signal may end one before its handler runs here."""
        self._heard_at, self._stuck, self._heeded = 0.0, False, threading.Event()

    def listen(self, within: FrameType | None = None) -> None:
        """Once the frame `within` has returned or raised, nobody would act on a request."""
        self._within = within
        if self._held is None:
            self._held, self._children = ExitStack(), multiprocessing.active_children()
            self._previous = self._held.enter_context(handling(self._on_signal))
            self._held.callback(self._shield, False)
            self._shield(True)

    def stop_listening(self) -> None:
        held, self._held, self._within, self._children = self._held, None, None, []
        if held is not None:
            held.close()

    def heed(self) -> None:
        """The loop has come to a point where it can stop."""
        self._heeded.set()

    def pass_on(self) -> None:
        """Ends the program as the signal would have, if one has come."""
        if name := self._request.reason:
            self._request.reason = None
            self._end(signal.Signals[name], None)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        first, within = self._request.reason is None, self._within
        if within is not None and not any(each is within for each, _ in walk_stack(frame)):
            self._end(number, frame)
        if first:
            self._request.reason, self._heard_at = signal.Signals(number).name, time.monotonic()
            if children := {*self._children, *multiprocessing.active_children()}:
                threading.Thread(target=self._watch, args=(children, number), daemon=True).start()
        elif self._stuck or (
            number == signal.SIGINT and time.monotonic() - self._heard_at > _ECHO_SECONDS
        ):
            self._end(number, frame)

    def _watch(self, children: set[BaseProcess], number: int) -> None:
        """If the signal has ended a pool's workers too, the loop may wait for them for ever.

        Holding the children keeps their sentinels open. Otherwise a pool would close a dead
        worker's, and its next worker would get the same descriptor.
        """
        with suppress(OSError, ValueError):
            sentinels = [each.sentinel for each in children if each.exitcode != 0]
            if wait(sentinels, _DYING_SECONDS) and not self._heeded.wait(_PATIENCE_SECONDS):
                self._stuck = True
                signal.pthread_kill(threading.main_thread().ident or 0, number)

    def _end(self, number: int, frame: FrameType | None) -> NoReturn:
        if callable(previous := self._previous.get(number)):
            previous(number, frame)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
