"""All the state of a user's training, and the points of its program at which that comes back.

A resumed program runs from its first line again. Its state is restored once it reaches the loop
that the checkpoint was written in. Until then nothing that it plays is recorded, since the ledger
has that already. Unless the loop is one of `run.loop`, what it tracks is restored at `track` too.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from audit.base.errors import InputError
from audit.base.hashing import json_sha256
from audit.exams.run_record import RunRecord
from audit.runner.external import checkpoints
from audit.runner.external.checkpoints import (
    ENVIRONMENTS,
    KEEP_GOING,
    OVER_ITEMS,
    SPENT,
    Checkpoints,
    Counts,
    Position,
)
from audit.runner.external.first_values import ARGUMENTS, TRACKED, VARIABLES, FirstValues
from audit.runner.external.frames import Frames, program_words
from audit.runner.external.loop_ends import is_whole, keep_end, kept_end
from audit.runner.external.reachable import watch_reachable
from audit.runner.external.recording.environments import Environments
from audit.runner.external.state.restoring import MismatchError
from audit.runner.external.stored import Stored, first_is_damaged, mend_first
from audit.runner.external.tracked import Tracked
from audit.runner.external.variables import Namespace, Variables
from audit.runner.recorder import Recorder
from audit.runner.schedule import FILE as SCHEDULE

_SPACES = ("action_space", "_action_space", "single_action_space")
_COPIES = "copies"
_OF_BUFFER = {"replay_buffer", "save_replay_buffer"}


class Training:
    """It spans the program, whose loops come and go.

    Args:
        recorder: The run's.
        stored: The checkpoint that it goes on from.
        other_program: Whether the run was finished by a program that has changed since.
        arguments: The program's, for its checkpoints to hold.
    """

    def __init__(
        self,
        recorder: Recorder,
        stored: Stored | None,
        other_program: bool,
        arguments: Mapping[str, Any],
    ) -> None:
        history, counts = recorder.writer.history, Counts.of(stored) if stored else Counts()
        self.environments, self.variables = Environments(recorder), Variables(constants=True)
        self.checkpoints = Checkpoints(recorder, self.environments, self.variables)
        self.tracked: Tracked | None = None
        self.position: Position | None = None
        self.left: dict[str, Any] = {}
        """What the program may refer to, and is no state of its training."""
        late = counts.position and counts.position.late and not counts.position.over
        self._late = counts.position if late else None
        self.awaited = None if late else counts.position
        """Where the checkpoint was written, until the program has come there again."""
        self._recorder, self._stored, self._counts = recorder, stored, counts
        self._tell, self._other_program = recorder.context.on_notice, other_program
        self._forked = (
            bool(stored) and [*history.checkpoints.values()][-1].start is not history.start
        )
        """Whether the checkpoint is a parent's."""
        self._first = FirstValues(counts.numbers, self._forked or other_program, self._tell)
        self._first.now[ARGUMENTS] = arguments
        self._first.now[_COPIES] = counts.numbers.get(_COPIES, {})
        self._awaits_track = bool(counts.tracked)
        self._idle = stored is not None
        """Whether it was resumed, and has not trained since."""
        self._settled = False
        """Whether the checkpoint has the model for the final sitting, unless a loop trains on."""
        self._warm_start: list[str] = []
        """Why this resume is not exact."""
        self._frames: Frames | None = None
        self._in_loop = self._loaded = False
        self._went_back = False
        """Whether the model is that of an earlier loop's end."""
        self._titles: list[str] = []
        self._watched: set[str] = set()
        self._outer_loops = Frames().loops()
        """Those around the whole run, such as one over seeds."""
        if stored:
            self._take_up(stored)

    @property
    def muted(self) -> bool:
        """While it is, nothing that is played or logged is recorded."""
        return self.environments.shared.muted

    @muted.setter
    def muted(self, on: bool) -> None:
        self.environments.shared.muted = on

    @property
    def lacks_environments(self) -> bool:
        return bool(self._counts.recorded) and not self.environments.most_played

    @property
    def resumed_here(self) -> bool:
        """Whether it has been restored, and has not trained since."""
        return self._idle and self.awaited is None

    def require_tracked(self) -> Tracked:
        if self.tracked is None:
            raise InputError(
                "nothing is tracked, so no model can be stored or examined",
                "call run.track(model=...) before training. For a fixed policy, write model=None",
            )
        return self.tracked

    def record(self, env: Any, is_outermost: bool = False) -> None:
        self.environments.add(env, is_outermost)
        if self._stored and not (self.awaited or self._awaits_track or self.position):
            self._go_on_without_loop()

    def track(self, things: Mapping[str, Any]) -> None:
        if self.tracked or (self._recorder.writer.history.checkpoints and not self._stored):
            raise InputError("track() comes once, before any checkpoint", "name everything in it")
        self.environments.watch(from_now=False)
        tracked = Tracked(things, self.left | self.environments.layers())
        self._first.now[TRACKED], tracked.copies = tracked.first_values, self._first.now[_COPIES]
        if self._stored:
            self._restore_at_track(tracked, self._stored)
        self.tracked = tracked
        if not self._stored:
            self.checkpoint()

    def generators(self) -> Iterable[Any]:
        """Those of the program's objects that may be generators, and that are not tracked."""
        layers = self.environments.layers().values()
        spaces = (vars(layer).get(name) for layer in layers for name in _SPACES)
        return [
            *self.variables.objects().values(),
            *(getattr(each, "_np_random", None) for each in spaces),
        ]

    # Loops

    def turns_taken(self) -> int | None:
        """Of the loop that is about to begin. None if it has ended already."""
        if self._other_program:
            return None
        if (awaited := self.awaited) is None:
            return 0
        goes_on = not awaited.over or (self._forked and awaited.over != self._settings_sha256)
        return awaited.turns if self._next_loop == awaited.loop and goes_on else None

    def begin_loop(self, kind: str, namespaces: Mapping[str, Namespace] = {}) -> bool:
        """Restores all of it, if the checkpoint was written here. False if it has ended already."""
        tracked, turns, before = self.require_tracked(), self.turns_taken(), self.position
        self._refuse_weights_from_elsewhere(at_loop=True)
        earlier, frames = self.awaited or before or Position(), Frames()
        position = self.position = Position(kind, self._next_loop, turns or 0)
        position.ends, position.left_behind = list(earlier.ends), list(earlier.left_behind)
        if kind == KEEP_GOING and self._counts.position:
            position.late = self._counts.position.late
        elif kind == KEEP_GOING and (self._recorder.actions or self.checkpoints.updates):
            position.late = frames.is_after_work(but=self._outer_loops)
        self._frames, self._in_loop = frames, turns is not None
        self._watch(tracked, namespaces, frames)
        if before and not self.awaited:
            folder, history = self._recorder.writer.folder, self._recorder.writer.history
            newest = Stored(folder.checkpoint(max(history.checkpoints)))
            whole = kind in (OVER_ITEMS, KEEP_GOING) or program_words() & _OF_BUFFER
            keep_end(folder, before.loop, newest, None if whole else tracked.learning_files)
        if before is None:
            self._first.now[VARIABLES] = self.variables.first_values
        if self._stored and self.awaited and self.awaited.loop == position.loop:
            self._restore_at_loop(self.awaited, tracked, self._stored, frames)
        elif self._stored and self.awaited:
            self._pass_over(position, tracked, self._stored)
        elif late := self._late:
            self._late, now = None, frames.counters(but=self._outer_loops)
            again = [n for n, before in late.counters.items() if not _is_past(now.get(n), before)]
            self._warm_start += map(_began_again, again)
            self._idle = bool(again)
        return turns is not None

    def _watch(self, tracked: Tracked, more: Mapping[str, Namespace], frames: Frames) -> None:
        self.environments.watch(from_now=True)
        self.variables.leave(self.left | tracked.stored_here | self.environments.layers())
        own = frames.namespaces()
        for title, namespace in (tracked.namespaces() | dict(more) | own).items():
            self.variables.watch(title, namespace)
        self._titles = list(own)
        self._watched.update(own)
        watch_reachable(self.variables, self._watched)

    def go_on(self) -> None:
        """It is about to train."""
        if not self._idle:
            return
        if self._settled and self._counts.after_loop:
            self._warm_start.append("the checkpoint was written after a loop, not inside one")
        self._idle = self._settled = self.muted = False
        if self._warm_start:
            self._tell(f"this resume is a warm start: {self._why_warm}")

    def end_loop(self, spent: bool, steps: int) -> None:
        """Writes a checkpoint, unless the ledger's newest is from here already."""
        in_loop, self._in_loop = self._in_loop, False
        if in_loop and (position := self.position):
            position.over = SPENT if spent else self._settings_sha256
            position.ends[position.loop :] = [steps]
            position.left_behind[position.loop :] = [self.variables.encode_small(self._titles)]
            self.muted = self._settled or self._recorder.closed.is_set()
            if not self.muted:
                self._write(self._look_at_turn() if spent else [])
        self.variables.end_loop()

    # Checkpoints

    def checkpoint(self, at_turn: bool = False) -> None:
        """Writes one, unless it would only repeat that from which the run was resumed."""
        if self._awaits_track:
            raise InputError("the run resumed, but nothing was restored", "call track() first")
        if self.awaited and self.environments.shared.muted_steps and not self.position:
            hint = "keep the loop of keep_going() or loop() that it had, or start anew"
            raise InputError("the run was resumed, but the program has not reached its loop", hint)
        if self.awaited or self._settled:
            return
        if not self._in_loop:
            self._refuse_weights_from_elsewhere(at_loop=False)
            self._write([], after_loop=self.position is not None)
        elif at_turn:
            self._write(self._look_at_turn())
        else:
            self._write(["checkpoint() was called in mid-turn, and the loop began its next turn"])

    def conclude(self) -> None:
        """Leaves the newest checkpoint and the tracked objects alike, for the final sitting."""
        untrained = self._stored is not None and self._recorder.actions == self._counts.actions
        if self.awaited and (self.position or not self.environments.shared.muted_steps):
            self.position, self.awaited = self.awaited, None  # a program that only examines
            self._restore_environments_again()
        elif untrained and not (self.position or self.awaited or self._awaits_track):
            self._restore_environments_again()  # their wrappers may be newer than `track`
        if self._stored and self.tracked and (self._settled or self._went_back or not self._loaded):
            self._load(self.tracked, self._stored)
        if not self._recorder.writer.history.finished:
            self.checkpoint()

    def _refuse_weights_from_elsewhere(self, at_loop: bool) -> None:
        """Weights that are loaded after `track` would beat the untrained control, unlearned."""
        tracked, counts = self.tracked, self._counts
        if not tracked or self.position or counts.position or counts.actions or self.muted:
            return
        self.environments.shared.catch_up()
        acted = bool(self._recorder.actions)
        if self.checkpoints.updates or (acted and not (at_loop and tracked.optimizers())):
            return
        if tracked.was_loaded(frozen_too=not acted, uncounted_too=at_loop):
            raise InputError(
                "the model got new weights after track(), and not from training",
                "load or initialise it before track(), so that the untrained control has them",
            )
        if at_loop:
            self._first.now[_COPIES] = tracked.copies = tracked.find_copies()

    def _look_at_turn(self) -> list[str]:
        """Its frames may be new calls of the same functions. Returns why no resume is exact."""
        now = Frames()
        for title, namespace in now.namespaces().items():
            self.variables.follow(title, namespace)
        if self.position:
            self.position.counters = now.counters(but=self._outer_loops)
        elsewhere = self._frames is not None and now.site != self._frames.site
        return ["keep_going() is called in more than one place"] * elsewhere

    def _write(self, lost: list[str], after_loop: bool = False) -> None:
        recorder = self._recorder
        self.environments.collect()
        if self.position and not after_loop:
            self.position.lost = lost
        if self._warm_start and recorder.actions > self._counts.actions:
            earlier = recorder.training.get("warm_starts", [])
            recorder.training["warm_starts"], self._warm_start = [*earlier, self._why_warm], []
        counts = Counts(
            actions=recorder.actions,
            episodes=recorder.episodes.begun,
            tracked=self.tracked.names if self.tracked else [],
            recorded=max(self.environments.count, self._counts.recorded),
            position=self.position,
            after_loop=after_loop,
            numbers=self._first.now,
        )
        self.checkpoints.write(self.tracked, counts)

    # Resuming

    def _take_up(self, stored: Stored) -> None:
        recorder = self._recorder
        history = recorder.writer.history
        recorder.schedule.load({SCHEDULE: stored.read(SCHEDULE)})
        recorder.episodes.begun = self._counts.episodes
        newest = [*history.checkpoints.values()][-1].entry
        for key in ("played_sha256", "reward", "warm_starts"):
            if key in newest:
                recorder.training[key] = newest[key]
        examined = history.finished or (self._amid_final_sitting() and not self._forked)
        self._settled = examined or self._counts.after_loop
        self.muted = self._settled or self._awaits_track
        if self._counts.actions:
            self.environments.expect(stored.json(ENVIRONMENTS))

    def _amid_final_sitting(self) -> bool:
        record = RunRecord.from_history(self._recorder.writer.history, brief=True)
        series = record.series("final", len(record.sittings))  # before its policy files' part
        return any(each.startswith(series) for each in record.final_starts)

    def _restore_at_track(self, tracked: Tracked, stored: Stored) -> None:
        writer = self._recorder.writer
        if self._counts.tracked != tracked.names:
            names = ", ".join(self._counts.tracked) or "nothing"
            raise InputError(f"the checkpoint holds {names}", "track the same names as before")
        self._first.compare(TRACKED, tracked.is_of_equipment)
        if not writer.history.finished and first_is_damaged(writer):
            with writer.drafting() as drafts:
                tracked.save(drafts)
                mend_first(writer, drafts.files, self._tell)
        if not (self.awaited and self.awaited.kind == OVER_ITEMS):
            self._load(tracked, stored)  # with `loop`, what comes before it sees the first model
        self._awaits_track = False
        if not self.awaited:
            tracked.note_weights()
            tracked.load_generators(stored)
            self._go_on_without_loop()

    def _restore_at_loop(
        self, at: Position, tracked: Tracked, stored: Stored, frames: Frames
    ) -> None:
        environments, counters = self.environments, frames.counters(but=self._outer_loops)
        self._first.compare(VARIABLES, lambda path: False)
        self._load(tracked, stored)
        again = [
            name
            for name, before in at.counters.items()
            if counters.get(name) != before or (at.kind == KEEP_GOING and type(before) is not int)
        ]
        reasons = [*at.lost, *map(_began_again, again)]
        reasons += environments.restore()
        if environments.forget_unrestored():
            reasons.append("an environment that was made inside the loop had an episode under way")
        environments.count = max(environments.count, self._counts.recorded)
        with _hinting():
            missing = self._restore_variables(stored, self._in_loop and not self._forked)
        tracked.load_generators(stored)
        self._warm_start = reasons + [
            f"the variables of {title} were not found" for title in missing
        ]
        self.awaited = None
        if not self._in_loop:
            self.position, self.muted = at, self._settled

    def _restore_variables(self, stored: Stored, constants_too: bool) -> list[str]:
        return self.variables.restore(
            stored.state(checkpoints.VARIABLES).tree,
            lambda part: stored.read(f"{checkpoints.PARTS}/{part}"),
            self._first.setting(VARIABLES),
            constants_too,
        )

    def _pass_over(self, position: Position, tracked: Tracked, stored: Stored) -> None:
        folder = self._recorder.writer.folder
        end = kept_end(folder, position.loop, tracked.learning_files)
        if not self._loaded:
            self._load(tracked, stored)
        if end is None:
            raise InputError(
                f"{folder.loop_ends} has lost the model of loop {position.loop + 1}, so the code "
                "after that loop could overwrite what it saved with another",
                "restore it from a copy or, to start anew, move the run out of the folder of runs",
            )
        with _hinting():
            if is_whole(end):
                tracked.load(end, self._first.setting(TRACKED))
                self._restore_variables(end, constants_too=False)
                tracked.load_generators(end)
            else:
                tracked.load_learning(end, self._first.setting(TRACKED))
            self.environments.restore_wrappers(end.json(ENVIRONMENTS))
        self._went_back = True
        for tree in position.left_behind[position.loop :][:1]:
            with _hinting():
                self.variables.restore(tree)

    def _go_on_without_loop(self) -> None:
        environments, history = self.environments, self._recorder.writer.history
        environments.watch(from_now=False)
        self._warm_start += [*environments.restore(), *(self._late.lost if self._late else ())]
        if len(history.checkpoints) > 1 and self._counts.actions and environments.any_under_way():
            self._warm_start.append(
                "an episode was under way, and no turn begins with keep_going()"
            )
        if history.finished:
            environments.shared.refusal = InputError(
                f"{self._recorder.writer.folder.path} is finished, and the program trains again",
                "train in a loop of keep_going() or loop(), or only `if not run.finished`",
            )
        elif not self._settled:
            self._idle = True
            self.go_on()

    def _restore_environments_again(self) -> None:
        if self._stored and self._counts.actions:
            self.environments.expect(self._stored.json(ENVIRONMENTS))
            self.environments.watch(from_now=True)
            self.environments.restore()

    def _load(self, tracked: Tracked, stored: Stored) -> None:
        with _hinting():
            tracked.load(stored, self._first.setting(TRACKED))
        self._loaded, self._went_back = True, False

    @property
    def _next_loop(self) -> int:
        return self.position.loop + 1 if self.position else 0

    @property
    def _why_warm(self) -> str:
        return "; ".join(dict.fromkeys(self._warm_start))

    @property
    def _settings_sha256(self) -> str:
        declared = self._recorder.declaration.as_json()
        return json_sha256([declared["agent"], declared["budget"]])


def _is_past(counter: Any, before: Any) -> bool:
    return type(counter) is type(before) is int and counter > before


def _began_again(name: str) -> str:
    return f"the loop over {name} began again, as it would not inside run.loop(...)"


@contextmanager
def _hinting() -> Iterator[None]:
    try:
        yield
    except MismatchError as error:
        hint = "make it as it was when the run began or, to start anew, declare another name"
        raise MismatchError(error.message, hint) from error
