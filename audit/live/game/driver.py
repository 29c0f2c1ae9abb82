"""A live game's console and ledger, kept in step. What may be asked of them is in `live_game`.

Each change is one ledger line, written before anyone is told of it. The console is only a cache of
the ledger's steps, so a kill at any moment loses nothing that was acknowledged.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from audit.base.hashing import canonical
from audit.envs.gameboy.console import Console, Snapshot
from audit.envs.gameboy.emulator import RAM_DIGITS
from audit.envs.gameboy.environment import game_of
from audit.envs.gameboy.steps import Route, encode, frames_in
from audit.envs.routes import Place
from audit.live.game import memories
from audit.live.game.observations import State, position, usual_sights, visible_state
from audit.live.game.reader import SNAPSHOT_FRAMES, TraceReader
from audit.record.checkpoint import read_checkpoint
from audit.record.entry_types import ActionsEntry, Event, EventEntry, Piece
from audit.runner.recorder import Candidate, Recorder

AGENT, MEMORY = "agent.json", "memory.json"

_CONSOLE, _PLACE = "console.state", "place.json"
_CHECKPOINT_SECONDS = 60


class NewEvent(NamedTuple):
    """An event to be written."""

    type: str
    payload: Mapping[str, Any]
    by: str = "system"
    request: tuple[str, str] | None = None
    memory: bytes | None = None
    """None if it does not change."""


class LiveDriver:
    """One thread at a time. A method that raises OSError has changed nothing."""

    def __init__(self, recorder: Recorder, reader: TraceReader) -> None:
        game, history = game_of(recorder.environment), recorder.writer.history
        self.console = Console(game)
        self.overview: State = {}
        """The game for a person, whatever the agent sees. It is never older than the ledger."""
        self._recorder, self._reader, self._trace = recorder, reader, reader.trace
        self._branches, self._snapshots = reader.trace.branches, reader.snapshots
        self._sights = [name for name in usual_sights(game.profile) if name != "recent_actions"]
        self._frames = 0
        """Since the last snapshot."""
        self._ago: dict[str, int] = {}
        """How many steps ago each milestone of the last request fell."""
        self._judged = {key for entry in history.work.rejections for key in entry["milestones"]}
        """Milestones that are not replayed again merely because they are still latched."""
        recorder.schedule.checkpoint_seconds = _CHECKPOINT_SECONDS
        recorder.schedule.set_paused(self._trace.paused)
        if sealed := history.sealed.checkpoint:
            self._keep(read_checkpoint(recorder.writer.folder.checkpoint(sealed["number"])))
        self._return()

    def write(self, new: NewEvent, piece: Piece | None = None, actions: int = 0) -> int:
        """Returns the event's number."""
        event: Event = {"type": new.type, "by": new.by, "payload": new.payload}
        if new.request:
            event["request"] = new.request
        if new.memory is not None and (stored := self._stored(new.memory, piece is not None)):
            event["memory"] = stored
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        entry: ActionsEntry | EventEntry = EventEntry(type="event", time=now, event=event)
        if piece is not None:
            entry = ActionsEntry(
                type="actions", time=now, event=event, count=actions, pieces=[piece]
            )
        history = self._recorder.writer.history
        if self._reader.history.position != history.position:
            self._reader.refresh()
        self._recorder.write_event(entry)
        self._reader.take(entry, history.position)
        self._recorder.schedule.set_paused(self._trace.paused)
        return self._trace.seq

    def play(self, route: Route, new: NewEvent) -> int:
        reached = self.console.follow(route)
        piece: Piece = {"episode": self._trace.now.place.episode, "steps": encode(route)}
        new = new._replace(payload={"position": position(self.console)})
        seq = self._moved(new, piece, sum(step.hold > 0 for step in route))
        self._ago = {key: len(route) - taken for key, taken in reached.items()}
        self._frames += frames_in(route)
        if self._frames >= SNAPSHOT_FRAMES:
            self._snapshot()
        return seq

    def go(self, seq: int, lead: Route, new: NewEvent) -> int:
        """Begins a branch just after an event or, given a `lead`, at its end from power-on."""
        moment = self._trace.moments[seq]
        self._snapshots.go(self.console, self._branches.legs(moment.place), self._trace.now.place)
        self.console.follow(lead)
        piece: Piece = {"episode": len(self._branches), "steps": ""}
        if moment.frame:
            piece["from"] = moment.place
        else:
            piece["lead"] = encode(lead)
        seq = self._moved(new, piece, 0)
        self._ago = {}
        self._snapshot()
        return seq

    def keep_schedule(self, seal: bool = False) -> None:
        """Admits discoveries, and writes a checkpoint if one is due or asked for.

        Neither holds anything that the ledger lacks, so after a storage error they can wait.
        """
        with suppress(OSError):
            if self._admit() or seal:
                self.seal()
            else:
                self._recorder.keep_schedule(self.seal)

    def seal(self) -> None:
        """Writes a checkpoint, unless nothing has happened since the last."""
        self._admit()
        self._reader.refresh()
        if self._trace.now.type == "checkpoint":
            return
        snapshot, seq = self._snapshot(), self._trace.seq
        place = {"seq": seq, "place": self._trace.now.place, "latched": snapshot.latched}
        files = {
            _CONSOLE: snapshot.state,
            _PLACE: canonical(place),
            MEMORY: self._reader.memory(seq) or b"null",
            AGENT: canonical(self._trace.agent),
        }
        try:
            self._recorder.checkpoint(files, updates=0)
        finally:
            self._reader.refresh()

    def _admit(self) -> bool:
        """Judges what the last request reached, or a load brought. Says if there was any."""
        ago, self._ago = self._ago, {}
        latched, place = self.console.referee.latched, self._trace.now.place
        unjudged = [key for key in latched if key in ago or key not in self._judged]
        new = self._recorder.worth_replaying(unjudged) if unjudged else []
        if new:
            route = self._branches.route(place)
            candidate = Candidate(
                milestones=new,
                latched=latched,
                origin="",
                route=route,
                steps_to={key: len(route) - steps for key, steps in ago.items()},
                place_before=lambda steps: self._branches.before(place, steps) or Place(0, 0),
                actions=self._recorder.actions,
            )
            self._recorder.discover(candidate)
        self._judged.update(unjudged)
        return bool(new)

    def _moved(self, new: NewEvent, piece: Piece, actions: int) -> int:
        self.overview = visible_state(self.console, self._sights)
        piece["ram"] = self.console.emulator.ram_sha256()[:RAM_DIGITS]
        piece["screen"] = self.overview["screen_sha256"]
        try:
            return self.write(new, piece, actions)
        except OSError:
            self._return()
            raise

    def _return(self) -> None:
        """Puts the console where the ledger says that it is."""
        self._snapshots.go(self.console, self._branches.legs(self._trace.now.place))
        self.overview = visible_state(self.console, self._sights)

    def _stored(self, memory: bytes, changes_branch: bool) -> dict[str, Any]:
        base = 0 if changes_branch else self._trace.now.memory
        before = self._reader.memory(self._trace.seq) if base else b""
        if base and memory == before:
            return {}
        if base and self._trace.chains[base] >= memories.MAX_CHAIN:
            base, before = 0, b""
        return memories.pack(memory, base, before)

    def _snapshot(self) -> Snapshot:
        place, self._frames = self._trace.now.place, 0
        snapshot = self._snapshots.get(place) or self.console.snapshot()
        self._snapshots.keep(*place, snapshot)
        return snapshot

    def _keep(self, files: Mapping[str, bytes]) -> None:
        facts = json.loads(files[_PLACE])
        place, snapshot = Place(*facts["place"]), Snapshot(files[_CONSOLE], tuple(facts["latched"]))
        self._snapshots.keep(*place, snapshot)
