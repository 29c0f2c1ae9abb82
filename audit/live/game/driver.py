"""A live game's console and ledger, kept in step. What may be asked of them is in `game`.

Each change is one ledger line, written before anyone is told of it. The console is only a cache of
the ledger's steps, so a kill at any moment loses nothing that was acknowledged.
"""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from audit.base.hashing import canonical
from audit.envs.gameboy.console import Console, Game, Snapshot
from audit.envs.gameboy.episodes import Place
from audit.envs.gameboy.steps import Route, encode, frames_in
from audit.exams.replay import RAM_DIGITS
from audit.live.game import memories
from audit.live.game.branches import SNAPSHOT_FRAMES
from audit.live.game.discoveries import Discoveries
from audit.live.game.observations import State, position, usual_sights, visible_state
from audit.live.game.reader import TraceReader
from audit.record.checkpoint import read_checkpoint
from audit.record.metrics import MetricBuffer
from audit.record.writer import RunWriter
from audit.runner.schedule import Schedule
from audit.runner.sealing import seal_checkpoint

AGENT, MEMORY = "agent.json", "memory.json"

_CONSOLE, _PLACE = "console.state", "place.json"
_CHECKPOINT_SECONDS = 60


class Note(NamedTuple):
    """An event to be written."""

    type: str
    payload: Mapping[str, Any]
    by: str = "system"
    request: tuple[str, str] | None = None
    memory: bytes | None = None
    """None if it does not change."""


class Table:
    """One thread at a time. A method that raises OSError has changed nothing."""

    def __init__(self, writer: RunWriter, game: Game, recording: TraceReader) -> None:
        self.console, self.metrics = Console(game), MetricBuffer()
        self._writer, self._recording, self._trace = writer, recording, recording.trace
        self._branches = recording.trace.branches
        self._branches[0].snapshots.setdefault(0, self.console.snapshot())
        self._discoveries = Discoveries(writer, game, self._branches)
        self._schedule = Schedule(writer, recording.declaration)
        self._sealed_at = time.monotonic()
        self._frames = 0
        """Since the last snapshot."""
        self._ago: dict[str, int] = {}
        if sealed := writer.history.sealed.checkpoint:
            self._keep(read_checkpoint(writer.folder.checkpoint(sealed["number"])))
        self._sights = [name for name in usual_sights(game.profile) if name != "recent_actions"]
        self.overview: State = {}
        """The game for a person, whatever the agent sees. It is never older than the ledger."""
        self._return()

    @property
    def schedule(self) -> Schedule:
        """In a pause, its clock stands at the newest checkpoint."""
        paused = self._trace.paused
        return Schedule(self._writer, self._recording.declaration) if paused else self._schedule

    def write(self, note: Note, **played: Any) -> int:
        """Returns the event's number."""
        event: dict[str, Any] = {"type": note.type, "by": note.by, "payload": note.payload}
        if note.request:
            event["request"] = note.request
        if note.memory is not None:
            event |= self._stored(note.memory, changes_branch=bool(played))
        self._schedule = self.schedule  # so that the clock goes on from where a pause held it
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        history, kind = self._writer.history, "actions" if played else "event"
        if self._recording.history.position != history.position:
            self._recording.refresh()
        entry = self._writer.append(kind, time=now, event=event, **played)
        self._recording.take(entry, history.position)
        return self._trace.seq

    def play(self, route: Route, note: Note) -> int:
        reached = self.console.follow(route)
        piece = {"episode": self._trace.now.place.episode, "steps": encode(route)}
        payload = {"position": position(self.console)}
        seq = self._moved(note._replace(payload=payload), piece, sum(s.hold > 0 for s in route))
        self._ago = {key: len(route) - taken for key, taken in reached.items()}
        self._frames += frames_in(route)
        if self._frames >= SNAPSHOT_FRAMES:
            self._snapshot()
        return seq

    def go(self, seq: int, lead: Route, note: Note) -> int:
        """Begins a branch just after an event or, given a `lead`, at its end from power-on."""
        moment = self._trace.moments[seq]
        self._branches.put(self.console, moment.place, self._trace.now.place)
        self.console.follow(lead)
        start = {"from": moment.place} if moment.frame else {"lead": encode(lead)}
        seq = self._moved(note, {"episode": len(self._branches), "steps": "", **start}, 0)
        self._ago = {}
        self._snapshot()
        return seq

    def tend(self, seal: bool = False) -> None:
        """Admits discoveries and writes a checkpoint, if either is due.

        Neither holds anything that the ledger lacks, so after a storage error they can wait.
        """
        history = self._writer.history
        every = self._recording.declaration.checkpoints.every
        due = history.work.actions // every > history.sealed.actions // every
        stale = time.monotonic() - self._sealed_at > _CHECKPOINT_SECONDS
        with suppress(OSError):
            if self._admit() or seal or due or stale:
                self.seal()

    def seal(self) -> None:
        """Writes a checkpoint, unless nothing has happened since the last."""
        self._admit()
        self._recording.refresh()
        if self._trace.now.type == "checkpoint":
            return
        if self._writer.folder.checkpoint(self._writer.history.checkpoints_written).exists():
            self._writer.tidy()  # an earlier try was cut short before the ledger cited it
        if series := self.metrics.drain():
            self._writer.append("metrics", series=series)
        snapshot, seq = self._snapshot(), self._trace.seq
        place = {"seq": seq, "place": self._trace.now.place, "latched": snapshot.latched}
        files = {
            _CONSOLE: snapshot.state,
            _PLACE: canonical(place),
            MEMORY: self._recording.memory(seq) or b"null",
            AGENT: canonical(self._trace.agent),
        }
        self._sealed_at = time.monotonic()
        try:
            seal_checkpoint(self._writer, files, 0, self.schedule.seconds)
        finally:
            self._recording.refresh()

    def _admit(self) -> bool:
        ago, self._ago = self._ago, {}
        return self._discoveries.judge(self.console.referee.latched, self._trace.now.place, ago)

    def _moved(self, note: Note, piece: dict[str, Any], count: int) -> int:
        self.overview = visible_state(self.console, self._sights)
        ram = self.console.emulator.ram_sha256()[:RAM_DIGITS]
        digests = {"ram": ram, "screen": self.overview["screen_sha256"]}
        try:
            return self.write(note, count=count, pieces=[piece | digests])
        except OSError:
            self._return()
            raise

    def _return(self) -> None:
        """Puts the console where the ledger says that it is."""
        self._branches.put(self.console, self._trace.now.place)
        self.overview = visible_state(self.console, self._sights)

    def _stored(self, memory: bytes, changes_branch: bool) -> dict[str, Any]:
        base = 0 if changes_branch else self._trace.now.memory
        before = self._recording.memory(self._trace.seq) if base else b""
        if base and memory == before:
            return {}
        if base and self._trace.chains[base] >= memories.MAX_CHAIN:
            base, before = 0, b""
        return {"memory": memories.pack(memory, base, before)}

    def _snapshot(self) -> Snapshot:
        episode, steps = self._trace.now.place
        snapshots, self._frames = self._branches[episode].snapshots, 0
        if steps not in snapshots:
            snapshots[steps] = self.console.snapshot()
        return snapshots[steps]

    def _keep(self, files: Mapping[str, bytes]) -> None:
        facts = json.loads(files[_PLACE])
        place, snapshot = Place(*facts["place"]), Snapshot(files[_CONSOLE], tuple(facts["latched"]))
        self._branches[place.episode].snapshots[place.steps] = snapshot
