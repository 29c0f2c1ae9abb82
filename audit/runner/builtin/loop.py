"""The loop of one run.

Training advances in units of work. Everything else happens between two units and changes nothing
that the next depends on, so a run that stops and resumes ends exactly as one that did not.
"""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Any

from audit.agents.families import family
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.episodes import Place
from audit.exams.admission import admit
from audit.exams.benches import ConsoleBench
from audit.exams.rules import Task
from audit.exams.run_record import RunRecord
from audit.record.folder import STOP
from audit.record.home import home_of
from audit.record.writer import RunWriter
from audit.runner.builtin.arena import RecordedArena
from audit.runner.builtin.lanes import Lanes, LaneSpec
from audit.runner.builtin.rewards import reward_of
from audit.runner.context import Context, Progress
from audit.runner.schedule import Schedule
from audit.runner.sealing import seal_checkpoint, seal_failure, seal_stop
from audit.runner.sittings import Sittings, close_run
from audit.runner.stopping import PAUSED, StoppedError, stop_file_reason

DONE = "the agent was done"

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
        raise seal_failure(writer, error) from error


class _Loop:
    def __init__(self, writer: RunWriter, game: Game, context: Context) -> None:
        self._writer, self._game, self._context = writer, game, context
        record = RunRecord.from_history(writer.history, brief=True)
        declaration = self._declaration = record.declaration
        self._name = writer.folder.title(declaration.name)
        self._skills = list(record.skills)
        start = writer.history.start
        kind = family(declaration.agent, home_of(writer.folder.path, start))
        self._agent = kind(record.setup(start["script"]))
        self._agent.updates = record.updates
        spec = LaneSpec(
            game,
            sees=declaration.sees if self._agent.looks else (),
            reward=reward_of(declaration, writer) if self._agent.paid else None,
            paid=self._agent.paid,
            cells="memory_cells" in declaration.needs.assistance,
            positions=context.on_position is not None,
        )
        self.lanes = Lanes(spec, self._agent.lanes, context.cores)
        self._arena = RecordedArena(self.lanes, declaration, game.profile)
        for skill, entry in zip(record.skills, writer.history.sealed.skills, strict=True):
            self._arena.discover(skill, Place(*entry["place"]))
        self._arena.on_position = context.on_position
        self._sittings = Sittings(
            writer, lambda: ConsoleBench(game, declaration.sees), self._between_attempts
        )
        self._schedule = Schedule(writer, declaration)
        self._flushed = time.monotonic()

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
                if self._arena.actions >= (self._context.pause_at or math.inf):
                    raise StoppedError(PAUSED)
                self._keep_schedule()
                self._agent.advance(self._arena)
                self._admit()
                if time.monotonic() - self._flushed >= _FLUSH_SECONDS:
                    self.flush()
                self._report("training")
            self._checkpoint()
            self.lanes.close()
            close_run(self._writer, reason, self._sittings.play("final"))
        except StoppedError as stopped:
            self._checkpoint()
            seal_stop(self._writer, str(stopped))
        (self._writer.folder.path / STOP).unlink(missing_ok=True)
        self._report(self._writer.history.status)

    def flush(self, lanes_alive: bool = True) -> None:
        if played := self._arena.drain(lanes_alive):
            self._writer.append("actions", **played)
        if series := self._arena.metrics.drain():
            self._writer.append("metrics", series=series)
        self._flushed = time.monotonic()

    def _load(self, files: Mapping[str, bytes]) -> None:
        folder, history = self._writer.folder, self._writer.history

        def pieces_from(episode: int) -> Iterator[Mapping[str, Any]]:
            entries = folder.entries(history, "actions", history.before_episode(episode))
            return (piece for entry, sealed in entries if sealed for piece in entry["pieces"])

        self._arena.load(files, pieces_from)
        self._agent.load(files)
        self._schedule.load(files)

    def _limit_reached(self) -> str | None:
        if self._agent.done:
            return "end of script" if self._writer.history.start["script"] else DONE
        if self._arena.overdrawn:
            return "work budget"
        return self._schedule.limit_reached(self._arena.actions)

    def _keep_schedule(self) -> None:
        actions = self._arena.actions
        if self._schedule.checkpoint_due(actions):
            self._checkpoint()
        if self._schedule.sitting_due(actions):
            self._sittings.hold("training")
            self._schedule.sitting_done(actions)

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
            if not self._arena.affords(skill):
                self._arena.overdrawn = True
                return
            self._writer.append("skill", place=candidate.place, **asdict(skill))
            self._skills.append(skill)
            self._arena.discover(skill, candidate.place)

    def _checkpoint(self) -> None:
        """Seals the work so far, unless the newest checkpoint already does."""
        history = self._writer.history
        if history.checkpoints and history.sealed is history.work and not self._unsealed_play():
            return
        self.flush()
        files = self._agent.save() | self._arena.save() | self._schedule.save()
        seal_checkpoint(self._writer, files, self._agent.updates, self._schedule.seconds)

    def _unsealed_play(self) -> bool:
        return self._arena.actions > self._writer.history.sealed.actions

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
        budget = self._arena.limit
        self._context.on_progress(
            Progress(self._name, phase, self._arena.actions, budget, milestones)
        )
