"""All that can be asked of a live game. The HTTP API and headless play both call this."""

import math
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from audit.base.errors import EvidenceError, RunError
from audit.base.hashing import sha256
from audit.base.text import suggest
from audit.base.wording import count
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import GameBoyEnvironment
from audit.envs.gameboy.steps import Route
from audit.live.declared import dependencies
from audit.live.game import calls, spending
from audit.live.game.driver import LiveDriver, NewEvent
from audit.live.game.memories import MAX_MEMORY
from audit.live.game.moves import read_steps
from audit.live.game.observations import State, png
from audit.live.game.reader import TraceReader, key_digest
from audit.live.game.refusals import Refusal, reused_key
from audit.live.game.saves import SharedSaves, check_name
from audit.live.game.scrubbing import Scrubber
from audit.live.game.summary import control, held_by, summary
from audit.live.game.trace import OWN_TYPES
from audit.record.usage import MODEL_CALLS
from audit.record.writer import RunWriter
from audit.runner.context import Context
from audit.runner.recorder import Recorder
from audit.runner.reopening import intact_checkpoint, rebind, resume_command

Answer = dict[str, Any]

MAX_PAYLOAD = 1024 * 1024
EVENT_TYPE = r"^[a-z][a-z0-9_.-]{0,63}$"
SPEEDS = {"1x": 1, "2x": 2, "5x": 5, "max": None}
TURN_STATUSES = ("ok", "error", "aborted")


KEEP = object()
"""In the place of a memory: leave it as it is."""


class Asked(TypedDict, total=False):
    by: str
    """`agent`, the default, `human` or `system`."""
    key: str | None
    """A request with a key that was used before changes nothing, and gets the same answer."""
    branch: int | None
    """The branch that the caller believes it is on."""


class LiveGame:
    """Begins a run, or goes on from its last line. Any thread may call it.

    `saves` is the folder of shared saves. `secrets` are kept out of the trace, beside those of the
    environment. Unless `exact` is off, a run whose binding has changed is refused. If it is
    `attended`, a person can raise the spending limit, and so it pauses there.
    """

    def __init__(
        self,
        writer: RunWriter,
        game: Game,
        saves: Path | None = None,
        *,
        secrets: Iterable[str] = (),
        recording: TraceReader | None = None,
        exact: bool = True,
        context: Context | None = None,
        attended: bool = False,
    ) -> None:
        self.recording = recording or TraceReader(writer.folder, lambda profile: game)
        self.recording.refresh()
        self._writer, self._trace = writer, self.recording.trace
        self._declaration, self._timing = self.recording.declaration, game.profile.timing
        self._shared, self._scrubber = SharedSaves(saves, game.profile), Scrubber(secrets)
        self._lock, self._closed = threading.RLock(), False
        self._over: str | None = None
        self._overdrawn, self._attended = False, attended
        self._outdated: str | None = "turn" if self._trace.moved_by_person else None
        """What a person's press has outdated for the agent: its `view`, or its whole `turn`."""
        resumes = writer.history.position.entries > 1
        if resumes:
            self._check_resumable(exact)
        self.recorder = Recorder(writer, context, GameBoyEnvironment(game))
        self._driver = LiveDriver(self.recorder, self.recording)
        if resumes:
            writer.go_on()
            self.recording.refresh()
            self.abandon_work("the run was resumed")
        self._hold_at_limit()
        self._driver.seal()

    @property
    def over(self) -> str | None:
        """Why play has ended, if it has. This never waits for a request in progress."""
        if self._over is None and not self._closed:
            history = self._writer.history
            if reason := (
                (self._trace.ending or {}).get("detail")
                or history.tally.usage.spends(self._declaration.budget)
                or self.recorder.schedule.limit_reached(history.work.actions)
                or self.recorder.stop_file_reason()
            ):
                self.end(reason)
        return self._over

    @property
    def end_reason(self) -> str:
        """Why play ends, if the agent leaves now."""
        return self.over or ("actions budget" if self._overdrawn else "the agent finished")

    @property
    def held_by(self) -> str | None:
        return held_by(self.recording)

    def state(self, by: str = "agent") -> State:
        with self._lock:
            self._looks(by)
            return self.recording.state(self._trace.seq, self._driver.console)

    def screenshot(self, by: str = "agent") -> bytes:
        self.recording.check_sight(by)
        with self._lock:
            self._looks(by)
            return png(self._driver.console)

    def memory(self, by: str = "agent") -> Answer:
        """An agent that fetches it begins anew, so nothing is outdated for it."""
        with self._lock:
            if by == "agent":
                self._outdated = None
            return self.recording.recall(self._trace.seq)

    def saves(self) -> list[Answer]:
        shared = {name: (source, None) for name, source in self._shared.sources().items()}
        own = {name: ("run", seq) for name, seq in list(self._trace.saves.items())}
        return [{"name": n, "source": s, "seq": seq} for n, (s, seq) in (shared | own).items()]

    def control(self) -> Answer:
        return control(self.recording, self.over)

    def summary(self) -> Answer:
        """This never waits for a request in progress."""
        told = self.control()
        now = {
            "seconds": round(self.recorder.schedule.seconds, 3),
            "referee": self._driver.overview,
        }
        return summary(self.recording) | {key: told[key] for key in ("status", "reason")} | now

    def play(self, steps: Sequence[Mapping[str, Any]], **asked: Unpack[Asked]) -> Answer:
        """Plays all of the steps, with nothing between them, or none."""
        route = read_steps(steps, self._timing)

        def act(note: Callable[..., NewEvent]) -> int:
            budget, played = self._declaration.budget.actions, self._writer.history.work.actions
            left = math.inf if budget is None else budget - played
            self._overdrawn = sum(step.hold > 0 for step in route) > left
            if self._overdrawn:
                message = f"the budget has {count(int(left), 'action')} left, and this has more"
                raise Refusal("conflict", message, "send a shorter sequence")
            if asked.get("by") == "human":
                self._outdated = "turn" if self._trace.open_turn else self._outdated or "view"
                self._abort_turn("a person took control")
            return self._driver.play(route, note("action", {}))

        return self._change(("play", route), act, asked, plays=True)

    def save(
        self, name: str, shared: bool = False, memory: Any = KEEP, **asked: Unpack[Asked]
    ) -> Answer:
        check_name(name)
        stored = self._memory(memory)

        def act(note: Callable[..., NewEvent]) -> int:
            held = stored or self.recording.memory(self._trace.seq)
            if shared:
                route = self._trace.branches.route(self._trace.now.place)
                self._shared.write(name, route, held, self._writer.history.run)
            told = {"name": name, "shared": bool(shared), "has_memory": held not in (b"", b"null")}
            return self._driver.write(note("saved", told, memory=stored))

        return self._change(("save", name, shared, stored), act, asked, seal=True)

    def load(self, name: str, **asked: Unpack[Asked]) -> Answer:
        """Goes to the run's own save of this name, or else to the shared one."""
        check_name(name)

        def act(note: Callable[..., NewEvent]) -> int:
            self._check_restores(asked.get("by", "agent"))
            seq = self._trace.saves.get(name)
            told = {"kind": "load", "name": name, "source": "run", "seq": seq}
            if seq is not None:
                return self._go(seq, note("loaded", told))
            save = self._shared.read(name, self._trace.saves)
            return self._go(
                0, note("loaded", told | {"source": save.source}, memory=save.memory), save.route
            )

        return self._change(("load", name), act, asked, plays=True)

    def rewind(self, seq: int, name: str | None = None, **asked: Unpack[Asked]) -> Answer:
        """Goes back to just after an event, on any branch. With a name, that is a `branch`."""
        asked.setdefault("by", "human")
        if name is not None:
            check_name(name)

        def act(note: Callable[..., NewEvent]) -> int:
            self._check_restores(asked["by"])
            self.recording.place(seq)
            kind = "rewind" if name is None else "branch"
            return self._go(
                seq, note("loaded", {"kind": kind, "name": name, "source": "run", "seq": seq})
            )

        return self._change(("rewind", seq, name), act, asked, plays=True)

    def emit(self, type: str, payload: Mapping[str, Any], **asked: Unpack[Asked]) -> Answer:
        if not isinstance(type, str) or not re.fullmatch(EVENT_TYPE, type) or type in OWN_TYPES:
            hint = f"use a lower-case word other than {', '.join(sorted(OWN_TYPES))}"
            raise Refusal("invalid", f"{type!r:.80} cannot be the type of your event", hint)
        told = self._payload(payload)
        if type in MODEL_CALLS:
            told = calls.counted(told)
        if type in (*MODEL_CALLS, calls.RETRIED):
            asked["branch"] = None  # it was paid for, whatever has happened since

        def act(note: Callable[..., NewEvent]) -> int:
            if type == calls.STARTED and not self._has_room():
                raise Refusal("paused", "the calls under way may use up the limit", "wait for them")
            if type not in MODEL_CALLS:
                return self._driver.write(note(type, told))
            late = str(told.get("call")) in self._trace.abandoned_calls
            return self._end_call(note(type, told | {"was_abandoned": True} if late else told))

        return self._change(("emit", type, told), act, asked, plays=type == calls.STARTED)

    def begin_turn(self, goal: str | None = None, **asked: Unpack[Asked]) -> Answer:
        told = self._payload({"goal": None if goal is None else str(goal)})

        def act(note: Callable[..., NewEvent]) -> int:
            if turn := self._trace.open_turn:
                raise Refusal("conflict", f"turn {turn} is still open", "end it: turns do not nest")
            return self._driver.write(note("turn_started", told))

        return self._change(("begin_turn", told), act, asked, plays=True)

    def end_turn(
        self,
        status: str = "ok",
        error: str | None = None,
        memory: Any = KEEP,
        **asked: Unpack[Asked],
    ) -> Answer:
        if status not in TURN_STATUSES:
            raise Refusal(
                "invalid", f"a turn cannot end as {status!r:.40}", suggest(status, TURN_STATUSES)
            )
        told = self._payload({"status": status, "error": None if error is None else str(error)})
        stored = self._memory(memory)

        def act(note: Callable[..., NewEvent]) -> int:
            if not self._trace.open_turn:
                raise Refusal("conflict", "no turn is open", "begin one first")
            return self._driver.write(note("turn_finished", told | self._elapsed(), memory=stored))

        return self._change(("end_turn", told, stored), act, asked)

    def remember(self, memory: Any, **asked: Unpack[Asked]) -> Answer:
        return self._tell("memory", {}, asked, self._memory(memory))

    def introduce(self, card: Mapping[str, Any], **asked: Unpack[Asked]) -> Answer:
        """Says what the agent is. Each checkpoint holds the newest card."""
        return self._tell("agent", self._payload(card), asked)

    def announce(self, what: str, detail: str | None = None, **more: Any) -> None:
        """Records a `lifecycle` event. After `over`, play does not go on even in a resumed run."""
        told = self._payload({"what": what, "detail": detail, **more})
        self._tell("lifecycle", told, {"by": "system"})

    def allow(self, limits: spending.Limits) -> None:
        """Sets spending limits."""
        if not limits.items() <= self._trace.limits.items():
            self.announce("allowed", spending.describe(limits), limits=dict(limits))

    def abandon_work(self, why: str) -> None:
        """Closes the calls and the turn that the agent has left open."""
        with self._lock:
            for name, model in list(self._trace.open_calls.items()):
                told = calls.ABANDONED | {"call": name, "model": model, "error": why}
                self._end_call(NewEvent(calls.ENDED, told))
            self._abort_turn(why)

    def set_paused(self, paused: bool) -> None:
        with self._lock:
            if not paused and self._attended and (limit := self.held_by):
                raise Refusal("conflict", f"the game has reached {limit}", "raise it to go on")
            if paused != self._trace.paused:
                # A paused clock stands at the newest checkpoint.
                self._driver.keep_schedule(seal=paused)
                self._tell("paused", {"paused": paused}, {"by": "human"})

    def set_speed(self, speed: str) -> None:
        if speed not in SPEEDS:
            raise Refusal("invalid", f"{speed!r:.40} is not a speed", suggest(speed, SPEEDS))
        if speed != self._trace.speed:
            self._tell("speed", {"speed": speed}, {"by": "human"})

    def end(self, reason: str) -> None:
        """Ends play for now. The agent can still finish its turn."""
        self._over = self._over or reason

    def seal(self) -> None:
        """Seals all of the work. Nothing more can be asked of this object."""
        with self._lock:
            if not self._closed:
                self.end(self.over or "stopped")
                self.abandon_work("the game was stopped")
                self._driver.seal()
                self._closed = True

    def suspend(self, reason: str) -> None:
        """Leaves the run stopped, to be resumed."""
        self.seal()
        self.recorder.stop(reason)
        self.recording.refresh()

    def close(self, reason: str) -> None:
        """Ends the run for good, with no sitting."""
        self.seal()
        self.recorder.close(reason)
        self.recording.refresh()

    def fail(self, error: Exception) -> RunError:
        """Records a failure, after sealing what was played if that can still be done."""
        with suppress(Exception):
            self.seal()
        return self.recorder.fail(error)

    def _change(
        self,
        what: object,
        act: Callable[[Callable[..., NewEvent]], int],
        asked: Asked,
        plays: bool = False,
        seal: bool = False,
    ) -> Answer:
        """Lets `act` write its one event, unless the request was answered before or is refused."""
        by, key = asked.get("by", "agent"), asked.get("key")
        request = None if key is None else (key_digest(by, key), sha256(ascii(what).encode())[:16])
        with self._lock:
            if request and (earlier := self._trace.requests.get(request[0])):
                if earlier[0] != request[1]:
                    raise reused_key()
                return self.recording.answer(earlier[1]) | {"over": self.over}
            self._check_open(by, asked.get("branch"), plays)
            try:
                seq = act(partial(NewEvent, by=by, request=request))
            except OSError as error:
                hint = "nothing was changed: free some space, then try again"
                raise Refusal(
                    "storage", f"cannot write to the run: {error.strerror}", hint
                ) from None
            answer = self.recording.answer(seq, self._driver.console)
            self._driver.keep_schedule(seal)
            return answer | {"over": self.over}

    def _tell(self, type: str, told: Answer, asked: Asked, memory: bytes | None = None) -> Answer:
        def act(note: Callable[..., NewEvent]) -> int:
            return self._driver.write(note(type, told, memory=memory))

        return self._change((type, told, memory), act, asked)

    def _check_open(self, by: str, branch: int | None, plays: bool) -> None:
        if self._closed or (plays and self.over):
            raise Refusal("over", f"the game is over: {self._over}", "start another")
        if branch is not None and branch != (now := self._trace.now.place.episode):
            message = f"the game is on branch {now}, not {branch}"
            raise Refusal("rewound", message, "fetch the memory, and go on from there")
        if plays and by == "agent" and self._trace.paused:
            raise Refusal("paused", "the game is paused", "wait, then ask again")
        if plays and by == "agent" and self._outdated:
            if branch is None:  # such an agent may know nothing of memories
                self._outdated = None
            message = "a person has played since the agent looked"
            raise Refusal("rewound", message, "fetch the memory, look, and decide again")

    def _has_room(self) -> bool:
        declaration, usage = self._declaration, self._writer.history.tally.usage
        limits = spending.of_play(declaration, self._trace.limits)
        limits = limits or spending.declared(declaration.budget)
        return spending.has_room(usage, len(self._trace.open_calls), limits)

    def _looks(self, by: str) -> None:
        if by == "agent" and self._outdated == "view":
            self._outdated = None

    def _end_call(self, new: NewEvent) -> int:
        seq, history = self._driver.write(new), self._writer.history
        points = calls.curves(history.tally.usage, new.payload)
        self.recorder.metrics.add(history.work.actions, points)
        self._hold_at_limit()
        return seq

    def _hold_at_limit(self) -> None:
        if self._attended and not self._trace.paused and self.held_by:
            self._driver.keep_schedule(seal=True)
            self._driver.write(NewEvent("paused", {"paused": True}))

    def _check_restores(self, by: str) -> None:
        if by == "agent" and "restores" not in self._declaration.assistance:
            message = "a load needs the assistance 'restores', which is not declared"
            raise Refusal("forbidden", message, "add it to 'assistance'")

    def _check_resumable(self, exact: bool) -> None:
        folder, history = self._writer.folder, self._writer.history
        if history.finished:
            raise Refusal("over", f"the game is over: {history.reason}", "start another")
        intact_checkpoint(folder, history)
        if exact and (changes := rebind(folder, history, self._declaration, dependencies)[1]):
            how = "press Play on the page" if self._attended else f"{resume_command(folder)} --fork"
            raise EvidenceError(
                "\n  ".join([f"{folder.path} cannot resume, because these changed:", *changes]),
                f"undo the changes, or go on in a child run: {how}",
            )

    def _go(self, seq: int, note: NewEvent, lead: Route = ()) -> int:
        if note.by != "agent":
            self._abort_turn("the game was rewound")
        return self._driver.go(seq, lead, note)

    def _abort_turn(self, why: str) -> None:
        if self._trace.open_turn:
            told = {"status": "aborted", "error": why} | self._elapsed()
            self._driver.write(NewEvent("turn_finished", told))

    def _elapsed(self) -> dict[str, int]:
        taken = datetime.now(UTC) - datetime.fromisoformat(self._trace.turns[-1].started)
        return {"elapsed_ms": max(0, round(1000 * taken.total_seconds()))}

    def _payload(self, payload: Mapping[str, Any]) -> Answer:
        if not isinstance(payload, Mapping):
            raise Refusal("invalid", "a payload is a mapping", 'write {"value": ...}')
        return dict(self._scrubber.payload(dict(payload), MAX_PAYLOAD))

    def _memory(self, memory: Any) -> bytes | None:
        return None if memory is KEEP else self._scrubber.memory(memory, MAX_MEMORY)
