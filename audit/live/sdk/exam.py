"""A sitting by a live agent: the usual attempts and controls, shown as the API shows a game."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from audit.envs.gameboy.console import Game
from audit.envs.gameboy.steps import Step
from audit.exams.benches import ConsoleBench
from audit.exams.results import Sitting
from audit.exams.rules import Task
from audit.exams.run_record import RunRecord
from audit.live.game.observations import png, visible_state
from audit.live.sdk.agent import PokemonAgent
from audit.live.sdk.attempt import AgentPolicy, View
from audit.live.sdk.budget import ModelBudget
from audit.record.writer import RunWriter
from audit.runner.sittings import Sittings

_NOTES = {
    "cut_short": "attempts cut short by a limit (see agent.per_attempt)",
    "crashed": "attempts ended by an error of the agent's",
    "refused": "saves and loads that did nothing",
}


def hold_sitting(
    writer: RunWriter,
    game: Game,
    kind: str,
    new_agent: Callable[[int], PokemonAgent],
    between: Callable[[Task], None],
    notice: Callable[[str], None],
) -> Sitting | None:
    """Records nothing. `new_agent` makes one with no memory, for an attempt's seed."""
    record = RunRecord.from_history(writer.history)
    tasks = max(1, 2 * len(record.skills) - 1)  # each skill, and a chain to all but the first
    most = 2 * record.terms_of(kind, "").attempts * tasks  # seeing and blind
    log = writer.folder.unsealed / f"sitting-{len(record.sittings)}.jsonl"
    allowance = ModelBudget(record.declaration, most, log)
    hall = _Hall(game, new_agent, allowance, between)
    sittings = Sittings(writer, lambda: _LiveBench(game, record.declaration.sees), hall.between)
    try:
        sitting = sittings.play(kind, hall.policy)
    finally:
        hall.clear()
        if words := _account(allowance):
            notice(f"in the sitting, {words}. Its log is {log}")
    return sitting and replace(sitting, usage=allowance.as_json())


class _Hall:
    """Makes each attempt's agent when it is first asked to move, and dismisses it with its task."""

    def __init__(
        self,
        game: Game,
        new_agent: Callable[[int], PokemonAgent],
        allowance: ModelBudget,
        between: Callable[[Task], None],
    ) -> None:
        self._timing, self._new_agent = game.profile.timing, new_agent
        self._allowance, self._between = allowance, between
        self._task: Task | None = None
        self._seated: dict[int, AgentPolicy] = {}

    def policy(self, seed: int) -> Callable[[Any], Any]:
        def actor(view: View) -> Step | None:
            if seed not in self._seated:
                agent = self._new_agent(seed)
                self._seated[seed] = AgentPolicy(agent, self._timing, self._allowance, self._heed)
            return self._seated[seed](view)

        return actor

    def between(self, task: Task) -> None:
        if task != self._task:
            self.clear()
        self._task = task
        self._heed()

    def clear(self) -> None:
        while self._seated:
            self._seated.popitem()[1].close()

    def _heed(self) -> None:
        if self._task:
            self._between(self._task)


class _LiveBench(ConsoleBench):
    def __init__(self, game: Game, sees: Sequence[str]) -> None:
        super().__init__(game, ())
        self._sees, self._console = sees, self._lane.console
        self._pressed: list[int] = []

    def begin(self, task: Task, seed: int, frames: int) -> Iterable[str]:
        self._pressed.clear()
        return super().begin(task, seed, frames)

    def observe(self) -> View:
        state = visible_state(self._console, self._sees, self._pressed)
        return View(state, png(self._console) if "pixels" in self._sees else None)

    def move(self, choice: Any) -> Any:
        """A candidate answers with a step, or with None for no more."""
        return super().move(choice) if isinstance(choice, int) else choice

    def play(self, move: Step, watched: bool) -> Iterable[str]:
        self._pressed.append(move.button)
        return self._console.play(move, draw=watched)


def _account(allowance: ModelBudget) -> str:
    usage, notes = allowance.usage, allowance.notes
    parts = [f"{text}: {notes[key]:,}" for key, text in _NOTES.items() if notes[key]]
    if usage.calls:
        cost = "unknown" if usage.cost is None else f"${usage.cost:,.4f}"
        parts.insert(0, f"model calls: {usage.calls:,}; tokens: {usage.tokens:,}; cost: {cost}")
    return "; ".join(parts)
