"""All that the three drivers of a run have in common.

The built-in loop, a user's own loop and a live game each decide when to play, and what a checkpoint
holds. What then reaches the ledger, and how a run stops, fails or closes, is decided here.
"""

import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from audit.base.errors import AuditError, RunError, StoppedError
from audit.envs.environment import Environment
from audit.envs.routes import Move, Place
from audit.envs.specs import read_spec
from audit.exams.admission import admit
from audit.exams.claims import verdict
from audit.exams.results import Sitting, Skill
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task
from audit.record.checkpoint import MODEL, Files, digest_of
from audit.record.entry_types import ActionsEntry, EndedEntry, Entry, EventEntry, TrainingFacts
from audit.record.folder import STOP
from audit.record.metrics import MetricBuffer
from audit.record.writer import RunWriter
from audit.runner.context import Context, Progress
from audit.runner.pieces import EpisodeBuffer
from audit.runner.reopening import recorded_environment, resume_command
from audit.runner.schedule import Schedule
from audit.runner.stopping import PAUSED, stop_file_reason

Sit = Callable[[str], Sitting | None]
"""Plays a sitting of this kind by the newest checkpoint. None if there is none to hold."""

_FIRST_TRIES = 3


class Candidate(NamedTuple):
    """An episode that may have reached a milestone for the first time in the run."""

    milestones: Sequence[str]
    """Those to judge."""
    latched: Sequence[str]
    """All that the episode has reached, in order."""
    origin: str
    route: Sequence[Move]
    steps_to: Mapping[str, int]
    """How far along the route each of the latest milestones fell, as far as the driver knows."""
    place_before: Callable[[int], Place]
    """The place so many steps before the route's end."""
    actions: int
    """The run's count of actions when it was reached."""


class Recorder:
    """Writes one run from where its ledger stands. With several threads, hold `lock` throughout."""

    def __init__(
        self,
        writer: RunWriter,
        context: Context | None = None,
        environment: Environment | None = None,
    ) -> None:
        history = writer.history
        self.writer, self.context = writer, context or Context()
        self.declaration, self.spec = history.declaration, read_spec(history.start["profile"])
        self.lock, self.closed = threading.RLock(), threading.Event()
        self.episodes = EpisodeBuffer(self.spec, history.work.actions)
        self.metrics = MetricBuffer()
        self.schedule = Schedule(writer, self.declaration, self.spec)
        self.before_flush: Callable[[], object] = lambda: None
        """For a driver that cuts its episodes itself, to give the pieces digests."""
        self.training = TrainingFacts()
        """For the driver to fill in."""
        if environment is not None:
            self.environment = environment
        self._title = writer.folder.title(self.declaration.name)
        self._stop_file = writer.folder.path / STOP
        self._stop_seen: str | None = None
        self._unwritten: list[Entry] = []
        self._flushed = time.monotonic()
        if history.position.entries > 1:  # a request that was meant for an earlier writer
            self._stop_file.unlink(missing_ok=True)

    @cached_property
    def environment(self) -> Environment:
        return recorded_environment(self.writer.history, self.context.rom)

    @property
    def actions(self) -> int:
        return self.episodes.actions

    # Writing what was played

    def flush(self) -> None:
        """After a storage error nothing is dropped: the next flush writes it, or raises again."""
        with self.lock:
            self.before_flush()
            if played := self.episodes.drain():
                self._unwritten.append(played)
            if series := self.metrics.drain():
                self._unwritten.append({"type": "metrics", "series": series})
            while self._unwritten:
                self.writer.append(self._unwritten[0])
                del self._unwritten[0]
            self._flushed = time.monotonic()

    def flush_after(self, seconds: float) -> None:
        """Flushes if it is so long since the last time."""
        if time.monotonic() - self._flushed >= seconds:
            self.flush()

    def flush_in_background(self, seconds: float) -> None:
        """For a driver that cannot count on being called again soon."""

        closed = self.closed

        def keep_flushing() -> None:
            while not closed.wait(seconds):
                with self.lock, suppress(OSError):
                    if not closed.is_set():
                        self.flush()

        threading.Thread(target=keep_flushing, name="playaudit-recorder", daemon=True).start()

    def write_event(self, entry: ActionsEntry | EventEntry) -> None:
        """For a live game, whose every event is in the ledger before anyone is told of it."""
        self.writer.append(entry)
        if entry["type"] == "actions":
            self.episodes.count_written(entry["count"])

    # Admitting milestones

    def worth_replaying(self, milestones: Iterable[str]) -> list[str]:
        """Those that are not yet discovered, and have not been rejected too often for now.

        An environment that does not replay would otherwise be replayed at every episode. After
        its first tries, a milestone gets one more for each `checkpoints.every` actions.
        """
        work = self.writer.history.work
        tries = _FIRST_TRIES + self.actions // self.declaration.checkpoints.every
        discovered = work.milestones
        return [
            key
            for key in milestones
            if key not in discovered
            and sum(key in entry["milestones"] for entry in work.rejections) < tries
        ]

    def discover(self, candidate: Candidate, budgeted: bool = True) -> list[tuple[Skill, Place]]:
        """Replays the way to each new milestone, records the outcome, and returns the new skills.

        If `budgeted`, a discovery that costs more work than is left does not count, and spends
        the budget.
        """
        new = self.worth_replaying(candidate.milestones) if budgeted else candidate.milestones
        if not new or (budgeted and self.schedule.overdrawn):
            return []
        self.report(f"replaying {new[0]}")
        route, steps_to = candidate.route, candidate.steps_to
        if not steps_to.keys() >= set(new):
            with self.environment.episode() as episode:
                episode.begin(candidate.origin)
                episode.follow(route)
            steps_to = dict.fromkeys(new, len(route)) | episode.reached
        found = []
        for steps in sorted({steps_to[key] for key in new}):
            keys = [key for key in new if steps_to[key] == steps]
            before = candidate.latched[: candidate.latched.index(keys[0])]
            skill = admit(
                self.environment,
                candidate.origin,
                route[:steps],
                keys,
                earlier=[key for key in before if steps_to.get(key, 0) < steps],
                known=[Skill.from_json(entry) for entry in self.writer.history.work.skills],
                actions=candidate.actions,
                shortening=self.declaration.exams.shorten,
            )
            place = candidate.place_before(len(route) - steps)
            self.flush()
            if skill is None:
                self.writer.append({"type": "rejected", "milestones": keys, "place": place})
            elif not budgeted or self.schedule.spend(self.actions, skill.replayed):
                self.writer.append(skill.as_entry(place))
                found.append((skill, place))
            else:
                break
        return found

    # Checkpoints and sittings

    def keep_schedule(self, checkpoint: Callable[[], None], sit: Sit | None = None) -> None:
        """Calls for the checkpoint and the sitting that are due. A sitting needs a checkpoint."""
        sitting_due = sit is not None and self.schedule.sitting_due(self.actions)
        if sitting_due or self.schedule.checkpoint_due(self.actions):
            checkpoint()
        if sit is not None and sitting_due:
            with self.lock:
                if sitting := sit("training"):
                    self.writer.append(sitting.as_entry())
            self.schedule.sitting_done(self.actions)

    def checkpoint(self, files: Files, updates: int) -> None:
        """Seals the work so far, with the claims as they stand once these files exist."""
        writer, history = self.writer, self.writer.history
        self.flush()
        if writer.folder.checkpoint(history.checkpoints_written).exists():
            writer.tidy()  # an earlier try was cut short before the ledger cited it
        record = RunRecord.from_history(history, brief=True)
        model = digest_of(files[MODEL]) if MODEL in files else None
        after = replace(
            record,
            updates=updates,
            model_sha256=model,
            first_model_sha256=record.first_model_sha256 if history.checkpoints else model,
            skills=tuple(map(Skill.from_json, history.work.skills)),
        )
        self.schedule.checkpoint_done()
        keep, seconds = self.declaration.checkpoints.keep, round(self.schedule.seconds, 3)
        writer.checkpoint(files, keep, updates, seconds, verdict(after).claims, self.training)

    def between_attempts(self, task: Task) -> None:
        """Raises `StoppedError` if a stop is asked for."""
        if reason := self.stop_reason(pausing=False):
            raise StoppedError(reason)
        self.report(f"examining {task.kind} {task.skill}")

    def examine(self, sit: Sit, closing: str | None) -> Sitting | None:
        """Holds the final sitting and closes the run for this reason, or holds a further one.

        All of the work must be sealed. Returns None if there is no sitting, or it was stopped.
        """
        try:
            sitting = sit("final" if closing else "further")
        except StoppedError as stopped:
            stands = closing and self.writer.history.final_starts
            fate = "goes on from there when the run is resumed" if stands else "is not recorded"
            self.context.on_notice(f"the sitting was stopped by {stopped}, and {fate}")
            if closing:
                self.stop(str(stopped))
            self._let_go()
            return None
        if closing:
            self.close(closing, sitting)
        elif sitting is not None:
            self.writer.append(sitting.as_entry())
            self.writer.seal()
        self._let_go()
        return sitting

    # Stopping, failing and closing

    def stop_reason(self, pausing: bool = True) -> str | None:
        """Why the run is asked to stop, if it is: a signal, the STOP file or a search's pause."""
        reason = self.context.stop.reason or self.stop_file_reason()
        pause_at = self.context.pause_at
        if not reason and pausing and pause_at is not None and self.actions >= pause_at:
            return PAUSED
        return reason

    def stop_file_reason(self) -> str | None:
        """Once seen, the request stands, though the file is removed as the run stops."""
        self._stop_seen = self._stop_seen or stop_file_reason(self._stop_file)
        return self._stop_seen

    def forget_stop_file(self) -> None:
        self._stop_seen = None
        self._stop_file.unlink(missing_ok=True)

    def stop(self, reason: str) -> None:
        """Leaves the run to be resumed."""
        self.writer.append({"type": "ended", "status": "stopped", "reason": reason})
        self.writer.seal()
        self._let_go()

    def close(self, reason: str, final: Sitting | None = None) -> None:
        """Records the final sitting, if there is one, and ends the run for good."""
        history = self.writer.history
        record = RunRecord.from_history(history, brief=True)
        if final is not None:
            self.writer.append(final.as_entry())
            skills = tuple(map(Skill.from_json, history.work.skills))  # it may have made one
            record = replace(record, skills=skills, sittings=(*record.sittings, final))
        claims = verdict(record).claims
        ended = EndedEntry(type="ended", status="finished", reason=reason, claims=claims)
        if record.mean_return is not None:
            ended["mean_return"] = record.mean_return
        self.writer.append(ended)
        self.writer.seal()
        self._let_go()

    def fail(self, error: BaseException, ours: bool = True) -> RunError:
        """Records what was played and the failure, as far as the disk allows, and words it.

        An error that is not `ours` came from the user's loop, so says nothing of the run's storage.
        """
        writer, log = self.writer, self.writer.folder.unsealed / "error.log"
        reason, message, remedy = RunError.reason, f"{type(error).__name__}: {error}", f"see {log}"
        if isinstance(error, AuditError):
            reason, message = getattr(error, "reason", reason), str(error)
            remedy = error.hint or remedy
        elif isinstance(error, OSError) and ours:
            reason, message = "a storage error", f"cannot write to the run: {error.strerror}"
            remedy = "free some space or restore the permissions"
        waits = isinstance(error, RunError) and error.waits
        self.before_flush = lambda: None  # the driver may be what failed
        with suppress(Exception):
            self.flush()
        with suppress(OSError):
            if not writer.history.finished:
                ended = EndedEntry(type="ended", status="failed", reason=reason, detail=message)
                writer.append(ended | {"status": "stopped"} if waits else ended)
            writer.seal()
            log.write_text("".join(traceback.format_exception(error)), errors="backslashreplace")
        with suppress(OSError):
            self._let_go()
        if waits:
            remedy += "" if "`audit" in remedy else f"; then run `{resume_command(writer.folder)}`"
            return RunError(f"{writer.folder.path} has stopped, and waits: {message}", remedy)
        return RunError(
            f"{writer.folder.path} failed: {message}",
            f"{remedy}. Its {writer.history.sealed.actions:,} sealed actions are safe: "
            "`audit resume` goes on from there, and `audit exam --final` closes it",
        )

    def take_up_again(self) -> None:
        """Goes on training a run that this recorder has closed."""
        self.writer.open()
        self.writer.go_back(max(self.writer.history.checkpoints))
        self.closed = threading.Event()

    def report(self, phase: str) -> None:
        found, budget = tuple(self.writer.history.work.milestones), self.schedule.action_limit
        self.context.on_progress(Progress(self._title, phase, self.actions, budget, found))

    def _let_go(self) -> None:
        self.closed.set()
        self._stop_file.unlink(missing_ok=True)
