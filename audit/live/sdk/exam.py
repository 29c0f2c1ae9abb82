"""A sitting by a live agent: the usual attempts and controls, shown as the API shows a game."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from audit.envs.environment import Start
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import GameBoyEpisode, game_of
from audit.envs.gameboy.steps import Step
from audit.exams.results import Sitting
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task
from audit.live.game.observations import png, visible_state
from audit.live.sdk.agent import PokemonAgent
from audit.live.sdk.attempt import AgentPolicy, View
from audit.live.sdk.budget import ModelBudget
from audit.policies.actors import Examinee
from audit.runner.recorder import Recorder
from audit.runner.sittings import Sittings

_NOTES = {
    "cut_short": "attempts cut short by a limit (see agent.per_attempt)",
    "crashed": "attempts ended by an error of the agent's",
    "refused": "saves and loads that did nothing",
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
    budget = ModelBudget(record.declaration, context.spend, most, log, command, context.on_notice)
    agents = _ExamAgents(game, new_agent, budget, recorder.between_attempts)
    sittings = Sittings(
        recorder, lambda: _LiveEpisode(game, record.declaration.sees), agents.between
    )
    try:
        return sittings.play(kind, lambda: Examinee(agents.policy, usage=budget.as_json))
    finally:
        agents.clear()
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
        self._playing: dict[int, AgentPolicy] = {}

    def policy(self, seed: int) -> Callable[[Any], Any]:
        def actor(view: View) -> Step | None:
            if seed not in self._playing:
                agent, task = self._new_agent(seed), self._task
                self._budget.begin_attempt(f"{task.kind} {task.skill}" if task else "", seed)
                self._playing[seed] = AgentPolicy(
                    agent, self._timing, self._budget, self._check_stop
                )
            return self._playing[seed](view)

        return actor

    def between(self, task: Task) -> None:
        if task != self._task:
            self.clear()
        self._task = task
        self._check_stop()

    def clear(self) -> None:
        while self._playing:
            self._playing.popitem()[1].close()

    def _check_stop(self) -> None:
        if self._task:
            self._between(self._task)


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
    usage, notes = budget.usage, budget.notes
    parts = [f"{text}: {notes[key]:,}" for key, text in _NOTES.items() if notes[key]]
    if usage.calls:
        tokens, cost = usage.tokens_in_words(), usage.cost_in_words()
        parts.insert(0, f"model calls: {usage.calls:,}; tokens: {tokens}; cost: {cost}")
    return "; ".join(parts)
