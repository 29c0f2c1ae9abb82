"""Plays the attempts of a sitting, on a game of its own, so that training never notices."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from audit.agents.contract import Actor, Policy
from audit.exams.benches import Bench
from audit.exams.results import Attempt, Skill
from audit.exams.rules import Task, Terms, conduct, player_seed


@dataclass(frozen=True)
class _Play:
    """The moves of one try, and how many it had made at each milestone."""

    moves: list[Any]
    reached: dict[str, int]

    def judged(self, task: Task) -> tuple[list[Any], bool]:
        """The part that counts for a task, which may be a shorter chain than it was played for."""
        needed = max(self.reached.get(goal, task.allowed + 1) for goal in task.goals)
        return self.moves[: min(needed, task.allowed)], needed <= task.allowed


@dataclass
class _Blind:
    """An actor that is shown another attempt's observations, and after their end the last one."""

    actor: Actor
    choices: list[Any] = field(default_factory=list)
    last: Any = None

    def show(self, observation: Any) -> None:
        self.last = deepcopy(observation)
        self.choices.append(self.actor(self.last))

    def __iter__(self) -> Iterator[Any]:
        yield from self.choices
        yield from map(self.actor, repeat(self.last))


class Examiner:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def hold(
        self,
        skills: Sequence[Skill],
        terms: Terms,
        policy: Policy,
        cached: Iterable[Attempt] = (),
        between: Callable[[Task], None] = lambda task: None,
    ) -> tuple[Attempt, ...]:
        """Every attempt of one sitting. Controls found in `cached` are not played again.

        `between` is called before each play, and may raise to abandon the sitting.
        """
        controls = {(a.player, a.seed): a for a in cached if a.player != "policy"}
        chains: list[tuple[Task, dict[tuple[str, int], _Play]]] = []

        def sit(task: Task) -> Iterator[Attempt]:
            plays: dict[tuple[str, int], _Play] = {}
            if task.kind == "chain":
                longer = next((done for chain, done in chains if task.goals <= chain.goals), {})
                plays = {key: play for key, play in longer.items() if key[0] != "rote"}
                chains.append((task, plays))
            draws = [terms.draw(task, number) for number in range(terms.attempts)]
            blinds = [_Blind(policy(player_seed(seed, "blind"))) for seed, _ in draws if terms.full]
            for player in terms.players:
                for number, (seed, frames) in enumerate(draws):
                    if (player, seed) in controls:
                        yield controls[player, seed]
                        continue
                    if (player, number) not in plays:
                        between(task)
                        moves = self._moves(player, task, seed, policy, blinds, number)
                        plays[player, number] = self._play(task, seed, frames, player, moves)
                    yield self._row(task, player, number, seed, frames, plays[player, number])

        return conduct(skills, terms, sit)

    def _moves(
        self, player: str, task: Task, seed: int, policy: Policy, blinds: list[_Blind], number: int
    ) -> Iterator[Any]:
        """A player's moves, chosen one by one as they are asked for."""
        bench = self._bench
        if player == "rote":
            yield from bench.read(task.rote)
        elif player == "chance":
            yield from bench.chance(player_seed(seed, player))
        elif player == "blind":
            if not blinds[number].choices:  # the other attempt was won during its idle frames
                blinds[number].show(bench.observe())
            yield from map(bench.move, blinds[number])
        else:
            actor = policy(player_seed(seed, player))
            while True:
                observation = bench.observe()
                if blinds:
                    blinds[number - 1].show(observation)
                yield bench.move(actor(observation))

    def _play(self, task: Task, seed: int, frames: int, player: str, moves: Iterator[Any]) -> _Play:
        bench, allowed = self._bench, task.allowed
        play = _Play([], dict.fromkeys(bench.begin(task, seed, frames), 0))
        while len(play.moves) < allowed and not (bench.over or task.goals <= play.reached.keys()):
            if (move := next(moves, None)) is None:
                break
            play.moves.append(move)
            play.reached.update(
                dict.fromkeys(bench.play(move, player == "policy"), len(play.moves))
            )
        return play

    def _row(
        self, task: Task, player: str, number: int, seed: int, frames: int, play: _Play
    ) -> Attempt:
        moves, passed = play.judged(task)
        result = self._bench.write(moves), passed, self._bench.replays(seed, moves, passed)
        return Attempt(task.kind, task.skill, player, number, seed, frames, task.allowed, *result)
