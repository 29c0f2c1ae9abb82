"""A live agent as the actor of one exam attempt.

An agent presses when it likes, and an actor is asked. So the agent runs in a thread, and the two
take turns: only one of them is ever running.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NoReturn

from audit.base.errors import InputError
from audit.envs.gameboy.steps import Step, Timing
from audit.live.game.calls import ENDED, Echoes, counted, type_of
from audit.live.game.moves import read_steps
from audit.live.game.refusals import Refusal
from audit.live.llm.meter import metering
from audit.live.llm.replies import AGENTS_OWN, LLMError
from audit.live.sdk.budget import LimitError, ModelBudget, NoRoomError
from audit.live.sdk.client import BaseAgent, State, Stopped
from audit.live.sdk.faults import describe, is_clean_exit, is_outage, trace
from audit.record.usage import MODEL_CALLS, Usage

MAX_IDLE_CALLS = 8
"""Calls to a model with no press between them."""
MAX_IDLE_REQUESTS = 10_000

_POLL_SECONDS = 0.25
_CALL_ERRORS = ("llm_error", "model_error")


@dataclass(frozen=True)
class View:
    """What `sees` allows, with no screen if that has no `pixels`."""

    state: State
    screen: bytes | None


class AgentPolicy:
    """`poll` is called while the agent thinks, and may raise to abandon the sitting."""

    def __init__(
        self,
        agent: BaseAgent,
        timing: Timing,
        budget: ModelBudget,
        poll: Callable[[], None],
    ) -> None:
        self.agent = agent
        self._client, self._poll = _ExamClient(agent, timing, budget), poll
        self._thread = Thread(target=self._client.run, daemon=True)
        self._moves: deque[Step] = deque()
        self._done = False

    def __call__(self, view: View) -> Step | None:
        """The next move. None once the agent has no more: no button is ever pressed for it."""
        if not (self._moves or self._done):
            with metering(self._client):  # for the threads that the agent starts
                self._client.views.put(view)
                if self._thread.ident is None:
                    self._thread.start()
                self._moves += self._wait()
            if self._client.fault:
                raise self._client.fault
            self._done = not self._moves
        return self._moves.popleft() if self._moves else None

    def close(self) -> None:
        self._client.over = True
        if self._thread.is_alive():
            self._client.views.put(None)
            self._thread.join(_POLL_SECONDS)

    def _wait(self) -> Sequence[Step]:
        while True:
            try:
                return self._client.moves.get(timeout=_POLL_SECONDS)
            except Empty:
                self._poll()


class _ExamClient:
    """The agent's side. It holds views, and no emulator."""

    def __init__(self, agent: BaseAgent, timing: Timing, budget: ModelBudget) -> None:
        self._agent, self._timing, self._budget = agent, timing, budget
        self.views: SimpleQueue[View | None] = SimpleQueue()
        self.moves: SimpleQueue[Sequence[Step]] = SimpleQueue()
        self.over = False
        self.fault: Exception | None = None
        """One that is not the agent's, and so must not count against it."""
        self._view, self._usage, self._played = View({}, None), Usage(), 0
        self._idle_calls = self._idle_requests = 0
        self._echoes = Echoes()
        self._asked_too_much = False
        """Whether its last call failed by its own doing."""

    def run(self) -> None:
        self._agent._game_client, self._agent.resumed = self, True
        try:
            with metering(self):
                self._await_view()
                self._agent.run()
        except Stopped:
            pass
        except BaseException as error:
            if isinstance(error, InputError) and not isinstance(error, Refusal):
                self.fault = error  # such as a key that is not set
            elif is_outage(error) and not (self.over or self._asked_too_much):
                self.fault = LLMError(f"the agent raised {describe(error)}", "server")
            elif not (self.over or is_clean_exit(error)):
                self._budget.write(self._agent.seed, "crashed", message=trace(error))
        finally:
            self.moves.put(())

    def state(self) -> State:
        self._check()
        where = {"seq": self._played, "branch": 0, "frame": self._played * sum(self._timing)}
        return where | self._view.state

    def screenshot(self) -> bytes:
        self._check()
        if self._view.screen is None:
            message = "a screenshot needs the sight 'pixels', which is not declared"
            raise Refusal("forbidden", message, "add it to 'sees'")
        return self._view.screen

    def play(self, steps: Sequence[Mapping[str, Any]]) -> State:
        """As the controls play: a press has the profile's timing, and noops fill a longer step."""
        self._check()
        actions, moves = self._timing.steps, []
        for button, hold, release in read_steps(steps, self._timing):
            count = math.ceil((hold + release) / sum(self._timing))
            moves += [actions[button], *[actions[0]] * (count - 1)]
        self._played += len(moves)
        self._idle_calls = self._idle_requests = 0
        self.moves.put(moves)
        self._await_view()
        return self.state()

    def save(self, name: str, shared: bool) -> bool:
        return self.load(name)

    def load(self, name: str) -> bool:
        self._check()
        self._budget.write(self._agent.seed, "refused", message=f"a save or load of {name!r:.80}")
        return False

    def emit(self, type: str, payload: Mapping[str, Any]) -> None:
        self._check()
        if type in _CALL_ERRORS:
            self._interrupt(LLMError(f"the agent reported {type}: {payload}", "server"))
        if type in MODEL_CALLS and not self._echoes.is_one(type, payload):  # by another client
            call, why = counted(payload), self._budget.cuts_short(self._usage)
            self._count(call)
            if why:
                self._cut_short(why)
            self._admit_spending()

    def begin_turn(self, goal: str | None) -> None:
        self._check()

    def end_turn(self, error: BaseException | None) -> None:
        pass

    def should_stop(self) -> bool:
        if not self.over:
            self._check()
        return self.over

    def admit_call(self) -> None:
        self._check()
        if self._idle_calls >= MAX_IDLE_CALLS:
            self._cut_short(f"{MAX_IDLE_CALLS} calls with no press")
        if why := self._budget.cuts_short(self._usage):
            self._cut_short(why)
        self._admit_spending()

    def has_ended(self) -> bool:
        return self.over

    def record_call(self, call: dict[str, Any]) -> dict[str, Any] | None:
        earlier = self._count(call)
        self._echoes.note(call)
        return earlier

    def _count(self, call: dict[str, Any]) -> dict[str, Any] | None:
        earlier = self._record(call)
        if type_of(call) == ENDED:
            self._usage, self._idle_calls = self._usage.plus(call), self._idle_calls + 1
            kind = str(call.get("error_kind") or "server")
            self._asked_too_much = kind in AGENTS_OWN
            if Usage().plus(call).errors and not self._asked_too_much:
                self.fault, self.over = LLMError(str(call.get("error")), kind), True
        return earlier

    def _record(self, call: dict[str, Any]) -> dict[str, Any] | None:
        while True:
            try:
                return self._budget.record(self._agent.seed, call)
            except NoRoomError:
                time.sleep(_POLL_SECONDS)
                self._check()
                self._admit_spending()
            except OSError as error:
                self._interrupt(error)

    def _admit_spending(self) -> None:
        try:
            self._budget.admit()
        except LimitError as error:
            self._interrupt(error)

    def _interrupt(self, fault: Exception) -> NoReturn:
        self.fault, self.over = self.fault or fault, True
        raise Stopped from None

    def _await_view(self) -> None:
        if (view := self.views.get()) is None:
            raise Stopped
        self._view = view

    def _check(self) -> None:
        if self.over:
            raise Stopped
        self._idle_requests += 1
        if self._idle_requests > MAX_IDLE_REQUESTS:
            self._cut_short(f"{MAX_IDLE_REQUESTS:,} requests with no press")

    def _cut_short(self, why: str) -> None:
        self.over = True
        self._budget.write(self._agent.seed, "cut_short", message=why)
        raise Stopped
