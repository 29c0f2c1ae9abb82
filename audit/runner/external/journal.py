"""A user's actions and metrics on their way to the ledger.

TraceReader only appends to memory. A thread writes it out four times a second, so a kill loses less
than the last second.
"""

import os
import threading
import warnings
from contextlib import suppress
from dataclasses import asdict

from audit.base.errors import InputError
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.episodes import Place
from audit.envs.gymnasium.environment import World
from audit.exams.results import Skill
from audit.exams.run_record import RunRecord
from audit.record.metrics import MetricBuffer
from audit.record.writer import RunWriter
from audit.runner.external.tapes import ConsoleTape, EnvironmentTape, Tape

_FLUSH_SECONDS = 0.25


class Journal:
    """Hold `lock` to touch the tape, the metrics or the writer."""

    def __init__(self, writer: RunWriter, game: Game | World) -> None:
        record = RunRecord.from_history(writer.history, brief=True)
        self.lock = threading.RLock()
        self.metrics = MetricBuffer()
        self.skills = list(record.skills)
        self.tape: Tape = (
            ConsoleTape(game, record.declaration.exams.shorten, self.skills, self._discovered)
            if isinstance(game, Game)
            else EnvironmentTape(game, self.skills, self._discovered)
        )
        self.closed = threading.Event()
        self._writer = writer
        self._process = os.getpid()
        self._reminded = False
        self._every = record.declaration.checkpoints.every
        self._unwritten: list[tuple[str, dict[str, object]]] = []
        threading.Thread(target=self._keep_flushing, name="playaudit-journal", daemon=True).start()

    def check_in(self) -> None:
        """Called as an episode begins, to catch two mistakes that would otherwise be silent."""
        if os.getpid() != self._process:
            hint = "record the vector environment, not the environments inside it"
            raise InputError("an environment was recorded in a worker process", hint)
        unsealed = self.tape.actions - self._writer.history.sealed.actions
        if unsealed > 2 * self._every and not self._reminded:
            self._reminded = True
            message = f"{unsealed:,} actions have no checkpoint: call run.keep_going() in the loop"
            warnings.warn(message, stacklevel=4)

    def flush(self) -> None:
        with self.lock:
            if played := self.tape.drain():
                self._unwritten.append(("actions", played))
            if series := self.metrics.drain():
                self._unwritten.append(("metrics", {"series": series}))
            while self._unwritten:
                kind, fields = self._unwritten[0]
                self._writer.append(kind, **fields)
                del self._unwritten[0]

    def _keep_flushing(self) -> None:
        while not self.closed.wait(_FLUSH_SECONDS):
            # After a storage error nothing is dropped: the next checkpoint writes it, or raises.
            with self.lock, suppress(OSError):
                if not self.closed.is_set():
                    self.flush()

    def _discovered(self, milestones: tuple[str, ...], place: Place, skill: Skill | None) -> None:
        self.flush()
        if skill is None:
            self._writer.append("rejected", milestones=milestones, place=place)
        else:
            self._writer.append("skill", place=place, **asdict(skill))
            self.skills.append(skill)
