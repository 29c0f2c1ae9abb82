"""An agent's client for a recorded game, be that in this process or behind the HTTP API."""

import json
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from audit.envs.gameboy.steps import Timing
from audit.live.game.calls import STARTED, Echoes, shortened, type_of
from audit.live.game.live_game import MAX_PAYLOAD, Answer, LiveGame
from audit.live.game.memories import MAX_MEMORY
from audit.live.game.moves import read_steps, write_steps
from audit.live.game.refusals import Refusal
from audit.live.llm.keys import scrubber
from audit.live.llm.meter import metering
from audit.live.sdk.client import BaseAgent, Rewound, State, Stopped
from audit.live.sdk.configuration import card, configure
from audit.live.sdk.faults import agents_code, describe, is_clean_exit
from audit.live.sdk.remote import RemoteGame
from audit.record.usage import MODEL_CALLS

_PAUSE_SECONDS = 0.1
_GRACE = 200  # requests to play in which an open turn can finish, once a stop is asked for
_SHORTENED_TO = (200_000, 20_000, 2000, 200)


class RecordedClient:
    """`leaving` is asked often, and says whether whoever started the agent wants it to stop.

    The memory is stored between turns, so that it always fits the game that it is stored with.
    """

    def __init__(
        self,
        agent: BaseAgent,
        game: LiveGame | RemoteGame,
        leaving: Callable[[], bool] = lambda: False,
    ) -> None:
        self._agent, self._game, self._leaving = agent, game, leaving
        control = game.control()
        self._branch: int = control["branch"]
        self._timing, self._in_turn, self._grace = Timing(**control["timing"]), False, _GRACE
        self._stored: Any = None
        self._echoes = Echoes()
        self._opening_load: str | None = None
        """One that `run` has made before. To repeat it would undo a rewind or a resume."""
        with agents_code():
            configure(
                agent, control["agent"], control["sees"], control["assistance"], control["seed"]
            )
            self._blank = json.dumps(self._memory())

    def run(self) -> None:
        """Until the agent returns, or is stopped."""
        self._game.introduce(scrubber().payload(card(self._agent), MAX_PAYLOAD))
        self._agent._game_client = self
        try:
            with agents_code(), metering(self):
                while not self._run_from_memory():
                    pass
        finally:
            self._agent._game_client = None

    def state(self) -> State:
        return self._game.state()

    def screenshot(self) -> bytes:
        return self._game.screenshot()

    def play(self, steps: Sequence[Mapping[str, Any]]) -> State:
        plain = write_steps(read_steps(steps, self._timing))
        self._opening_load = None
        self._remember()
        if self._leaving():
            self._grace -= 1
            if not self._in_turn or self._grace < 0:
                raise Stopped
        try:
            return dict(self._ask(self._game.play, plain)["state"])
        except Refusal as refusal:
            if refusal.code != "conflict":
                raise
            raise Stopped from None  # too little of the budget is left for the whole sequence

    def save(self, name: str, shared: bool) -> bool:
        memory = self._memory()
        self._ask(self._game.save, name, shared, memory)
        self._stored = memory
        return True

    def load(self, name: str) -> bool:
        opening, self._opening_load = self._opening_load, None
        if opening and name == opening:
            return False
        self._restore_memory(self._ask(self._game.load, name))
        return True

    def emit(self, type: str, payload: Mapping[str, Any]) -> None:
        if self._echoes.is_one(type, payload):
            self._ask(self._game.emit, Echoes.TYPE, _fitted(payload))
        elif type in MODEL_CALLS and isinstance(payload, Mapping):
            was_held = self._game.control()["status"] != "running" or self._leaving()
            self._ask(self._game.emit, type, _fitted(payload))
            if was_held:  # a client of the author's own asks nobody before it calls
                self.admit_call()
        else:
            self._ask(self._game.emit, type, scrubber().payload(payload, MAX_PAYLOAD))

    def begin_turn(self, goal: str | None) -> None:
        self._remember()
        if self._leaving():
            raise Stopped
        self._ask(self._game.begin_turn, None if goal is None else scrubber().text(str(goal)))
        self._in_turn = True

    def end_turn(self, error: BaseException | None) -> None:
        self._in_turn = False
        if isinstance(error, Exception):
            self._end_turn("error", describe(error), self._memory())
        elif error is None:
            self._end_turn("ok", None, self._memory())
        elif not isinstance(error, Rewound):  # whoever rewound has closed it
            with suppress(Stopped, Rewound):
                self._end_turn("aborted", None, self._stored)

    def should_stop(self) -> bool:
        self._remember()
        told = False
        while (control := self._game.control())["status"] == "paused" and not self._leaving():
            if control["reason"] and not told:
                told = True
                print(f"paused at {control['reason']}: raise it on the page", file=sys.stderr)
            time.sleep(_PAUSE_SECONDS)
        if control["status"] == "over" or self._leaving():
            return True
        if control["branch"] != self._branch:
            raise Rewound
        return False

    def admit_call(self) -> None:
        if self.should_stop():
            raise Stopped

    def has_ended(self) -> bool:
        return self._leaving() or self._game.control()["status"] == "over"

    def record_call(self, call: dict[str, Any]) -> None:
        """A call is counted even if its text is too long to keep, or the game was rewound."""
        kind, payload = type_of(call), _fitted({k: v for k, v in call.items() if k != "raw"})
        self._echoes.note(call)
        if kind == STARTED:
            self._ask(self._game.emit, kind, payload)
        else:
            self._ask(lambda branch: self._game.emit(kind, payload, branch=None))

    def _run_from_memory(self) -> bool:
        """False if the game was rewound meanwhile."""
        try:
            self._in_turn = False
            self._restore_memory(self._game.memory())
            control, begun = self._game.control(), self.state()["frame"] > 0
            if control["turn"]:  # left open by a process that died
                self._end_turn("aborted", "the agent was started again", self._stored)
            self._agent.resumed = self._branch > 0 or begun
            self._opening_load = control["opening_load"] if begun else None
            try:
                self._agent.run()
            except SystemExit as exit:
                if not is_clean_exit(exit):
                    raise
            self._remember()
        except Rewound:
            return False
        except Stopped:
            pass
        return True

    def _ask(self, call: Callable[..., Answer], *arguments: Any) -> Answer:
        while True:
            try:
                return call(*arguments, branch=self._branch)
            except Refusal as refusal:
                if refusal.code == "rewound":
                    raise Rewound from None
                if refusal.code not in ("paused", "over"):
                    raise
                if refusal.code == "over" or self.should_stop():
                    raise Stopped from None
                time.sleep(_PAUSE_SECONDS)

    def _end_turn(self, status: str, error: str | None, memory: Any) -> None:
        try:
            self._ask(self._game.end_turn, status, error, memory)
        except Refusal as refusal:
            if refusal.code != "conflict":
                raise
            self._ask(self._game.remember, memory)  # a restarted server has closed the turn
        self._stored = memory

    def _memory(self) -> Any:
        memory = self._agent.serialize_history()
        return None if memory is None else json.loads(scrubber().memory(memory, MAX_MEMORY))

    def _remember(self) -> None:
        if not self._in_turn and (memory := self._memory()) != self._stored:
            self._ask(self._game.remember, memory)
            self._stored = memory

    def _restore_memory(self, found: Answer) -> None:
        """Where no memory was stored, the agent goes back to the one that it began with."""
        self._branch, self._stored = found["branch"], found["memory"]
        memory = json.loads(self._blank if self._stored is None else json.dumps(self._stored))
        if memory is not None or self._memory() is not None:
            self._agent.restore_history(memory)


def _fitted(call: Mapping[str, Any]) -> Any:
    """As much of a call as an event can hold."""
    plain = json.loads(scrubber().text(json.dumps(call, default=repr)), parse_constant=str)
    for version in chain([plain], (shortened(plain, most) for most in _SHORTENED_TO)):
        with suppress(Refusal):
            return scrubber().payload(version, MAX_PAYLOAD)
    return {key: shortened(value, 200) for key, value in plain.items() if not _is_nested(value)}


def _is_nested(value: object) -> bool:
    return isinstance(value, dict | list)
