"""A run's folder, for reading. Nothing in it names its own location, so it can be moved."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any, BinaryIO, Literal, overload

from audit.base.errors import MALFORMED, EvidenceError, InputError
from audit.base.files import is_plain_file
from audit.base.hashing import readable
from audit.base.locks import is_locked
from audit.base.stored import damage, read_stored, read_stored_json, refuse_newer
from audit.record.entries import check_entry
from audit.record.entry_types import ActionsEntry, AttemptEntry, EndedEntry, Entry, MetricsEntry
from audit.record.history import FORMAT, History
from audit.record.index import INDEX, from_index
from audit.record.ledger import BrokenChainError, Parser, Position, read_entries, skimming

LEDGER = "ledger.jsonl"
SEAL = "seal.json"
DECLARATION = "declaration.json"
CHECKPOINTS = "checkpoints"
POLICIES = "policies"
UNSEALED = "unsealed"
STOP = "STOP"

_BULKY = {"actions", "metrics", "sitting", "attempt"}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def unsealed(self) -> Path:
        """The one place for what no hash covers: GIFs, logs and drafts."""
        return self.path / UNSEALED

    @property
    def loop_ends(self) -> Path:
        """Files of the checkpoints at which the loops of a user's program ended."""
        return self.unsealed / "loop-ends"

    def title(self, experiment: str) -> str:
        return f"{experiment} {self.path.resolve().name}"

    def checkpoint(self, number: int) -> Path:
        return self.path / CHECKPOINTS / f"{number:06d}"

    def policy_file(self, sha256: str) -> Path:
        return self.path / POLICIES / f"{sha256}.onnx"

    def open_ledger(self) -> BinaryIO:
        if not is_plain_file(self.path / LEDGER):
            raise damage(self.path / LEDGER, "missing", "missing, or not a plain file")
        return (self.path / LEDGER).open("rb")

    def has_writer(self) -> bool:
        """A writer locks the ledger, and the system unlocks it when the writer dies."""
        with self.open_ledger() as ledger:
            return is_locked(ledger)

    def summary(self) -> dict[str, Any]:
        """The run at a glance, from its seal and the lines after it. This is no verification."""
        alive = self.has_writer()  # asked first: a writer that has let go has written its seal
        seal, position = self._read_seal()
        seal |= {"unsealed_actions": 0, "unsealed_milestones": []}
        if seal["status"] == "running":
            seal["status"] = "running" if alive else "dead"
            with self.open_ledger() as ledger, suppress(BrokenChainError):
                for entry, after in read_entries(ledger, position):
                    try:
                        if entry["type"] == "actions":
                            seal["unsealed_actions"] += index(entry["count"])
                        elif entry["type"] == "skill":
                            seal["unsealed_milestones"] += map(str, entry["milestones"])
                    except MALFORMED as error:
                        raise self._invalid(after, error) from None
            seal["observed_actions"] += seal["unsealed_actions"]
        del seal["version"], seal["ledger"]
        return {"path": str(self.path), "mean_return": None, **seal}

    def seems_in_final_sitting(self) -> bool:
        """By the ledger's last bytes, for a display of progress."""
        with self.open_ledger() as ledger:
            ledger.seek(max(0, ledger.seek(0, os.SEEK_END) - 200))
            return b'"type":"attempt"' in ledger.read()

    def summary_or_damage(self) -> dict[str, Any]:
        """For listings, where one damaged run must not hide the rest."""
        try:
            return self.summary()
        except EvidenceError as error:
            known = {"status": "damaged", "reason": error.message, "milestones": [], "claims": {}}
            return (
                dict.fromkeys([*sorted(_SEAL_KEYS), "mean_return"])
                | known
                | {"path": str(self.path), "actions": 0}
            )

    def read_history(
        self, validate: bool = False, parse: Parser | None = None, lean: bool = False
    ) -> History:
        """Folds the ledger, checking its chain and that the seal is a true summary of it.

        A broken line after the seal is a write that a crash cut short, and the history ends
        before it. With `validate`, each entry is also held to its schema.
        """
        history = History(ledger=self.path / LEDGER if lean else None)
        parse = parse or (json.loads if validate else skimming("metrics", "attempt"))
        return self._fold(history, validate, parse)

    def read_indexed(self) -> History:
        """The lean history, with no look at the lines that the index stands for."""
        return self.indexed_history() or self.read_history(lean=True)

    def indexed_history(self) -> History | None:
        """None unless there is an index from which the ledger leads on to the seal."""
        with suppress(EvidenceError, OSError, *MALFORMED):
            if not self.unsealed.is_symlink():
                history = from_index(read_stored(self.unsealed / INDEX), self.path / LEDGER)
                return self._fold(history, False, skimming("metrics", "attempt"))
        return None

    def _fold(self, history: History, validate: bool, parse: Parser) -> History:
        _, sealed_at = self._read_seal()
        seal, seal_holds = read_stored(self.path / SEAL), False
        with self.open_ledger() as ledger:
            try:
                for entry, after in read_entries(ledger, history.position, parse):
                    try:
                        if validate:
                            check_entry(entry)
                        history.apply(entry, after)
                        if after == sealed_at:
                            seal_holds = readable(history.seal()) == seal
                    except MALFORMED as error:
                        raise self._invalid(after, error) from None
            except BrokenChainError as error:
                if error.position.entries < sealed_at.entries:
                    line = error.position.entries + 1
                    raise damage(self.path / LEDGER, "altered", str(error), line) from None
        if history.position.entries < sealed_at.entries:
            message = f"it has {history.position.entries} lines, and {SEAL} {sealed_at.entries}"
            raise damage(self.path / LEDGER, "altered", message)
        if not seal_holds:
            message = f"it does not match {LEDGER}: one of them was altered or is another run's"
            raise damage(self.path / SEAL, "altered", message)
        return history

    @overload
    def entries(
        self, history: History, kind: Literal["actions"], since: Position | None = None
    ) -> Iterator[tuple[ActionsEntry, bool]]: ...

    @overload
    def entries(
        self, history: History, kind: Literal["metrics"]
    ) -> Iterator[tuple[MetricsEntry, bool]]: ...

    @overload
    def entries(
        self, history: History, kind: Literal["attempt"]
    ) -> Iterator[tuple[AttemptEntry, bool]]: ...

    @overload
    def entries(
        self, history: History, kind: Literal["ended"]
    ) -> Iterator[tuple[EndedEntry, bool]]: ...

    def entries(
        self, history: History, kind: str, since: Position | None = None
    ) -> Iterator[tuple[Entry, bool]]:
        """Streams the entries of one kind, each with whether it is sealed work."""
        since = since or Position()
        if history.finished:
            sealed_lines = history.position.entries
        else:
            sealed_lines = max((c.before.entries for c in history.checkpoints.values()), default=0)
        with self.open_ledger() as ledger:
            lines = range(since.entries, history.position.entries)
            read = read_entries(ledger, since, skimming(*_BULKY - {kind}))
            for line, (entry, _) in zip(lines, read, strict=False):
                if entry["type"] == kind:
                    yield entry, line < sealed_lines and not history.is_abandoned(line)

    def attempts_of(self, history: History, series: str) -> Iterator[AttemptEntry]:
        """What was played of a final sitting. It stands, though the run was resumed since."""
        entries = self.entries(history, "attempt")
        return (entry for entry, _ in entries if entry["series"] == series)

    def size(self) -> int:
        """Bytes on disk, counting a file that checkpoints share once."""
        sizes = {}
        for path in (Path(top, name) for top, _, names in os.walk(self.path) for name in names):
            with suppress(FileNotFoundError):  # a draft, or a checkpoint that was just pruned
                file = path.lstat()
                sizes[file.st_ino] = file.st_size
        return sum(sizes.values())

    def _read_seal(self) -> tuple[dict[str, Any], Position]:
        seal = read_stored_json(self.path / SEAL)
        refuse_newer(self.path / SEAL, seal.get("version"), FORMAT)
        try:
            position = Position(**seal["ledger"])
            numbers = position.entries, position.bytes, seal["actions"], seal["observed_actions"]
            sound = (
                seal["version"] == FORMAT
                and all(type(n) is int and 0 <= n < 2**63 for n in numbers)
                and seal.keys() - {"mean_return"} == _SEAL_KEYS
                and type(seal.get("mean_return", 0)) in (int, float)
                and all(type(seal[key]) is kind for key, kind in _SEAL_TYPES.items())
            )
        except (KeyError, TypeError):
            sound = False
        if not sound:
            raise damage(self.path / SEAL, "altered", "not the seal that was written")
        return seal, position

    def _invalid(self, after: Position, error: Exception) -> EvidenceError:
        message = f"line {after.entries} is no valid entry here: {error}"
        return damage(self.path / LEDGER, "altered", message, after.entries)


_SEAL_KEYS = {
    *("version", "run", "ledger", "name", "variant", "seed", "status", "reason", "actions"),
    *("observed_actions", "checkpoint", "model_sha256", "optimizer_sha256", "milestones", "claims"),
}
_SEAL_TYPES = {"name": str, "status": str, "milestones": list, "claims": dict}


def is_run(path: Path) -> bool:
    """Any of its core parts marks a run, so that the loss of the others can be named."""
    others = (path / DECLARATION).exists() and (path / CHECKPOINTS).exists()
    return (path / LEDGER).exists() or (path / SEAL).exists() or others


def find_runs(paths: Iterable[Path]) -> list[RunFolder]:
    """Every run at or below the paths, each once."""
    found: dict[Path, RunFolder] = {}
    for path in paths:
        if not path.is_dir():
            what = "is not a folder" if path.exists() else "does not exist"
            raise InputError(f"{path} {what}", "name a run, or a folder of runs")
        for top, folders, _ in os.walk(path):
            if is_run(Path(top)):
                found.setdefault(Path(top).resolve(), RunFolder(Path(top)))
                folders.clear()
            folders[:] = sorted((name for name in folders if name[0] != "."), key=_naturally)
            for link in (Path(top, name) for name in folders):
                if link.is_symlink() and is_run(link):  # other links could lead in circles
                    found.setdefault(link.resolve(), RunFolder(link))
    return list(found.values())


def one_run(path: Path) -> RunFolder:
    """The run at `path`, or the only one below it."""
    runs = find_runs([path])
    if not runs:
        raise InputError(f"there is no run in {path}", "`audit ls` lists runs")
    if len(runs) > 1:
        raise InputError(f"{path} holds {len(runs)} runs", f"name one, such as {runs[0].path}")
    return runs[0]


def _naturally(name: str) -> tuple[str, int, str]:
    """Sorts seed-2 before seed-10."""
    return name.rstrip("0123456789"), len(name), name
