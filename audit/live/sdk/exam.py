"""A sitting by a live agent: the usual attempts and controls, shown as the API shows a game."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from audit.envs.environment import Start
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import GameBoyEpisode, game_of
from audit.envs.gameboy.steps import Step, encode
from audit.exams.results import Sitting
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task
from audit.live.game.observations import png, visible_state
from audit.live.sdk.agent import PokemonAgent
from audit.live.sdk.attempt import AgentPolicy, View
from audit.live.sdk.budget import ModelBudget
from audit.live.sdk.faults import agents_code
from audit.live.sdk.sitting_log import MEMORY, PRESSED, SittingLog
from audit.policies.actors import Examinee
from audit.runner.recorder import Recorder
from audit.runner.sittings import Sittings

_NOTES = {
    "cut_short": "attempts cut short by a limit (see agent.per_attempt)",
    "crashed": "attempts ended by an error of the agent's",
    "refused": "saves and loads that did nothing",
    "taken_over": "interrupted attempts that a new agent took over",
}


def play_sitting(
    recorder: Recorder, kind: str, new_agent: Callable[[int], PokemonAgent]
) -> Sitting | None:
    """`new_agent` makes one with no memory, for an attempt's seed."""
    writer, game = recorder.writer, game_of(recorder.environment)
    record = RunRecord.from_history(writer.history)
    exam = record.exam(kind)
    tasks = max(1, 2 * len(record.skills) - 1)  # each skill, and a chain to all but the first
    most = tasks * exam.attempts * sum(player.plays_policy for player in exam.players)
    log = writer.folder.unsealed / f"sitting-{len(record.sittings)}.jsonl"
    command = f"audit exam {shlex.quote(str(writer.folder.path))}{' --final' * (kind == 'final')}"
    context = recorder.context
    budget = ModelBudget(
        record.declaration, context.spend, most, SittingLog(log), command, context.on_notice
    )
    agents = _ExamAgents(game, new_agent, budget, recorder.between_attempts)
    sittings = Sittings(
        recorder, lambda: _LiveEpisode(game, record.declaration.sees), agents.between
    )
    try:
        return sittings.play(kind, lambda: Examinee(agents.policy, usage=budget.as_json))
    finally:
        agents.clear(interrupted=True)
        budget.abandon_calls()
        if words := _account(budget):
            recorder.context.on_notice(f"in the sitting, {words}. Its log is {log}")


class _ExamAgents:
    """Makes each attempt's agent when it is first asked to move, and dismisses it with its task."""

    def __init__(
        self,
        game: Game,
        new_agent: Callable[[int], PokemonAgent],
        budget: ModelBudget,
        between: Callable[[Task], None],
    ) -> None:
        self._timing, self._new_agent = game.profile.timing, new_agent
        self._budget, self._between = budget, between
        self._task: Task | None = None
        self._playing: dict[int, _Attempt] = {}

    def policy(self, seed: int) -> Callable[[Any], Any]:
        def actor(view: View) -> Step | None:
            if seed not in self._playing:
                name = f"{self._task.kind} {self._task.skill}" if self._task else ""
                self._playing[seed] = _Attempt(name, seed, self._budget, self._new_policy)
            return self._playing[seed](view)

        return actor

    def between(self, task: Task) -> None:
        if task != self._task:
            self.clear()
        self._task = task
        self._check_stop()

    def clear(self, interrupted: bool = False) -> None:
        """Only the newest attempt can be one that is not over."""
        while self._playing:
            self._playing.popitem()[1].close(keep_memory=interrupted)
            interrupted = False

    def _new_policy(self, seed: int) -> AgentPolicy:
        return AgentPolicy(self._new_agent(seed), self._timing, self._budget, self._check_stop)

    def _check_stop(self) -> None:
        if self._task:
            self._between(self._task)


class _Attempt:
    """What it pressed before an interruption stands, so that it has no second try.

    The agent plays from the start again, on the answers that it had. If it then presses anything
    else, a new agent with its last memory takes over after the presses that stand.
    """

    def __init__(
        self, task: str, seed: int, budget: ModelBudget, new_policy: Callable[[int], AgentPolicy]
    ) -> None:
        self._seed, self._budget, self._new_policy = seed, budget, new_policy
        self._earlier = budget.begin_attempt(task, seed)
        repeats = bool(self._earlier.answers) or not self._earlier.moves
        self._policy = new_policy(seed) if repeats and not self._earlier.is_whole else None

    def __call__(self, view: View) -> Step | None:
        if self._earlier.moves:
            move = self._earlier.moves[0]
            if self._policy and self._policy(view) != move:
                self.close()
            return self._earlier.moves.popleft()
        if self._earlier.is_whole:
            return None
        if self._policy is None:
            self._budget.write(self._seed, "taken_over")
            self._policy = self._new_policy(self._seed)
            if self._earlier.memory is not None:
                with agents_code():
                    self._policy.agent.restore_history(self._earlier.memory)
        if (chosen := self._policy(view)) is not None:
            self._budget.write(self._seed, PRESSED, steps=encode([chosen]))
        return chosen

    def close(self, keep_memory: bool = False) -> None:
        if policy := self._policy:
            self._policy = None
            policy.close()
            if keep_memory and not self._earlier.moves:
                with suppress(Exception):
                    self._budget.write(self._seed, MEMORY, memory=policy.agent.serialize_history())


class _LiveEpisode(GameBoyEpisode):
    def __init__(self, game: Game, sees: Sequence[str]) -> None:
        super().__init__(game, sees=["recent_actions"])  # with any sight, idle frames are drawn
        self._shown = sees
        self._pressed: list[int] = []

    def begin(self, start: Start = "", seed: int | None = None, idle: int = 0) -> None:
        self._pressed.clear()
        super().begin(start, seed, idle)

    def observe(self) -> View:
        state = visible_state(self.console, self._shown, self._pressed)
        return View(state, png(self.console) if "pixels" in self._shown else None)

    def move(self, choice: Any) -> Any:
        """An agent answers with a step, or with None for no more."""
        return super().move(choice) if isinstance(choice, int) else choice

    def _play(self, move: Step, watched: bool) -> Iterable[str]:
        self._pressed.append(move.button)
        return self.console.play(move, draw=watched)


def _account(budget: ModelBudget) -> str:
    usage, notes = budget.log.usage, budget.log.notes
    parts = [f"{text}: {notes[key]:,}" for key, text in _NOTES.items() if notes[key]]
    if usage.calls:
        tokens, cost = usage.tokens_in_words(), usage.cost_in_words()
        parts.insert(0, f"model calls: {usage.calls:,}; tokens: {tokens}; cost: {cost}")
    return "; ".join(parts)
