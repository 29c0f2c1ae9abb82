"""Keeping one MLflow run in step with one ledger.

The MLflow run holds the points of the ledger's lines up to its `audit.ledger.*` tags, less those
that are abandoned. The tags move only after the points have arrived, so any process can take up
the work after any failure. MLflow cannot take a point back: when a resume abandons some, a new
MLflow run replaces the old one.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from audit.base.errors import AuditError
from audit.base.locks import locked_folder
from audit.base.mlflow import RUN_TAG
from audit.exams.run_record import RunRecord
from audit.mirror import translation
from audit.mirror.store import REPORT, Remote, Store
from audit.mirror.translation import Point, milliseconds
from audit.privacy.redaction import Redaction
from audit.record.entry_types import Entry
from audit.record.folder import LEDGER, RunFolder
from audit.record.history import History
from audit.record.ledger import BrokenChainError, Position, read_entries

BATCH = 10_000
"""Points between two moves of the tags. The client splits them into requests."""

_LEDGER, _ABANDONED, _REPORT = "audit.ledger.", "audit.abandoned_lines", "audit.report"


class Follower:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.points = 0
        """How many this follower has sent."""
        self.standing = "up to date"
        self._history: History | None = None
        self._abandoned = (0, "0")
        self._seen: tuple[int, bool] | None = None
        self.report_due = False

    def follow(self, store: Store) -> None:
        """Sends all that is new but the report. It asks nothing of MLflow if nothing is."""
        alive = self.folder.has_writer()  # asked first: a writer that has let go writes no more
        state = (self.folder.path / LEDGER).stat().st_size, alive
        if state == self._seen:
            return
        with self._alone():
            history = self._read()
            record = RunRecord.from_history(history, alive, brief=True)
            redaction = Redaction.of(history)
            if remote := self._remote(store, history, record):
                self._send(store, remote, history, record, redaction)
                reported = remote.tags.get(_REPORT) == history.position.head
                self.report_due = history.finished and not alive and not reported
        self._seen = state
        if record.status != "running" and not self.report_due:
            self._history = None  # a study may have thousands

    def report(self, store: Store) -> None:
        """Attaches the report of a run that has finished, once for each state of its ledger."""
        if not self.report_due or (history := self._history) is None:
            return
        from audit.publish.report import report_alone

        with self._alone(), TemporaryDirectory() as scratch:
            remote = self._remote(store, history, RunRecord.from_history(history, brief=True))
            if remote and remote.tags.get(_REPORT) != history.position.head:
                try:
                    (report := Path(scratch, REPORT)).write_bytes(report_alone(self.folder))
                except AuditError:  # its words may name a path, so they stay here
                    self.standing = "mirrored with no report: `audit publish` says why"
                    store.log(remote, tags={_REPORT: "withheld: `audit publish` says why"})
                else:
                    store.attach(remote, report)
                    store.log(remote, tags={_REPORT: history.position.head})
                    self.standing = "mirrored"
        self.report_due, self._history = False, None

    def _read(self) -> History:
        history, self._history = self._history or self.folder.read_history(lean=True), None
        with suppress(BrokenChainError):  # a line that is being written
            for entry, after in self._lines(history.position):
                history.apply(entry, after)
        if history.resumes != self._abandoned[0]:
            lines = enumerate(islice(self._lines(Position()), history.position.entries))
            with_points = (n for n, (entry, _) in lines if entry["type"] in translation.WITH_POINTS)
            self._abandoned = history.resumes, str(sum(map(history.is_abandoned, with_points)))
        self._history = history
        return history

    def _remote(self, store: Store, history: History, record: RunRecord) -> Remote | None:
        """The MLflow run to add to. None if the user deleted it, or a later copy keeps it."""
        experiment, abandoned = record.declaration.name, self._abandoned[1]
        found = store.find(experiment, history.run)
        for remote in (each for each in found if not each.deleted):
            continues = self._continues(_position(remote.tags), history)
            if continues and remote.tags.get(_ABANDONED) == abandoned:
                return remote
            if not continues and remote.tags.get(_LEDGER + "time", "") >= history.last_time:
                self.standing = "skipped: MLflow has a later copy"
                return None
            store.log(remote, tags={RUN_TAG: f"superseded {history.run}"})
            store.delete(remote)
        if any(each.deleted for each in found):
            self.standing = "skipped: deleted in MLflow"
            return None
        name, started = translation.run_name(record), milliseconds(record.started)
        return store.create(
            experiment, name, started, {RUN_TAG: history.run, _ABANDONED: abandoned}
        )

    def _continues(self, position: Position, history: History) -> bool:
        """Whether the ledger passes through this position."""
        if position.entries >= history.position.entries:
            return position == history.position
        try:
            return next(self._lines(position), None) is not None
        except BrokenChainError:
            return False

    def _send(
        self,
        store: Store,
        remote: Remote,
        history: History,
        record: RunRecord,
        redaction: Redaction,
    ) -> None:
        start, tags = _position(remote.tags), translation.tags(record, history, redaction)
        changed = {key: value for key, value in tags.items() if remote.tags.get(key) != value}
        if start == history.position and not changed:
            return
        if not start.entries:
            store.log(remote, parameters=translation.parameters(record, redaction))
        batch: list[Point] = []
        for entry, after in islice(self._lines(start), history.position.entries - start.entries):
            if not history.is_abandoned(after.entries - 1):
                batch += translation.points(
                    entry, history, len(record.profile.milestones), redaction
                )
            if len(batch) >= BATCH or after == history.position:
                store.log(remote, batch)
                store.log(remote, tags=_position_tags(after, entry["time"]))
                self.points += len(batch)
                batch = []
        if "audit.status" in changed:
            status = translation.STATUSES.get(record.status, "KILLED")
            store.set_status(remote, status, milliseconds(history.last_time))
        store.log(remote, tags=changed)
        self.standing = "mirrored"

    def _lines(self, position: Position) -> Iterator[tuple[Entry, Position]]:
        with self.folder.open_ledger() as ledger:
            yield from read_entries(ledger, position)

    def _alone(self) -> AbstractContextManager[None]:
        """Keeps other mirrors off this run. The lock is on its folder, which no writer locks."""
        return locked_folder(self.folder.path)


def _position_tags(position: Position, time: str) -> dict[str, str]:
    """The position is one tag, so that it cannot be half written."""
    return {
        _LEDGER + "position": " ".join(map(str, asdict(position).values())),
        _LEDGER + "time": time,
    }


def _position(tags: Mapping[str, str]) -> Position:
    """One that was edited in MLflow counts as the start, from which it is safe to send again."""
    try:
        entries, size, head = tags[_LEDGER + "position"].split()
        return Position(abs(int(entries)), abs(int(size)), head)
    except (KeyError, ValueError):
        return Position()
