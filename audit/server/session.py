"""One game while the server has it open: its writer, its agent's process, and how it ends.

Every game ends on its session's own thread, whatever ended it, so no ending holds up another.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from audit.base.children import Child
from audit.base.files import replace_file
from audit.envs.gameboy.console import Game
from audit.live.game.live_game import LiveGame
from audit.live.game.reader import TraceReader
from audit.live.game.refusals import Refusal
from audit.live.game.scrubbing import Scrubber
from audit.record.writer import RunWriter
from audit.server.agent_registry import AgentSpec
from audit.server.state import ServerState

Then = Literal["exam", "close", "suspend"]

AGENT_LOG, EXAM_LOG, EXAM_ERROR = "agent.log", "exam.log", "exam-error.txt"

_TICK = 0.05
_GRACE, _LAST_GRACE = 30.0, 3.0
"""Seconds for an agent to finish its turn: when its game ends, and when the server does."""
_SILENCE = 6.0
"""Seconds with no heartbeat, after which an agent that was started by hand is taken to be gone."""


@dataclass(frozen=True)
class ServerConfig:
    """What all of a server's games share."""

    state: ServerState
    saves: Path
    rom: Path | None
    notice: Callable[[str], None]
    closing: threading.Event


class GameSession:
    """Opens the game. Nothing is launched or watched until `begin`."""

    def __init__(
        self,
        config: ServerConfig,
        reader: TraceReader,
        game: Game,
        spec: AgentSpec | None,
        exact: bool,
    ) -> None:
        self._config, self._spec, self._id = config, spec, reader.id
        self._folder, self._title = reader.folder, f"game {reader.id}"
        self._child: Child | None = None
        self._lock = threading.RLock()
        self._sealed, self._log_start = False, 0
        self._then: Then | None = None
        self._thread = threading.Thread(target=self._supervise, name=self._title, daemon=True)
        self.process: str | None = None
        """`running`, `exited`, `died` or, of one that was started by hand, `gone`."""
        self._heard = time.monotonic()
        self.death: str | None = None
        self.examining = False
        self.released = threading.Event()
        """Set once the ledger is let go of."""
        self._writer = RunWriter(reader.folder)
        try:
            (reader.folder.unsealed / EXAM_ERROR).unlink(missing_ok=True)
            secrets = self._secrets = config.state.token, config.state.token_of(self._id)
            self.game = LiveGame(
                self._writer,
                game,
                config.saves,
                secrets=secrets,
                recording=reader,
                exact=exact,
                attended=True,
            )
        except BaseException:
            self._writer.close()
            raise

    @property
    def busy(self) -> bool:
        return self.examining or not self.released.is_set()

    @property
    def has_child(self) -> bool:
        return self._child is not None

    def heartbeat(self) -> None:
        with self._lock:
            self._heard = time.monotonic()
            if not (self._spec or self.process == "running" or self.game.over):
                self.process = "running"
                self.game.announce("agent_joined")

    def begin(self) -> None:
        try:
            self._config.state.mark_open(self._id)
            self.launch()
        finally:
            self._thread.start()

    def launch(self) -> None:
        """Starts the agent, unless there is none to start or it is running."""
        with self._lock:
            if not self._spec or self.process == "running" or self.game.over:
                return
            command, home = self._spec.command, self._spec.path.parent
            try:
                self._child = self._start(command, home, AGENT_LOG)
            except OSError as error:
                self._died(f"could not be started: {error.strerror}")
                return
            self.process = "running"
            self.game.announce("agent_started")

    def stop(self, then: Then, by: str) -> None:
        """Ends play. But for `suspend`, that holds even if the server dies before it is done.

        Once play has ended, only a person can change what follows.
        """
        with self._lock:
            if self._sealed or (self.game.over and by == "agent"):
                return
            own = "the agent left" if then == "suspend" else self.game.end_reason
            reason = own if by == "agent" else "stopped by a person"
            if then != "suspend":
                self.game.announce("over", self.game.over or reason, then=then)
            self._then = then
            self.game.end(reason)

    def join(self) -> None:
        self._thread.join()

    def _supervise(self) -> None:
        try:
            while not self.game.over and not self._config.closing.wait(_TICK):
                with suppress(
                    Refusal, OSError
                ):  # the disk is full, and the agent is gone all the same
                    self._poll_agent()
            self.examining = self._seal()
        except Exception as error:
            self._config.notice(str(self.game.fail(error)))
        finally:
            self._reap()
            self._writer.close()
            self.released.set()
        if self.examining:
            self._examine()

    def _poll_agent(self) -> None:
        with self._lock:
            child = self._child
            if self._is_silent():
                self.process = "gone"
                self.game.abandon_work("the agent is gone")
                self.game.announce("agent_gone", f"nothing was heard of it for {_SILENCE:g} s")
            if child is None or child.code is None:
                return
            self._reap()
            if child.code:
                self._died(child.ending + (self._last_error(AGENT_LOG) if child.code > 0 else ""))
            else:
                self.stop("exam", "agent")

    def _is_silent(self) -> bool:
        expected = self.game.recording.trace.joined and self.process != "gone"
        return expected and not self._spec and time.monotonic() - self._heard > _SILENCE

    def _last_error(self, log: str) -> str:
        """The `error:` and `hint:` that the newest process ended with, or else its last line."""
        with (self._folder.unsealed / log).open("rb") as file:
            file.seek(max(self._log_start, file.seek(0, os.SEEK_END) - 65_536))
            text = Scrubber(self._secrets).text(file.read().decode(errors="replace")).strip()
        _, found, error = f"\n{text}".rpartition("\nerror: ")
        words = error.replace("\nhint: ", ". Hint: ") if found else text.rpartition("\n")[2]
        return words and f": {words[:1000]}"

    def _died(self, ending: str) -> None:
        self.process, self.death = "died", f"the agent {ending}"
        log = self._folder.unsealed / AGENT_LOG
        self._config.notice(f"{self._title}: its agent {ending}; see {log}")
        self.game.abandon_work("the agent died")
        self.game.announce("agent_died", f"it {ending}")

    def _seal(self) -> bool:
        """Seals the run. Returns whether it is to be examined."""
        game, closing = self.game, self._config.closing
        interrupted = not game.over
        game.end("the server stopped")
        asked_to_stop = game.recorder.stop_file_reason() is not None
        self._wait_for_the_agent()
        with self._lock:
            self._reap()
            ending = game.recording.trace.ending or {}
            reason, then = str(game.over), self._then or ending.get("then", "exam")
            self._sealed = True
        game.seal()
        examined = then == "exam" and self._spec is not None and self._spec.examined
        if interrupted or (examined and closing.is_set()):
            game.suspend(reason)  # and it is still marked open
            return False
        suspended = then == "suspend" or asked_to_stop
        if suspended or examined:
            game.suspend(reason)
        else:
            game.close(reason)
        if examined and not suspended:
            return True
        self._mark_closed()
        return False

    def _wait_for_the_agent(self) -> None:
        """A call to a model that is under way has been paid for, and should be recorded."""
        since = time.monotonic()
        while time.monotonic() - since < (_LAST_GRACE if self._config.closing.is_set() else _GRACE):
            if self._child is not None:
                busy = self._child.code is None
            else:
                trace = self.game.recording.trace
                in_turn = self._then is None and trace.open_turn is not None
                calling = self.process == "running" and trace.open_calls and not self._is_silent()
                busy = in_turn or bool(calling)
            if not busy:
                return
            time.sleep(_TICK)

    def _examine(self) -> None:
        """In a process of its own, since the agent's code runs in it."""
        run = str(self._folder.path.resolve())
        command = [sys.executable, "-m", "audit", "exam", run, "--final"]
        command += (f"--spend={key}={n}" for key, n in self.game.recording.trace.limits.items())
        if self._config.rom:
            command += ["--rom", str(self._config.rom.resolve())]
        try:
            assert self._spec is not None
            child = self._start(command, self._spec.path.parent, EXAM_LOG)
            while child.code is None and not self._config.closing.wait(_TICK):
                pass
            done = child.code is not None
            child.close()
            if done:
                if child.code:
                    log = self._folder.unsealed / EXAM_LOG
                    words = f"the exam did not finish{self._last_error(EXAM_LOG)}"
                    replace_file(self._folder.unsealed / EXAM_ERROR, words.encode())
                    self._config.notice(f"{self._title}: {words}; see {log}")
                self._mark_closed()
        except OSError as error:
            self._config.notice(f"{self._title}: its exams could not be started: {error.strerror}")
        finally:
            self.examining = False

    def _start(self, command: Sequence[str], home: Path, log: str) -> Child:
        with (self._folder.unsealed / log).open("ab") as output:
            self._log_start = output.tell()
            return Child(command, home, self._config.state.environment(self._id), output)

    def _reap(self) -> None:
        if child := self._child:
            self._child, self.process = None, "exited"
            child.close()

    def _mark_closed(self) -> None:
        self._config.state.mark_closed(self._id)
        summary = self._folder.summary()
        self._config.notice(f"{self._title}: {summary['status']} ({summary['reason']})")
