"""The one writer of a run.

The order of writes is what makes a crash harmless at every point:
1. A checkpoint's files are written and synced in `unsealed/`, and the folder is renamed into place.
2. The ledger entry that cites it is appended and synced.
3. The seal is replaced.
4. Only then are pruned checkpoints removed.
Whatever is in `checkpoints/` and not in the ledger is therefore debris, and is swept on resuming.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from audit.base.errors import InputError
from audit.base.files import copy_durably, replace_file, staged_folder, write_durably
from audit.base.forks import keep_from_forks
from audit.base.hashing import json_sha256, readable
from audit.base.locks import try_lock
from audit.record.checkpoint import MODEL, OPTIMIZER, Drafts, Files, link_file, write_checkpoint
from audit.record.entry_types import CheckpointEntry, Entry, RunFacts, StartEntry, TrainingFacts
from audit.record.folder import CHECKPOINTS, DECLARATION, LEDGER, SEAL, UNSEALED, RunFolder
from audit.record.history import FORMAT, History
from audit.record.index import INDEX, INDEX_EVERY, to_index
from audit.record.ledger import Position, link, read_entries

_DRAFTS = ".checkpoint-files"
_LOCK_PATIENCE = 1.0  # seconds; a reader holds the lock for an instant to see whether we are alive


class BusyError(InputError):
    """Another process is writing the run."""


class RunWriter:
    """Holds the run's lock until it is closed. Opening it changes nothing."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._indexed = 0
        self.open()

    def open(self) -> None:
        self.folder.open_ledger().close()
        self._ledger = (self.folder.path / LEDGER).open("r+b", buffering=0)
        keep_from_forks(self._ledger)  # or a child that outlived us would hold the lock
        try:
            self._lock()
            self.history = self.folder.read_history(lean=True)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._ledger.close()

    def append(self, entry: Entry) -> Entry:
        """Adds an entry. It survives the process at once, and a power cut once it is sealed."""
        entry.setdefault("time", _now())
        end = self.history.position.bytes
        line, after = link(self.history.position, entry)
        try:
            written = 0
            while written < len(line):
                written += os.pwrite(self._ledger.fileno(), line[written:], end + written)
        except OSError:
            self._ledger.truncate(end)
            raise
        self.history.apply(entry, after)
        return entry

    def seal(self) -> None:
        os.fsync(self._ledger.fileno())
        replace_file(self.folder.path / SEAL, readable(self.history.seal()), self.folder.unsealed)

    @contextmanager
    def drafting(self) -> Iterator[Drafts]:
        """For the files of the next checkpoint, which is written inside the block."""
        held, folder = self.history.checkpoints, self.folder.unsealed / _DRAFTS
        try:
            yield Drafts(folder, self.folder.checkpoint(max(held)) if held else None)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def checkpoint(
        self,
        files: Files,
        keep: int,
        updates: int,
        seconds: float,
        claims: dict[str, bool],
        training: TrainingFacts | None = None,
    ) -> None:
        """Writes and seals a checkpoint, then prunes all but the first and the newest `keep`."""
        history = self.history
        number, held = history.checkpoints_written, list(history.checkpoints)
        manifest = write_checkpoint(
            self.folder.checkpoint(number),
            files,
            manifest_facts(
                history.run, number, history.work.actions, history.position, history.start
            ),
            self.folder.unsealed,
            self.folder.checkpoint(held[-1]) if held else None,
        )
        index = None
        if history.position.bytes >= self._indexed + INDEX_EVERY:
            # It ends a line early, so that the checkpoint's line shows whose index it is.
            index, self._indexed = to_index(history), history.position.bytes
        entry = CheckpointEntry(
            type="checkpoint",
            number=number,
            sha256=manifest["sha256"],
            actions=history.work.actions,
            updates=updates,
            seconds=seconds,
            model_sha256=manifest["files"].get(MODEL),
            optimizer_sha256=manifest["files"].get(OPTIMIZER),
            claims=claims,
        )
        entry.update(training or {})  # type: ignore[typeddict-item]
        self.append(entry)
        if old := list(history.checkpoints)[1:-keep]:
            self.append({"type": "pruned", "checkpoints": old})
        self.tidy()
        if index:
            with suppress(OSError):  # a run is whole without it
                replace_file(self.folder.unsealed / INDEX, index)

    def go_back(self, number: int | None) -> None:
        """Resumes from a checkpoint, or from the start, and abandons the work since."""
        history = self.history
        assert not history.keeps_all_work, "a live game goes on"
        kept = history.checkpoints[number].work.actions if number is not None else 0
        self._set_aside_torn_line()
        shutil.rmtree(self.folder.unsealed / _DRAFTS, ignore_errors=True)
        lost = history.work.actions - kept
        self.append({"type": "resumed", "checkpoint": number, "abandoned_actions": lost})
        self.tidy()

    def go_on(self) -> None:
        """Resumes from the last whole line, and abandons nothing."""
        self._set_aside_torn_line()
        self.append({"type": "continued"})
        self.tidy()

    def tidy(self) -> None:
        """Seals the ledger, and removes what it no longer cites."""
        self._set_aside_torn_line()
        self.seal()
        self._sweep()

    def _lock(self) -> None:
        if not try_lock(self._ledger, timeout=_LOCK_PATIENCE):
            raise BusyError(
                f"another process is writing {self.folder.path}",
                f"wait for it, or stop it by creating the file {self.folder.path}/STOP",
            )

    def _set_aside_torn_line(self) -> None:
        position = self.history.position
        self._ledger.seek(position.bytes)
        if torn := self._ledger.read():
            write_durably(self.folder.unsealed / f"torn-line-{position.entries + 1}", torn)
            self._ledger.truncate(position.bytes)

    def _sweep(self) -> None:
        """Removes the checkpoints that the ledger has let go of, and drafts left by a crash."""
        history = self.history
        debris = [
            path
            for path in (self.folder.path / CHECKPOINTS).glob("*")
            if path.name.isdecimal()
            and (number := int(path.name)) <= history.checkpoints_written
            and number not in history.checkpoints
            and path == self.folder.checkpoint(number)
        ]
        # Other processes keep drafts there too, of a STOP file or a film, and may be at work.
        for name in ("[0-9]" * 6, "[0-9a-f]" * 50, SEAL, INDEX):
            debris += self.folder.unsealed.glob(f".{name}.*.partial")
        for path in debris:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


def manifest_facts(
    run: str, number: int, actions: int, position: Position, start: StartEntry
) -> dict[str, Any]:
    """What a checkpoint is bound to, beside its own files."""
    binding = start["binding"]
    return {
        "run": run,
        "number": number,
        "actions": actions,
        "ledger": asdict(position),
        "binding": binding | {"source": _without_files(binding["source"])},
    }


def create_run(path: Path, facts: RunFacts) -> RunFolder:
    """Makes a run's folder, whole or not at all, with a `started` entry of these facts."""
    with staged_folder(path) as draft:
        _begin(draft, History(), facts)
    return RunFolder(path)


def fork_run(parent: RunFolder, number: int, lines: int, path: Path, facts: RunFacts) -> RunFolder:
    """Makes a child run from the first `lines` of the parent's ledger and checkpoint `number`."""
    history = History()
    with staged_folder(path) as draft:
        with parent.open_ledger() as source, (draft / LEDGER).open("wb") as copy:
            for _, (entry, after) in zip(
                range(lines), read_entries(source, Position()), strict=False
            ):
                copy.write(link(history.position, entry)[0])
                history.apply(entry, after)
        for checkpoint in map(parent.checkpoint, history.forked_with(number)):
            for file in filter(Path.is_file, checkpoint.rglob("*")):
                copy_durably(file, draft / file.relative_to(parent.path))
        _begin(draft, history, facts)
        for file in filter(Path.is_file, parent.loop_ends.rglob("*")):
            link_file(file, draft / file.relative_to(parent.path))
    return RunFolder(path)


def _begin(draft: Path, history: History, facts: RunFacts) -> None:
    entry: StartEntry = {
        "type": "forked" if "parent" in facts else "started",
        "time": _now(),
        "version": FORMAT,
        "nonce": os.urandom(8).hex(),
        **facts,
    }
    line, after = link(history.position, entry)
    history.apply(entry, after)
    with (draft / LEDGER).open("ab") as ledger:
        ledger.write(line)
        ledger.flush()
        os.fsync(ledger.fileno())
    write_durably(draft / DECLARATION, readable(entry["declaration"]))
    write_durably(draft / SEAL, readable(history.seal()))
    (draft / UNSEALED).mkdir()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _without_files(source: Mapping[str, Any]) -> dict[str, Any]:
    rest = {key: value for key, value in source.items() if key != "files"}
    return rest | {"sha256": json_sha256(source["files"])}
