"""All the state of a user's training: what goes into its checkpoints, and how it comes back.

A resumed program runs from its first line again. What it tracks is restored at `track`. The rest
waits until it reaches the loop that the checkpoint was written in, and until then nothing that it
plays is recorded, since the ledger has that already.
"""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from audit.base.errors import InputError
from audit.base.hashing import json_sha256
from audit.exams.run_record import RunRecord
from audit.record.checkpoint import MODEL, Drafts, digest_of
from audit.runner.external import first_values
from audit.runner.external.frames import Frames, settings_among
from audit.runner.external.recording.environments import Environments
from audit.runner.external.state.files import StateFile
from audit.runner.external.state.restoring import MismatchError, Setting
from audit.runner.external.stored import Stored, first_is_damaged, mend_first
from audit.runner.external.tracked import Tracked
from audit.runner.external.variables import Namespace, Variables
from audit.runner.recorder import Recorder
from audit.runner.schedule import FILE as SCHEDULE

SPENT = "spent"
_COUNTS, _ENVIRONMENTS = "counts.json", "environments.json"
_LOOP, _VARIABLES, _PARTS = "loop.", "loop.variables.safetensors", "loop.parts"
_LARGE_BYTES, _TRAINING_PER_CHECKPOINT = 100e6, 50
_SPACES = ("action_space", "_action_space", "single_action_space")
_AS_BEFORE = "make it as it was when the run began or, to start anew, declare another name"


@dataclass
class Position:
    """Where a program is among its loops, of which each call of `learn` is one."""

    loop: int = 0
    turns: int = 0
    over: str | None = None
    """`SPENT` if it came to its end. If it was left early, a digest of the settings then."""
    ends: list[int] = field(default_factory=list)
    """The count of steps that Stable-Baselines3 had at the end of each loop."""
    counters: dict[str, Any] = field(default_factory=dict)
    """Those of the `for` loops around it."""
    lost: list[str] = field(default_factory=list)
    """Why it could not be taken up exactly here."""


class Training:
    """Args:
    recorder: The run's.
    stored: The checkpoint that it goes on from.
    other_program: Whether the run was finished by a program that has changed since.
    """

    def __init__(self, recorder: Recorder, stored: Stored | None, other_program: bool) -> None:
        self._other_program = other_program
        self.environments, self.variables = Environments(recorder), Variables(constants=True)
        self.tracked: Tracked | None = None
        self.position: Position | None = None
        self.updates = 0
        self.left: dict[str, Any] = {}
        """What the program may refer to, and is no state of its training."""
        self.awaited: Position | None = None
        """Where the checkpoint was written, until the program has come there again."""
        self.warm_start: list[str] = []
        """Why this resume is not exact."""
        self._recorder, self._tell, self._stored = recorder, recorder.context.on_notice, stored
        self._counts: Mapping[str, Any] = stored.json(_COUNTS) if stored else {}
        self._numbers: dict[str, Mapping[str, float]] = {}
        self._frames: Frames | None = None
        self._outer_loops = Frames().loops()
        """Those around the whole run, such as one over seeds."""
        self._idle = stored is not None
        """Whether it was resumed, and has not trained since."""
        self._awaits_track = self._settled = self._forked = self._in_loop = False
        self._next_slow_checkpoint = 0.0
        if stored:
            self._take_up(stored)

    @property
    def lacks_environments(self) -> bool:
        return bool(self._counts.get("recorded")) and self.environments.first is None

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
            self._restore_environments_without_loop()

    def track(self, things: Mapping[str, Any]) -> None:
        writer, stored = self._recorder.writer, self._stored
        if self.tracked or (writer.history.checkpoints and not stored):
            raise InputError("track() comes once, before any checkpoint", "name everything in it")
        self.environments.watch(from_now=False)
        tracked = Tracked(things, self.left | self.environments.layers())
        self._numbers["tracked"] = tracked.numbers
        if stored is None:
            self.tracked = tracked
            return self.checkpoint()
        if self._counts["tracked"] != tracked.names:
            names = ", ".join(self._counts["tracked"]) or "nothing"
            raise InputError(f"the checkpoint holds {names}", "track the same names as before")
        self._compare_tracked_numbers(tracked)
        if not writer.history.finished and first_is_damaged(writer):
            with writer.drafting() as drafts:
                tracked.save(drafts)
                mend_first(writer, drafts.files, self._tell)
        self._load_tracked(tracked, stored, generators_too=not self.awaited)
        self.tracked, self._awaits_track = tracked, False
        if not self.awaited:
            self._restore_environments_without_loop()
        return None

    # Loops

    def turns_taken(self) -> int | None:
        """Of the loop that is about to begin. None if it has ended already."""
        awaited, number = self.awaited, self._next_loop
        if self._other_program:
            return None
        if awaited is None:
            return 0
        goes_on = not awaited.over or (self._forked and awaited.over != self._settings_sha256)
        return awaited.turns if number == awaited.loop and goes_on else None

    def begin_loop(self, namespaces: Mapping[str, Namespace] = {}) -> bool:
        """Restores all of it, if the checkpoint was written here. False if it has ended already."""
        tracked, turns, before = self.require_tracked(), self.turns_taken(), self.position
        ends = (self.awaited or before or Position()).ends
        self.position = Position(self._next_loop, turns or 0, ends=list(ends))
        self._frames, self._in_loop = Frames(), turns is not None
        self.environments.watch(from_now=True)
        self.variables.leave(self.left | tracked.stored_here | self.environments.layers())
        own = self._frames.namespaces()
        for title, namespace in (tracked.namespaces() | dict(namespaces) | own).items():
            self.variables.watch(title, namespace)
        if before is None:
            self._numbers |= {"variables": self.variables.numbers, "arguments": settings_among(own)}
        if self.awaited and self.awaited.loop == self.position.loop:
            self._restore(self.awaited, tracked, self._frames)
        return turns is not None

    def go_on(self) -> None:
        """It is about to train."""
        if not self._idle:
            return
        if self._settled and self._counts.get("after_loop"):
            self.warm_start.append("the checkpoint was written after a loop, not inside one")
        self._idle = self._settled = self.environments.shared.muted = False
        if self.warm_start:
            self._tell(f"this resume is a warm start: {self._why_warm}")

    def end_loop(self, spent: bool, steps: int) -> None:
        """Writes a checkpoint, unless the ledger's newest is from here already."""
        position = self.position
        assert position is not None, "it has begun"
        in_loop, self._in_loop = self._in_loop, False
        if in_loop:
            position.over = SPENT if spent else self._settings_sha256
            position.ends[position.loop :] = [steps]
            self.environments.shared.muted = self._settled or self._recorder.closed.is_set()
        if in_loop and not self._settled and not self._recorder.closed.is_set():
            self._write(self._look_at_loop(Frames() if spent else None))

    # Checkpoints

    def checkpoint(self, at_turn: bool = False) -> None:
        """Writes one, unless it would only repeat that from which the run was resumed."""
        if self._awaits_track:
            raise InputError("the run resumed, but nothing was restored", "call track() first")
        if self.awaited and self.environments.shared.muted_steps and not self.position:
            hint = "keep the loop of keep_going() or loop() that it had, or start anew"
            raise InputError("the run was resumed, but the program has not reached its loop", hint)
        if self.awaited or self._settled:
            return None
        if not self._in_loop:
            return self._write([], after_loop=self.position is not None)
        lost = self._look_at_loop(Frames() if at_turn else None)
        if not at_turn and self.environments.any_under_way():
            lost.append("checkpoint() was called in mid-episode, and the loop began its next turn")
        return self._write(lost)

    def checkpoint_if_affordable(self) -> None:
        """After a large one, training has fifty times as long as that took."""
        if time.monotonic() >= self._next_slow_checkpoint:
            self.checkpoint(at_turn=True)

    def conclude(self) -> None:
        """Leaves the newest checkpoint and the tracked objects alike, for the final sitting."""
        stored, history = self._stored, self._recorder.writer.history
        untrained = stored is not None and self._recorder.actions == self._counts["actions"]
        if self.awaited and (self.position or not self.environments.shared.muted_steps):
            self.position, self.awaited = self.awaited, None  # a program that only examines
            self._restore_environments()
        elif untrained and not self.position and not self.awaited and not self._awaits_track:
            self._restore_environments()  # their wrappers may be newer than `track`
        if stored and self.tracked and self._settled:
            self._load_tracked(self.tracked, stored, generators_too=False)
        elif not history.finished:
            self.checkpoint()

    def generators(self) -> Iterable[Any]:
        """Those of the program's objects that may be generators, and that are not tracked."""
        layers = self.environments.layers().values()
        spaces = (vars(layer).get(name) for layer in layers for name in _SPACES)
        return [*self.variables.objects(), *(getattr(each, "_np_random", None) for each in spaces)]

    def _look_at_loop(self, now: Frames | None) -> list[str]:
        """`now` has the frames at a turn, which may be new calls of the same functions."""
        if not (now and self.position and self._frames):
            return []
        for title, namespace in now.namespaces().items():
            self.variables.watch(title, namespace, from_now=False)
        self.position.counters = now.counters(but=self._outer_loops)
        return ["keep_going() is called in more than one place"] * (now.site != self._frames.site)

    def _write(self, lost: list[str], after_loop: bool = False) -> None:
        recorder, began = self._recorder, time.monotonic()
        history = recorder.writer.history
        self.environments.collect()
        with recorder.lock, recorder.writer.drafting() as drafts:
            recorder.flush()
            newest = history.sealed.checkpoint
            previous = newest and Stored(recorder.writer.folder.checkpoint(newest["number"]))
            if self.tracked:
                self.tracked.save(drafts)
            drafts.add(_ENVIRONMENTS, [json.dumps(self.environments.save()).encode()])
            if after_loop and previous:
                drafts.files |= previous.files(_LOOP)
                if history.work is history.sealed and _repeats(drafts, previous):
                    return
            elif self.position:
                self._save_variables(drafts, self.position, lost)
            model = digest_of(drafts.files[MODEL]) if MODEL in drafts.files else None
            if newest and self.updates == newest["updates"]:
                self.updates += model != newest["model_sha256"]  # by no optimizer
            if self.warm_start and recorder.actions > self._counts["actions"]:
                earlier = recorder.training.get("warm_starts", [])
                recorder.training["warm_starts"], self.warm_start = [*earlier, self._why_warm], []
            files = {**drafts.files, **recorder.schedule.save(), _COUNTS: self._count(after_loop)}
            recorder.checkpoint(files, self.updates)
            large = drafts.size > _LARGE_BYTES
        if large:
            seconds = time.monotonic() - began
            self._next_slow_checkpoint = time.monotonic() + _TRAINING_PER_CHECKPOINT * seconds

    def _save_variables(self, drafts: Drafts, position: Position, lost: list[str]) -> None:
        tree = self.variables.encode(partial(drafts.add_part, _PARTS))
        drafts.add(_VARIABLES, StateFile(tree, {}).pieces())
        position.lost = lost + [f"{name} cannot be stored" for name in self.variables.lost]

    def _count(self, after_loop: bool) -> bytes:
        counts = {
            "actions": self._recorder.actions,
            "episodes": self._recorder.episodes.begun,
            "tracked": self.tracked.names if self.tracked else [],
            "recorded": max(self.environments.count, self._counts.get("recorded", 0)),
            "position": self.position and asdict(self.position),
            "after_loop": after_loop,
            "numbers": self._numbers,
        }
        return json.dumps(counts).encode()

    # Resuming

    def _take_up(self, stored: Stored) -> None:
        recorder, counts = self._recorder, self._counts
        history = recorder.writer.history
        newest = history.checkpoints[max(history.checkpoints)]
        recorder.schedule.load({SCHEDULE: stored.read(SCHEDULE)})
        recorder.episodes.begun, self.updates = counts["episodes"], newest.entry["updates"]
        for key in ("played_sha256", "reward", "warm_starts"):
            if key in newest.entry:
                recorder.training[key] = newest.entry[key]
        self._forked = newest.start is not history.start
        self._awaits_track = bool(counts["tracked"])
        self.awaited = Position(**counts["position"]) if counts["position"] else None
        examined = history.finished or (self._amid_final_sitting() and not self._forked)
        self._settled = examined or counts["after_loop"]
        self.environments.shared.muted = self._settled or self._awaits_track
        if counts["actions"]:
            self.environments.expect(stored.json(_ENVIRONMENTS))

    def _amid_final_sitting(self) -> bool:
        record = RunRecord.from_history(self._recorder.writer.history, brief=True)
        series = record.series("final", len(record.sittings))  # before its policy files' part
        return any(each.startswith(series) for each in record.final_starts)

    def _restore(self, at: Position, tracked: Tracked, frames: Frames) -> None:
        stored, environments = self._stored, self.environments
        assert stored is not None, "a position is awaited"
        self._compare_variables()
        self._load_tracked(tracked, stored, generators_too=False)
        reasons, counters = list(at.lost), frames.counters(but=self._outer_loops)
        reasons += [
            f"the loop over {name} began again, as it would not with `for {name} in run.loop(...)`"
            for name in at.counters
            if counters.get(name) != at.counters[name]
        ]
        reasons += environments.restore()
        if environments.forget_unrestored():
            reasons.append("an environment that was made inside the loop had an episode under way")
        environments.count = max(environments.count, self._counts["recorded"])
        try:
            missing = self.variables.restore(
                stored.state(_VARIABLES).tree,
                lambda part: stored.read(f"{_PARTS}/{part}"),
                self._setting("variables"),
                constants_too=not self._forked,
            )
        except MismatchError as error:
            raise MismatchError(error.message, _AS_BEFORE) from error
        reasons += (f"the variables of {title} were not found" for title in missing)
        tracked.load_generators(stored)
        self.warm_start, self.awaited = reasons, None
        if not self._in_loop:
            self.position, environments.shared.muted = at, self._settled

    def _restore_environments_without_loop(self) -> None:
        self.environments.watch(from_now=False)
        self.warm_start += self.environments.restore()
        past_track = len(self._recorder.writer.history.checkpoints) > 1
        if past_track and self._counts["actions"] and self.environments.any_under_way():
            self.warm_start.append("an episode was under way, and the program has no keep_going()")
        if self._recorder.writer.history.finished:
            self.environments.shared.refusal = InputError(
                f"{self._recorder.writer.folder.path} is finished, and the program trains again",
                "train in a loop of keep_going() or loop(), or only `if not run.finished`",
            )
        elif not self._settled:
            self._idle = True
            self.go_on()

    def _restore_environments(self) -> None:
        if self._stored and self._counts["actions"]:
            self.environments.expect(self._stored.json(_ENVIRONMENTS))
            self.environments.watch(from_now=True)
            self.environments.restore()

    def _load_tracked(self, tracked: Tracked, stored: Stored, generators_too: bool) -> None:
        try:
            tracked.load(stored, self._setting("tracked"), generators_too)
        except MismatchError as error:
            raise MismatchError(error.message, _AS_BEFORE) from error

    def _setting(self, kind: str) -> Setting | None:
        before = self._counts["numbers"].get(kind, {})
        return first_values.new_settings_win(before, self._numbers[kind]) if self._forked else None

    def _changed(self, kind: str) -> tuple[list[str], Mapping[str, float], Mapping[str, float]]:
        before, now = self._counts["numbers"].get(kind, {}), self._numbers[kind]
        expected = self._forked or self._other_program
        return [] if expected else first_values.changed(before, now), before, now

    def _compare_tracked_numbers(self, tracked: Tracked) -> None:
        paths, before, now = self._changed("tracked")
        if settings := [path for path in paths if tracked.is_of_equipment(path)]:
            raise _other_settings(first_values.in_words(settings, before, now))
        if paths := first_values.without_times(paths, now):
            self._tell(
                f"the checkpoint's values stand: {first_values.in_words(paths, before, now)}"
            )

    def _compare_variables(self) -> None:
        """Parsed arguments are settings. Any other number may well be none."""
        if (arguments := self._changed("arguments"))[0]:
            raise _other_settings(first_values.in_words(*arguments))
        paths, before, now = self._changed("variables")
        if paths := first_values.without_times(paths, now):
            self._tell(f"before the loop, {first_values.in_words(paths, before, now)}")

    @property
    def _next_loop(self) -> int:
        return self.position.loop + 1 if self.position else 0

    @property
    def _why_warm(self) -> str:
        return "; ".join(dict.fromkeys(self.warm_start))

    @property
    def _settings_sha256(self) -> str:
        declared = self._recorder.declaration.as_json()
        return json_sha256([declared["agent"], declared["budget"]])


def _other_settings(changes: str) -> InputError:
    hint = "undo that, or give audit.start the program's settings=, so that it tells runs apart"
    return InputError(f"the run was trained with other settings: {changes}", hint)


def _repeats(drafts: Drafts, previous: Stored) -> bool:
    before = {n: sha for n, sha in previous.digests.items() if n not in (_COUNTS, SCHEDULE)}
    return before == {name: digest_of(file) for name, file in drafts.files.items()}
