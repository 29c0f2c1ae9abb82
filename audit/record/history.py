"""What a ledger amounts to. The writer and every reader fold entries with this one class.

Work is *sealed* by the checkpoint or the closing entry that follows it. When a run goes back to a
checkpoint, the work since then stays in the ledger, and is *abandoned*. A live game never goes
back: its buttons name its state, so it is *continued* from its last line.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from audit.base.stored import damage
from audit.declare.declaration import Declaration
from audit.declare.kinds import traits_of
from audit.record.entry_types import (
    ActionsEntry,
    CheckpointEntry,
    EndedEntry,
    Entry,
    Json,
    RejectedEntry,
    SittingEntry,
    SkillEntry,
    StartEntry,
)
from audit.record.ledger import BrokenChainError, Position, read_entries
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
    skills: tuple[SkillEntry, ...] = ()
    rejections: tuple[RejectedEntry, ...] = ()
    sittings: tuple[SittingEntry, ...] = ()
    checkpoint: CheckpointEntry | None = None
    claims: dict[str, bool] = field(default_factory=lambda: dict.fromkeys(CLAIMS, False))
    mean_return: float | None = None
    """As the closing entry gives it."""

    @property
    def milestones(self) -> list[str]:
        return [key for skill in self.skills for key in skill["milestones"]]

    @property
    def replayed(self) -> int:
        """The actions spent on admitting and shortening its skills."""
        return sum(skill["replayed"] for skill in self.skills)


@dataclass(frozen=True)
class Sealed:
    """A checkpoint's place in the ledger."""

    entry: CheckpointEntry
    start: StartEntry
    """The `started` or `forked` entry under which it was written."""
    before: Position
    work: Work


@dataclass(frozen=True)
class LazyAttempts:
    """A sitting's attempts, which are read from its line whenever they are wanted."""

    ledger: Path
    before: Position
    head: str

    @property
    def place(self) -> tuple[int, int, str, str]:
        return self.before.entries, self.before.bytes, self.before.head, self.head

    def __iter__(self) -> Iterator[Json]:
        with self.ledger.open("rb") as file, suppress(BrokenChainError, StopIteration):
            entry, after = next(read_entries(file, self.before))
            if after.head == self.head and entry["type"] == "sitting":
                return iter(entry["attempts"])
        line = self.before.entries + 1
        raise damage(self.ledger, "altered", f"line {line} was altered or moved", line)


@dataclass
class History:
    position: Position = field(default_factory=Position)
    run: str = ""
    """The hash of the line that started or forked this run."""
    starts: list[StartEntry] = field(default_factory=list)
    status: str = "running"
    reason: str | None = None
    work: Work = field(default_factory=Work)
    sealed: Work = field(default_factory=Work)
    observed_actions: int = 0
    checkpoints: dict[int, Sealed] = field(default_factory=dict)
    """Those that should be on disk, by number, oldest first."""
    first_checkpoint: CheckpointEntry | None = None
    checkpoints_written: int = 0
    abandoned: list[range] = field(default_factory=list)
    """Line numbers, counted from 0."""
    resumes: int = 0
    final_starts: list[str] = field(default_factory=list)
    """The series of each `final_started` entry, abandoned or not, and of a parent's later ones."""
    tally: Tally = field(default_factory=Tally)
    """Of a live game's events."""
    last_time: str = ""
    ledger: Path | None = None
    """If given, the history is *lean*: it leaves each sitting's attempts there."""

    @property
    def start(self) -> StartEntry:
        return self.starts[-1]

    @property
    def declaration(self) -> Declaration:
        return Declaration.from_json(self.start["declaration"])

    @property
    def keeps_all_work(self) -> bool:
        """Whether it is a live game, whose unsealed work stands too."""
        return traits_of(self.start["declaration"]).plays_live

    @property
    def finished(self) -> bool:
        return self.status == "finished"

    def apply(self, entry: Entry, after: Position) -> None:
        """Takes in the next entry. Raises ValueError or KeyError if it cannot come next."""
        if (entry["type"] == "started") != (self.position.entries == 0):
            raise ValueError("a ledger has one 'started' entry, its first")
        if self.finished and not self._may_follow_the_end(entry):
            raise ValueError("only a further sitting can follow the end of a run")
        match entry["type"]:
            case "started" | "forked":
                self._start(entry, after)
            case "actions":
                self._actions(entry)
            case "event":
                self.tally = self.tally.plus(entry["event"])
            case "final_started":
                self.final_starts.append(entry["series"])
            case "metrics" | "attempt":
                pass  # these are many, so they are left in the ledger for those who stream them
            case "skill":
                self.work = replace(self.work, skills=(*self.work.skills, entry))
            case "rejected":
                self.work = replace(self.work, rejections=(*self.work.rejections, entry))
            case "sitting":
                self._sitting(entry, after)
            case "checkpoint":
                self._checkpoint(entry)
            case "pruned":
                self._prune(entry["checkpoints"])
            case "resumed":
                self._go_back(entry["checkpoint"])
            case "continued":
                self._go_on()
            case "ended":
                self._end(entry)
            case unknown:
                raise ValueError(f"no entry is called {unknown!r}")
        self.position, self.last_time = after, entry["time"]

    def is_abandoned(self, line: int) -> bool:
        return any(line in lines for lines in self.abandoned)

    def forked_with(self, number: int) -> list[int]:
        """The checkpoints of a fork at this one. The untrained control needs the first."""
        first = [min(self.checkpoints)] if self.start["rules"] > 1 else []
        return sorted({*first, number})

    def before_episode(self, episode: int) -> Position:
        """A late point that no piece of this episode, or of a later one, comes before."""
        held = reversed(self.checkpoints.values())
        return next((each.before for each in held if each.work.episodes <= episode), Position())

    def seal(self) -> dict[str, Any]:
        """The contents of seal.json: the ledger's length and head, and a summary for listings."""
        checkpoint: Mapping[str, Any] = self.sealed.checkpoint or {}
        result: dict[str, Any] = (
            {} if self.sealed.mean_return is None else {"mean_return": self.sealed.mean_return}
        )
        return result | {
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
            "milestones": self.sealed.milestones,
            "claims": self.sealed.claims,
        }

    def _may_follow_the_end(self, entry: Entry) -> bool:
        """An own loop may train on. Its final sitting is then abandoned, and its start stands."""
        if entry["type"] == "resumed":
            own_loop = traits_of(self.start["declaration"]).own_loop and self.start["rules"] > 1
            return own_loop and entry["checkpoint"] == max(self.checkpoints)
        return entry["type"] == "sitting" and entry["kind"] == "further"

    def _start(self, entry: StartEntry, after: Position) -> None:
        if entry["version"] != FORMAT:
            raise ValueError(f"format {entry['version']} needs a newer playaudit")
        self.run = after.head
        self.starts.append(entry)
        if entry["type"] == "forked":
            # The child's ledger is its parent's up to a checkpoint.
            kept = self.forked_with(entry["parent"]["checkpoint"])
            self.checkpoints = {number: self.checkpoints[number] for number in kept}
            self.final_starts = list(entry["parent"].get("final_starts", self.final_starts))

    def _actions(self, entry: ActionsEntry) -> None:
        work = self.work
        actions, restores, episodes = work.actions + entry["count"], work.restores, work.episodes
        for piece in entry["pieces"]:
            restores += not piece.keys().isdisjoint(_NOT_POWER_ON)
            if piece["episode"] >= episodes:
                episodes = piece["episode"] + 1
        self.work = replace(work, actions=actions, restores=restores, episodes=episodes)
        self.observed_actions += entry["count"]
        if "event" in entry:
            self.tally = self.tally.plus(entry["event"], entry["count"])

    def _sitting(self, entry: SittingEntry, after: Position) -> None:
        newest, sat_by = self.work.checkpoint, (entry["actions"], entry["model_sha256"])
        if newest is None or sat_by != (newest["actions"], newest["model_sha256"]):
            raise ValueError("the sitting was not sat by the newest checkpoint")
        if self.ledger is not None:
            entry = entry | {"attempts": LazyAttempts(self.ledger, self.position, after.head)}
        self.work = replace(self.work, sittings=(*self.work.sittings, entry))
        if self.finished:
            self.sealed = self.work

    def _checkpoint(self, entry: CheckpointEntry) -> None:
        if entry["number"] != self.checkpoints_written:
            raise ValueError(f"checkpoint {self.checkpoints_written} should come next")
        self.sealed = self.work = replace(self.work, checkpoint=entry, claims=entry["claims"])
        self.checkpoints[entry["number"]] = Sealed(entry, self.start, self.position, self.work)
        self.first_checkpoint = self.first_checkpoint or entry
        self.checkpoints_written += 1

    def _prune(self, numbers: list[int]) -> None:
        if not set(numbers) <= set(list(self.checkpoints)[1:-1]):
            raise ValueError("the first and the newest checkpoint are never pruned")
        for number in numbers:
            del self.checkpoints[number]

    def _go_back(self, number: int | None) -> None:
        if self.keeps_all_work:
            raise ValueError("a live game abandons nothing")
        if number is None:
            first_lost, work, self.checkpoints = 1, Work(), {}
        else:
            kept = self.checkpoints[number]
            first_lost, work = kept.before.entries + 1, kept.work
            self.checkpoints = {n: held for n, held in self.checkpoints.items() if n <= number}
        self.abandoned.append(range(first_lost, self.position.entries))
        self.sealed = self.work = work
        self._go_on()

    def _go_on(self) -> None:
        self.status, self.reason = "running", None
        self.resumes += 1

    def _end(self, entry: EndedEntry) -> None:
        self.status, self.reason = entry["status"], entry["reason"]
        if self.finished:
            claims, result = entry["claims"], entry.get("mean_return")
            self.sealed = self.work = replace(self.work, claims=claims, mean_return=result)
