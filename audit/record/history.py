"""What a ledger amounts to. The writer and every reader fold entries with this one class.

Work is *sealed* by the checkpoint or the closing entry that follows it. When a run goes back to a
checkpoint, the work since then stays in the ledger, and is *abandoned*. A live game never goes
back: its buttons name its state, so it is *continued* from its last line.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from audit.base.stored import damage
from audit.record.ledger import BrokenChainError, Entry, Position, read_entries
from audit.record.usage import Tally

FORMAT = 1
CLAIMS = ("activity", "discovery", "retention", "composition")

_NOT_POWER_ON = ("from", "lead", "state")


@dataclass(frozen=True)
class Work:
    """All that a run had done at one line of its ledger."""

    actions: int = 0
    restores: int = 0
    episodes: int = 0
    """No episode of this number or a higher one has had a piece yet."""
    skills: tuple[Entry, ...] = ()
    rejections: tuple[Entry, ...] = ()
    sittings: tuple[Entry, ...] = ()
    checkpoint: Entry | None = None
    claims: dict[str, bool] = field(default_factory=lambda: dict.fromkeys(CLAIMS, False))


@dataclass(frozen=True)
class Sealed:
    """A checkpoint's place in the ledger."""

    entry: Entry
    start: Entry
    """The `started` or `forked` entry under which it was written."""
    before: Position
    work: Work


@dataclass(frozen=True)
class LeftAttempts:
    """A sitting's attempts, which are read from its line whenever they are wanted."""

    ledger: Path
    before: Position
    head: str

    @property
    def place(self) -> tuple[int, int, str, str]:
        return self.before.entries, self.before.bytes, self.before.head, self.head

    def __iter__(self) -> Iterator[Entry]:
        with self.ledger.open("rb") as file, suppress(BrokenChainError, StopIteration):
            entry, after = next(read_entries(file, self.before))
            if after.head == self.head:
                attempts: list[Entry] = entry["attempts"]
                return iter(attempts)
        line = self.before.entries + 1
        raise damage(self.ledger, "altered", f"line {line} was altered or moved", line)


@dataclass
class History:
    position: Position = field(default_factory=Position)
    run: str = ""
    """The hash of the line that started or forked this run."""
    starts: list[Entry] = field(default_factory=list)
    status: str = "running"
    reason: str | None = None
    work: Work = field(default_factory=Work)
    sealed: Work = field(default_factory=Work)
    observed_actions: int = 0
    checkpoints: dict[int, Sealed] = field(default_factory=dict)
    """Those that should be on disk, by number, oldest first."""
    first_checkpoint: Entry | None = None
    checkpoints_written: int = 0
    abandoned: list[range] = field(default_factory=list)
    """Line numbers, counted from 0."""
    resumes: int = 0
    tally: Tally = field(default_factory=Tally)
    """Of a live game's events."""
    last_time: str = ""
    ledger: Path | None = None
    """If given, the history is *lean*: it leaves each sitting's attempts there."""

    @property
    def start(self) -> Entry:
        return self.starts[-1]

    @property
    def finished(self) -> bool:
        return self.status == "finished"

    def apply(self, entry: Entry, after: Position) -> None:
        """Takes in the next entry. Raises ValueError or KeyError if it cannot come next."""
        kind = entry["type"]
        if (kind == "started") != (self.position.entries == 0):
            raise ValueError("a ledger has one 'started' entry, its first")
        if self.finished and (kind != "sitting" or entry["kind"] != "further"):
            raise ValueError("only a further sitting can follow the end of a run")
        if kind not in _APPLY:
            raise ValueError(f"no entry is called {kind!r}")
        _APPLY[kind](self, entry, after)
        self.position, self.last_time = after, entry["time"]

    def is_abandoned(self, line: int) -> bool:
        return any(line in lines for lines in self.abandoned)

    def before_episode(self, episode: int) -> Position:
        """A late point that no piece of this episode, or of a later one, comes before."""
        held = reversed(self.checkpoints.values())
        return next((each.before for each in held if each.work.episodes <= episode), Position())

    def seal(self) -> dict[str, Any]:
        """The contents of seal.json: the ledger's length and head, and a summary for listings."""
        checkpoint = self.sealed.checkpoint or {}
        return {
            "version": FORMAT,
            "run": self.run,
            "ledger": asdict(self.position),
            "name": self.start["declaration"]["name"],
            "variant": self.start["variant"],
            "seed": self.start["seed"],
            "status": self.status,
            "reason": self.reason,
            "actions": self.sealed.actions,
            "observed_actions": self.observed_actions,
            "checkpoint": checkpoint.get("number"),
            "model_sha256": checkpoint.get("model_sha256"),
            "optimizer_sha256": checkpoint.get("optimizer_sha256"),
            "milestones": [key for skill in self.sealed.skills for key in skill["milestones"]],
            "claims": self.sealed.claims,
        }

    def _started(self, entry: Entry, after: Position) -> None:
        if entry["version"] != FORMAT:
            raise ValueError(f"format {entry['version']} needs a newer playaudit")
        self.run = after.head
        self.starts.append(entry)

    def _forked(self, entry: Entry, after: Position) -> None:
        """The child's ledger is its parent's up to a checkpoint, and it has that one alone."""
        self._started(entry, after)
        number = entry["parent"]["checkpoint"]
        self.checkpoints = {number: self.checkpoints[number]}

    def _actions(self, entry: Entry, after: Position) -> None:
        work = self.work
        actions, restores, episodes = work.actions + entry["count"], work.restores, work.episodes
        for piece in entry["pieces"]:
            restores += not piece.keys().isdisjoint(_NOT_POWER_ON)
            if piece["episode"] >= episodes:
                episodes = piece["episode"] + 1
        self.work = replace(work, actions=actions, restores=restores, episodes=episodes)
        self.observed_actions += entry["count"]
        if "event" in entry:
            self._event(entry, after)

    def _event(self, entry: Entry, after: Position) -> None:
        self.tally = self.tally.plus(entry)

    def _metrics(self, entry: Entry, after: Position) -> None:
        """Points are many, so they are left in the ledger for those who stream them."""

    def _skill(self, entry: Entry, after: Position) -> None:
        self.work = replace(self.work, skills=(*self.work.skills, entry))

    def _rejected(self, entry: Entry, after: Position) -> None:
        self.work = replace(self.work, rejections=(*self.work.rejections, entry))

    def _sitting(self, entry: Entry, after: Position) -> None:
        newest = self.work.checkpoint or {}
        if any(entry[key] != newest[key] for key in ("actions", "model_sha256")):
            raise ValueError("the sitting was not sat by the newest checkpoint")
        if self.ledger is not None:
            entry = entry | {"attempts": LeftAttempts(self.ledger, self.position, after.head)}
        self.work = replace(self.work, sittings=(*self.work.sittings, entry))
        if self.finished:
            self.sealed = self.work

    def _checkpoint(self, entry: Entry, after: Position) -> None:
        if entry["number"] != self.checkpoints_written:
            raise ValueError(f"checkpoint {self.checkpoints_written} should come next")
        self.sealed = self.work = replace(self.work, checkpoint=entry, claims=entry["claims"])
        self.checkpoints[entry["number"]] = Sealed(entry, self.start, self.position, self.work)
        self.first_checkpoint = self.first_checkpoint or entry
        self.checkpoints_written += 1

    def _pruned(self, entry: Entry, after: Position) -> None:
        if not set(entry["checkpoints"]) <= set(list(self.checkpoints)[1:-1]):
            raise ValueError("the first and the newest checkpoint are never pruned")
        for number in entry["checkpoints"]:
            del self.checkpoints[number]

    def _resumed(self, entry: Entry, after: Position) -> None:
        if self.start["declaration"]["agent"]["kind"] == "live":
            raise ValueError("a live game abandons nothing")
        number = entry["checkpoint"]
        kept = self.checkpoints[number] if number is not None else None
        self.abandoned.append(range(kept.before.entries + 1 if kept else 1, self.position.entries))
        self.checkpoints = {n: each for n, each in self.checkpoints.items() if kept and n <= number}
        self.sealed = self.work = kept.work if kept else Work()
        self._continued(entry, after)

    def _continued(self, entry: Entry, after: Position) -> None:
        self.status, self.reason = "running", None
        self.resumes += 1

    def _ended(self, entry: Entry, after: Position) -> None:
        self.status, self.reason = entry["status"], entry["reason"]
        if self.finished:
            self.sealed = self.work = replace(self.work, claims=entry["claims"])


_APPLY = {
    "started": History._started,
    "forked": History._forked,
    "actions": History._actions,
    "event": History._event,
    "metrics": History._metrics,
    "skill": History._skill,
    "rejected": History._rejected,
    "sitting": History._sitting,
    "checkpoint": History._checkpoint,
    "pruned": History._pruned,
    "resumed": History._resumed,
    "continued": History._continued,
    "ended": History._ended,
}
