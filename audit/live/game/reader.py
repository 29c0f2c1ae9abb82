"""Reading a live game, whether it is open or not: its events, turns, memories and screens.

Only an index is held. An event is read from the ledger, and a screen is played again.
"""

import json
import os
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, TypeVar

from audit.base.hashing import json_sha256
from audit.base.stored import damage
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.snapshots import SnapshotCache
from audit.envs.routes import Place
from audit.live.game import memories
from audit.live.game.observations import RECENT, State, png, visible_state
from audit.live.game.refusals import Refusal
from audit.live.game.trace import OWN_TYPES, Event, Trace, Turn
from audit.record.entry_types import Entry
from audit.record.folder import LEDGER, RunFolder
from audit.record.history import History
from audit.record.ledger import BrokenChainError, Position, read_entries

Seen = TypeVar("Seen")

ID_DIGITS = 12
TURN_EVENTS = 200
"""The most events that come with a turn. The rest are paged by `seq`."""
PAGE_BYTES = 8 * 1024 * 1024
"""A page ends early once it has passed this size."""

SNAPSHOT_FRAMES = 2400
"""Between two snapshots. Taking one costs about 400 frames."""

_SCREENS_KEPT = 512


class TraceReader:
    """Any thread may read. `game_of` finds the ROM, which only screens and states need."""

    def __init__(self, folder: RunFolder, game_of: Callable[[Profile], Game]) -> None:
        self.folder, self.history, self.trace = folder, History(), Trace()
        self.snapshots = SnapshotCache(SNAPSHOT_FRAMES)
        self._game_of = game_of
        self._reading, self._viewing = threading.RLock(), threading.Lock()
        self._torn: tuple[int, int] | None = None
        """The ledger's size and time, when its last line was found torn."""
        self._at: Place | None = None
        self._newest_memory = 0, b""
        self._png = lru_cache(_SCREENS_KEPT)(lambda place: self._view(place, png))
        self.refresh()
        if not self.history.starts:
            raise damage(folder.path / LEDGER, "altered", "it is empty")
        self.declaration = self.history.declaration
        self.profile = Profile.from_json(self.history.start["profile"])

    @property
    def id(self) -> str:
        return self.history.run[:ID_DIGITS]

    def refresh(self) -> None:
        """Takes in the lines that were added since the last time."""
        with self._reading, self.folder.open_ledger() as ledger:
            stat = os.fstat(ledger.fileno())
            if (stamp := (stat.st_size, stat.st_mtime_ns)) == self._torn:
                return
            try:
                for entry, after in read_entries(ledger, self.history.position):
                    self.take(entry, after)
            except BrokenChainError:
                self.folder.read_history()  # which raises, unless the last line is merely torn
                self._torn = stamp

    def take(self, entry: Entry, after: Position) -> None:
        """Takes in the next line, unless it has been already. The writer need not read its own."""
        with self._reading:
            if after.entries <= (before := self.history.position).entries:
                return
            try:
                self.history.apply(entry, after)
                self.trace.take(entry, before.bytes)
            except (LookupError, TypeError, ValueError) as error:
                message = f"line {after.entries} is no event of this game: {error}"
                raise damage(self.folder.path / LEDGER, "altered", message, after.entries) from None

    def event(self, seq: int) -> Event:
        return self._events([seq])[0]

    def events(self, after: int, limit: int, types: Collection[str] = ()) -> dict[str, Any]:
        moments, last = self.trace.moments, self.trace.seq
        wanted = (n for n in range(after + 1, last + 1) if not types or moments[n].type in types)
        found = list(islice(wanted, limit + 1))
        events = self._events(found[:limit])
        return {"events": events, "last_seq": last, "more": len(found) > len(events)}

    def search(self, text: str, after: int) -> dict[str, Any]:
        """The agent's own events in which some text holds this one, in any letter case."""
        moments, last, found = self.trace.moments, self.trace.seq, []
        own = [n for n in range(after + 1, last + 1) if moments[n].type not in OWN_TYPES]
        while own:
            entries = self._entries(own[:1000])
            payloads = zip(own, (entry["event"]["payload"] for entry in entries), strict=False)
            found += [seq for seq, payload in payloads if _holds(payload, text.lower())]
            del own[: len(entries)]
        return {"seqs": found, "last_seq": last}

    def turns(
        self, after: int, before: int | None, limit: int, has: Collection[str] = ()
    ) -> dict[str, Any]:
        """The first turns above `after` or, given `before`, the last ones below that."""
        turns = self.trace.turns
        span = turns[after:] if before is None else turns[after : max(before - 1, 0)][::-1]
        wanted = (turn for turn in span if not has or not turn.types.isdisjoint(has))
        found, page, size = list(islice(wanted, limit + 1)), [], 0
        for turn in found[:limit]:
            page.append(self._turn(turn))
            size += self._bytes(turn)
            if size > PAGE_BYTES:
                break
        page.sort(key=lambda turn: turn["number"])
        return {"turns": page, "total": len(turns), "more": len(found) > len(page)}

    def turn(self, number: int) -> dict[str, Any]:
        if not 1 <= number <= len(turns := self.trace.turns):
            raise Refusal("not_found", f"there is no turn {number}", f"there are {len(turns):,}")
        return self._turn(turns[number - 1])

    def branches(self) -> list[dict[str, Any]]:
        branches, moments = list(self.trace.branches.values()), self.trace.moments
        return [
            {
                "id": number,
                "parent": None if each.from_seq is None else moments[each.from_seq].place.episode,
                **{key: getattr(each, key) for key in ("kind", "name", "from_seq", "actions")},
                "first_seq": each.first_seq,
                "last_seq": each.last_seq,
                "current": each is branches[-1],
            }
            for number, each in enumerate(branches)
        ]

    def landmarks(self) -> list[dict[str, Any]]:
        """The saves and discoveries, and the checkpoints that none of them or a pause caused."""
        found, moments = [], self.trace.moments
        for event in map(self.event, list(self.trace.landmarks)):
            kind, payload, seq = event["type"], event["payload"], event["seq"]
            beside = [moment.type for moment in moments[seq - 1 : seq + 2]]
            if kind == "saved" and self.trace.saves[payload["name"]] != seq:
                continue  # a later save has taken its name
            if kind != "checkpoint":
                name = payload["name"] if kind == "saved" else " and ".join(payload["labels"])
            elif beside[0] not in ("saved", "milestone") and "paused" not in beside:
                name = f"checkpoint {payload['number']}"
            else:
                continue
            facts = {key: event[key] for key in ("seq", "frame", "branch", "time")}
            found.append({"kind": "save" if kind == "saved" else kind, "name": name} | facts)
        return found

    def memory(self, seq: int) -> bytes:
        """The agent's memory as it was just after an event, as JSON. Empty if it had none."""
        holder = base = self.trace.moments[seq].memory
        (known, newest), chain = self._newest_memory, []
        while base and base != known:
            chain.append(self._entries([base])[0]["event"]["memory"])
            base = chain[-1]["base"]
        memory = newest if base else b""
        for stored in reversed(chain):
            memory = memories.unpack(stored, memory)
        self._newest_memory = holder, memory
        return memory

    def check_sight(self, by: str) -> None:
        if by == "agent" and "pixels" not in self.declaration.sees:
            message = "a screenshot needs the sight 'pixels', which is not declared"
            raise Refusal("forbidden", message, "add it to 'sees'")

    def screen(self, seq: int) -> bytes:
        return self._png(self.place(seq))

    def state(self, seq: int, console: Console | None = None) -> State:
        """What the agent may know just after an event. `console` is one that is already there."""
        place = self.place(seq)
        recent = self.trace.branches.recent(place, RECENT)

        def look(console: Console) -> State:
            return visible_state(console, self.declaration.sees, recent)

        where = {"seq": seq, "branch": place.episode, "frame": self.trace.moments[seq].frame}
        return where | (look(console) if console else self._view(place, look))

    def answer(self, seq: int, console: Console | None = None) -> dict[str, Any]:
        """What the request that made an event was told, but for whether play is over."""
        moment = self.trace.moments[seq]
        if moment.type not in ("action", "loaded"):
            return self.event(seq)
        answer = {"seq": seq, "state": self.state(seq, console)}
        return answer if moment.type == "action" else answer | self.recall(seq)

    def recall(self, seq: int) -> dict[str, Any]:
        memory = json.loads(self.memory(seq) or "null")
        return {"branch": self.trace.moments[seq].place.episode, "memory": memory}

    def place(self, seq: int) -> Place:
        if not 0 <= seq <= self.trace.seq:
            raise Refusal("not_found", f"there is no event {seq}", f"give 0 to {self.trace.seq}")
        return self.trace.moments[seq].place

    @cached_property
    def _console(self) -> Console:
        return Console(self._game_of(self.profile))

    def _view(self, place: Place, look: Callable[[Console], Seen]) -> Seen:
        with self._viewing:
            console, at, self._at = self._console, self._at, None
            self.snapshots.go(console, self.trace.branches.legs(place), at)
            self._at = place
            return look(console)

    def _turn(self, turn: Turn) -> dict[str, Any]:
        first, last = turn.first_seq, turn.last_seq
        events = self._events(range(first, last + 1)[:TURN_EVENTS])
        end = events[-1] if events[-1]["seq"] == last else self.event(last)
        closed = end["payload"] if end["type"] == "turn_finished" else {}
        return {
            "number": turn.number,
            "goal": events[0]["payload"]["goal"],
            "status": closed.get("status", "open"),
            "branch": events[0]["branch"],
            "first_seq": first,
            "last_seq": last,
            "elapsed_ms": closed.get("elapsed_ms"),
            "events": events,
            "more": events[-1]["seq"] < last,
        }

    def _bytes(self, turn: Turn) -> int:
        moments = self.trace.moments
        return moments[turn.last_seq].offset - moments[turn.first_seq].offset

    def _events(self, numbers: Sequence[int]) -> list[Event]:
        events = list(map(self.trace.event, numbers, self._entries(numbers)))
        for event in events:
            if event["type"] == "milestone":
                found = map(self.profile.milestones.__getitem__, event["payload"]["milestones"])
                event["payload"]["labels"] = [milestone.label for milestone in found]
        return events

    def _entries(self, numbers: Iterable[int]) -> list[Any]:
        """As many of these events' entries as fit a page."""
        entries, size = [], 0
        with self.folder.open_ledger() as ledger:
            for seq in numbers:
                ledger.seek(self.trace.moments[seq].offset)
                line = ledger.readline()
                entries.append(json.loads(line)["entry"])
                if (size := size + len(line)) > PAGE_BYTES:
                    break
        return entries


def key_digest(by: str, key: str) -> str:
    """How an idempotency key is stored. A person's and an agent's cannot collide."""
    return json_sha256([by, key])[:32]


def _holds(value: Any, text: str) -> bool:
    if isinstance(value, dict | list):
        return any(
            _holds(each, text) for each in (value.values() if isinstance(value, dict) else value)
        )
    return isinstance(value, str) and text in value.lower()
