"""The loop of one run.

Training advances in units of work. Everything else happens between two units and changes nothing
that the next depends on, so a run that stops and resumes ends exactly as one that did not.
"""

import json
import time
import traceback
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import asdict, replace

from audit.agents.families import family
from audit.base.errors import AuditError, RunError
from audit.base.hashing import canonical, sha256
from audit.games.console import Game
from audit.judge.admission import admit
from audit.judge.claims import verdict
from audit.judge.dossier import Dossier
from audit.judge.rules import Task
from audit.record.checkpoint import MODEL
from audit.record.folder import STOP
from audit.record.writer import RunWriter
from audit.running.arena import RecordedArena
from audit.running.context import Context, Progress
from audit.running.lanes import Lanes, LaneSpec
from audit.running.sittings import Sittings
from audit.running.stopping import StoppedError, stop_file_reason

_SCHEDULE = "schedule.json"
_FLUSH_SECONDS = 1.0


def train(
    writer: RunWriter, game: Game, files: Mapping[str, bytes] | None, context: Context
) -> None:
    """Runs from a checkpoint's files, or from the start, until the run finishes, stops or fails."""
    loop = None
    try:
        loop = _Loop(writer, game, context)
        with closing(loop.lanes):
            loop.run(files)
    except Exception as error:
        with suppress(Exception):  # what was played before the failure is still worth having
            if loop is not None:
                loop.flush(lanes_alive=False)
        raise _failed(writer, error) from error


class _Loop:
    def __init__(self, writer: RunWriter, game: Game, context: Context) -> None:
        self._writer, self._game, self._context = writer, game, context
        dossier = Dossier.from_history(writer.history)
        declaration = self._declaration = dossier.declaration
        self._name = writer.folder.title(declaration.name)
        self._skills = list(dossier.skills)
        self._agent = family(declaration.agent["kind"])(
            dossier.setup(writer.history.start["script"])
        )
        self._agent.updates = dossier.updates
        looks = self._agent.looks
        spec = LaneSpec(
            game,
            sees=declaration.sees if looks else (),
            reward=dict(declaration.reward) if looks else None,
            cells="memory_cells" in declaration.needs.assistance,
        )
        self.lanes = Lanes(spec, self._agent.lanes, context.cores)
        self._arena = RecordedArena(self.lanes, declaration, game.profile.timing)
        self._arena.discovered.update(dossier.milestones)
        self._sittings = Sittings(writer, game, self._between_attempts)
        self._next_sitting = declaration.exams.every
        self._flushed = time.monotonic()
        self._clock_zero = time.monotonic() - dossier.seconds

    def run(self, files: Mapping[str, bytes] | None) -> None:
        if files is None:
            self._agent.begin(self._arena)
            self._admit()
            self._checkpoint()
        else:
            self._load(files)
        try:
            while (reason := self._limit_reached()) is None:
                self._raise_if_stopped()
                self._keep_schedule()
                self._agent.advance(self._arena)
                self._admit()
                if time.monotonic() - self._flushed >= _FLUSH_SECONDS:
                    self.flush()
                self._report("training")
            self._checkpoint()
            self.lanes.close()
            self._sittings.close_run(reason)
        except StoppedError as stopped:
            self._checkpoint()
            self._writer.append("ended", status="stopped", reason=str(stopped))
            self._writer.seal()
        (self._writer.folder.path / STOP).unlink(missing_ok=True)
        self._report(self._writer.history.status)

    def flush(self, lanes_alive: bool = True) -> None:
        if played := self._arena.drain(lanes_alive):
            self._writer.append("actions", **played)
        if series := self._arena.metrics.drain():
            self._writer.append("metrics", series=series)
        self._flushed = time.monotonic()

    def _load(self, files: Mapping[str, bytes]) -> None:
        entries = self._writer.folder.entries(self._writer.history, "actions")
        self._arena.load(files, (piece for e, sealed in entries if sealed for piece in e["pieces"]))
        self._agent.load(files)
        self._next_sitting = json.loads(files[_SCHEDULE])["next_sitting"]

    def _limit_reached(self) -> str | None:
        budget = self._declaration.budget
        if self._agent.done:
            return "end of script"
        if self._arena.remaining <= 0:
            return "actions budget"
        if budget.minutes is not None and self._seconds() >= 60 * budget.minutes:
            return "time budget"
        if budget.disk_bytes is not None and self._writer.folder.size() >= budget.disk_bytes:
            return "disk budget"
        return None

    def _keep_schedule(self) -> None:
        actions, every = self._arena.actions, self._declaration.checkpoints.every
        if actions // every > self._writer.history.sealed.actions // every:
            self._checkpoint()
        if actions >= self._next_sitting:
            self._checkpoint()
            self._sittings.hold("training")
            every = self._declaration.exams.every
            self._next_sitting = (actions // every + 1) * every

    def _admit(self) -> None:
        for candidate, route in self._arena.take_candidates():
            new = [key for key in candidate.milestones if key not in self._arena.discovered]
            if not new:
                continue
            self._report(f"replaying {new[0]}")
            shortening = self._declaration.exams.shorten
            skill = admit(
                self._game,
                route,
                new,
                candidate.earlier,
                self._skills,
                candidate.actions,
                shortening,
            )
            self.flush()
            if skill is None:
                self._writer.append("rejected", milestones=new, place=candidate.place)
                continue
            self._writer.append("skill", place=candidate.place, **asdict(skill))
            self._skills.append(skill)
            self._arena.discovered.update(new)

    def _checkpoint(self) -> None:
        """Seals the work so far, unless the newest checkpoint already does."""
        history = self._writer.history
        if history.checkpoints and history.sealed is history.work and not self._unsealed_play():
            return
        self.flush()
        files = self._agent.save() | self._arena.save()
        files[_SCHEDULE] = canonical({"next_sitting": self._next_sitting})
        model = sha256(files[MODEL]) if MODEL in files else None
        updates = self._agent.updates
        dossier = Dossier.from_history(history)
        dossier = replace(dossier, updates=updates, model_sha256=model, skills=tuple(self._skills))
        self._writer.checkpoint(
            files,
            self._declaration.checkpoints.keep,
            updates=updates,
            seconds=round(self._seconds(), 3),
            claims=verdict(dossier).claims,
        )

    def _unsealed_play(self) -> bool:
        return self._arena.actions > self._writer.history.sealed.actions

    def _seconds(self) -> float:
        return time.monotonic() - self._clock_zero

    def _between_attempts(self, task: Task) -> None:
        self._raise_if_stopped()
        self._report(f"examining {task.kind} {task.skill}")

    def _raise_if_stopped(self) -> None:
        if self._context.stop.reason:
            raise StoppedError(self._context.stop.reason)
        if reason := stop_file_reason(self._writer.folder.path / STOP):
            raise StoppedError(reason)

    def _report(self, phase: str) -> None:
        milestones = tuple(key for skill in self._skills for key in skill.milestones)
        budget = self._declaration.budget.actions
        self._context.on_progress(
            Progress(self._name, phase, self._arena.actions, budget, milestones)
        )


def _failed(writer: RunWriter, error: Exception) -> RunError:
    """Records a failure as far as the disk still allows, and words it for the user."""
    log = writer.folder.unsealed / "error.log"
    if isinstance(error, AuditError):
        reason, message, remedy = getattr(error, "reason", RunError.reason), str(error), error.hint
    elif isinstance(error, OSError):
        reason, message = "a storage error", f"cannot write to the run: {error.strerror}"
        remedy = "free some space or restore the permissions"
    else:
        reason, message, remedy = RunError.reason, f"{type(error).__name__}: {error}", f"see {log}"
    with suppress(OSError):
        if not writer.history.finished:
            writer.append("ended", status="failed", reason=reason, detail=message)
        writer.seal()
        log.write_text("".join(traceback.format_exception(error)))
    sealed = writer.history.sealed.actions
    return RunError(
        f"{writer.folder.path} failed: {message}",
        f"{remedy}. Its {sealed:,} sealed actions are safe: `audit resume` goes on from there, "
        "and `audit exam --final` closes it",
    )
