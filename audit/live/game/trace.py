"""A live game's ledger as numbered events. This folds entries, and reads no file."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from audit.envs.gameboy.episodes import EpisodeTree
from audit.envs.gameboy.steps import Step, decode, frames_in
from audit.envs.routes import Place
from audit.live.game.calls import STARTED
from audit.live.game.moves import write_steps
from audit.record.entry_types import Entry, Piece
from audit.record.usage import MODEL_CALLS

Event = dict[str, Any]

OWN_TYPES = frozenset(
    {
        *("action", "loaded", "saved", "milestone", "checkpoint", "turn_started"),
        *("turn_finished", "memory", "agent", "paused", "speed", "lifecycle"),
    }
)
"""The types of event that only the game writes."""


class EventIndex(NamedTuple):
    """Where an event is in the ledger, and how the game stood just after it."""

    type: str
    offset: int
    turn: int | None
    place: Place
    frame: int
    memory: int
    """The event that holds the agent's memory; 0 if it has none."""


@dataclass(slots=True)
class Turn:
    number: int
    first_seq: int
    last_seq: int
    started: str
    types: set[str] = field(default_factory=set)


@dataclass
class Branch:
    kind: str
    """How it began: `start`, `load`, `rewind` or `branch`."""
    name: str | None = None
    origin: Place | None = None
    from_seq: int | None = None
    first_seq: int = 0
    last_seq: int = 0
    actions: int = 0
    steps: list[Step] = field(default_factory=list)


class Branches(EpisodeTree[Branch]):
    """The episodes of a live game."""

    @property
    def current(self) -> Branch:
        return self[len(self) - 1]

    def recent(self, place: Place | None, count: int) -> list[int]:
        """The last buttons on the way to a place, newest last."""
        buttons: list[int] = []
        while place is not None and len(buttons) < count:
            branch, taken = self[place.episode], place.steps
            while taken and len(buttons) < count:
                taken -= 1
                if branch.steps[taken].hold:
                    buttons.append(branch.steps[taken].button)
            place = branch.origin
        return buttons[::-1]


class Trace:
    def __init__(self) -> None:
        self.moments = [EventIndex("", 0, None, Place(0, 0), 0, 0)]
        """By `seq`. The first stands for power-on."""
        self.branches = Branches({0: Branch("start")})
        self.turns: list[Turn] = []
        self.open_turn: int | None = None
        self.saves: dict[str, int] = {}
        self.landmarks: list[int] = []
        """The saves, discoveries and checkpoints."""
        self.requests: dict[str, tuple[str, int]] = {}
        """For each idempotency key, what was asked and the event that answered."""
        self.chains: dict[int, int] = {}
        """For each event with a memory, how many versions that rests on."""
        self.agent: dict[str, Any] = {}
        self.opening_load: str | None = None
        """The save that the agent loaded before it did anything else to the game."""
        self._agent_moved = False
        self.paused, self.speed = False, "max"
        self.limits: dict[str, float] = {}
        """What a person has allowed its agent to spend on models."""
        self.open_calls: dict[str, Any] = {}
        """The model of each call that has started and not ended."""
        self.abandoned_calls: set[str] = set()
        """Those that the game gave up on. The agent may yet tell how they ended."""
        self.moved_by_person = False
        """Whether a person has pressed since the agent last did."""
        self.joined = False
        """Whether an agent that was started by hand has promised heartbeats."""
        self.launched = False
        """Whether a server has launched its agent."""
        self.ending: dict[str, Any] | None = None
        """The payload of the event that said that play is over."""

    @property
    def seq(self) -> int:
        return len(self.moments) - 1

    @property
    def now(self) -> EventIndex:
        return self.moments[-1]

    def take(self, entry: Entry, offset: int) -> None:
        """Raises LookupError, TypeError or ValueError for an entry that cannot come next."""
        if entry["type"] == "forked":
            self.ending = None
        if (event := event_in(entry)) is None:
            return
        kind, payload, seq = event["type"], event["payload"], len(self.moments)
        _, _, _, place, frame, memory = self.now
        if (entry["type"] == "actions") != (kind in ("loaded", "action")):
            raise ValueError(f"an event of type {kind!r} does not go with its entry's steps")
        if entry["type"] == "actions" and kind == "loaded":
            place, frame, memory = self._begin_branch(entry["pieces"], payload)
        elif entry["type"] == "actions":
            place, frame = self._extend_branch(entry["pieces"], entry["count"])
        elif kind == "turn_started":
            self.open_turn = len(self.turns) + 1
        if "memory" in event:
            base, memory = event["memory"]["base"], seq
            self.chains[seq] = self.chains[base] + 1 if base else 0
        self.moments.append(EventIndex(kind, offset, self.open_turn, place, frame, memory))
        # Other threads may be reading, so only now is the event referred to.
        if kind == "turn_started":
            self.turns.append(Turn(len(self.turns) + 1, seq, seq, entry["time"]))
        self.branches.current.last_seq = seq
        if self.open_turn:
            self.turns[-1].last_seq = seq
            self.turns[-1].types.add(kind)
        if "request" in event:
            self.requests[event["request"][0]] = event["request"][1], seq
        if entry["type"] == "actions" and event["by"] == "agent" and not self._agent_moved:
            self._agent_moved, self.opening_load = True, payload.get("name")
        if kind == "action":
            self.moved_by_person = event["by"] == "human"
        if isinstance(payload.get("call"), str):
            self._note_call(kind, payload, event["by"])
        self._note(kind, payload, seq)

    def event(self, seq: int, entry: Entry) -> Event:
        """The event with this number, from the entry at its offset."""
        moment, stored = self.moments[seq], event_in(entry) or {}
        payload = stored["payload"]
        for piece in entry["pieces"] if entry["type"] == "actions" else ():
            payload = payload | {"screen_sha256": piece["screen"]}
            if route := decode(piece["steps"]):
                payload |= {"steps": write_steps(route), "frames": frames_in(route)}
        return {
            "seq": seq,
            "time": entry["time"],
            "type": moment.type,
            "by": stored["by"],
            "turn": moment.turn,
            "branch": moment.place.episode,
            "frame": moment.frame,
            "payload": payload,
        }

    def _begin_branch(self, pieces: list[Piece], told: Event) -> tuple[Place, int, int]:
        (piece,), seq = pieces, len(self.moments)
        branch = Branch(told["kind"], told["name"], first_seq=seq, from_seq=told["seq"])
        branch.steps += decode(piece.get("lead", ""))
        source = self.moments[told["seq"] or 0]
        if source.frame:
            branch.origin = source.place
        origin = Place(*piece["from"]) if "from" in piece else None
        if (piece["episode"], origin, piece["steps"]) != (len(self.branches), branch.origin, ""):
            raise ValueError("the load does not begin the next episode where it says")
        if branch.steps and (told["seq"] is not None or told["source"] == "run"):
            raise ValueError("the load brings steps that this run did not play")
        self.branches[len(self.branches)] = branch
        place = Place(piece["episode"], len(branch.steps))
        return place, source.frame + frames_in(branch.steps), source.memory

    def _extend_branch(self, pieces: list[Piece], count: int) -> tuple[Place, int]:
        (piece,), branch = pieces, self.branches.current
        if piece["episode"] != len(self.branches) - 1 or piece.keys() & {"from", "lead", "state"}:
            raise ValueError("the steps do not go on with the open episode")
        route = decode(piece["steps"])
        branch.steps += route
        branch.actions += count
        return Place(piece["episode"], len(branch.steps)), self.now.frame + frames_in(route)

    def _note_call(self, kind: str, payload: Event, by: str) -> None:
        name = payload["call"]
        if kind == STARTED:
            self.open_calls[name] = payload.get("model")
        elif kind in MODEL_CALLS:
            self.open_calls.pop(name, None)
            (self.abandoned_calls.add if by == "system" else self.abandoned_calls.discard)(name)

    def _note(self, kind: str, payload: Event, seq: int) -> None:
        if kind in ("saved", "checkpoint") or (kind == "milestone" and payload["admitted"]):
            self.landmarks.append(seq)
        match kind:
            case "saved":
                self.saves[payload["name"]] = seq
            case "turn_finished":
                self.open_turn = None
            case "agent":
                self.agent = payload
            case "paused":
                self.paused = payload["paused"]
            case "speed":
                self.speed = payload["speed"]
            case "lifecycle" if payload["what"] == "allowed":
                self.limits = self.limits | payload["limits"]
            case "lifecycle" if payload["what"] == "agent_joined":
                self.joined = True
            case "lifecycle" if payload["what"] == "over":
                self.ending = payload
            case "lifecycle" if payload["what"] in ("agent_started", "agent_died"):
                self.launched = True


def event_in(entry: Entry) -> Event | None:
    """The event that an entry holds or, for the entries that every run has, stands for."""
    payload: dict[str, Any]
    match entry["type"]:
        case "actions" | "event":
            return dict(entry["event"])
        case "skill" | "rejected":
            kind = "milestone"
            payload = {"milestones": entry["milestones"], "admitted": entry["type"] == "skill"}
        case "checkpoint":
            kind, payload = "checkpoint", {"number": entry["number"]}
        case "continued":
            kind, payload = "lifecycle", {"what": "resumed", "detail": None}
        case "ended":
            kind, payload = "lifecycle", {"what": entry["status"], "detail": entry["reason"]}
        case _:
            return None
    return {"type": kind, "by": "system", "payload": payload}
