"""Plays the attempts of a sitting, on an emulator of its own, so that training never notices."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat

from audit.agents.chance import random_actor
from audit.agents.contract import Actor, Policy
from audit.games.console import Game
from audit.games.sights import Observation
from audit.games.starts import Starts
from audit.games.steps import ACTIONS, Route, Step, encode, idle
from audit.judge.results import Attempt, Skill
from audit.judge.rules import Task, Terms, conduct, player_seed
from audit.kanto.lane import Lane


@dataclass(frozen=True)
class _Play:
    """The steps of one try, and how many it had taken at each milestone."""

    steps: Route
    reached: dict[str, int]

    def judged(self, task: Task) -> tuple[Route, bool]:
        """The part that counts for a task, which may be a shorter chain than it was played for."""
        needed = max(self.reached.get(goal, task.allowed + 1) for goal in task.goals)
        return self.steps[: min(needed, task.allowed)], needed <= task.allowed


@dataclass
class _Blind:
    """An actor that is shown another attempt's observations, and after their end the last one."""

    actor: Actor
    buttons: list[int] = field(default_factory=list)
    last: Observation = field(default_factory=dict)

    def show(self, observation: Observation) -> None:
        self.last = observation
        self.buttons.append(self.actor({name: a.copy() for name, a in observation.items()}))

    def __iter__(self) -> Iterator[int]:
        yield from self.buttons
        yield from map(self.actor, repeat(self.last))


class Examiner:
    def __init__(self, game: Game, sees: Sequence[str]) -> None:
        self._lane = Lane(game, sees)
        self._steps = game.profile.timing.steps
        self._starts = Starts(self._lane.console)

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
                        steps = self._player(player, task, seed, policy, blinds, number)
                        plays[player, number] = self._play(task, frames, player, steps)
                    route, passed = plays[player, number].judged(task)
                    row = number, seed, frames, task.allowed, encode(route), passed
                    yield Attempt(task.kind, task.skill, player, *row)

        return conduct(skills, terms, sit)

    def _player(
        self, player: str, task: Task, seed: int, policy: Policy, blinds: list[_Blind], number: int
    ) -> Iterator[Step | int]:
        """A player's choices, made one by one as they are asked for."""
        if player == "rote":
            yield from task.rote
        elif player == "blind":
            if not blinds[number].buttons:  # the other attempt was won during its idle frames
                blinds[number].show(self._lane.observe())
            yield from blinds[number]
        elif player == "chance":
            yield from map(random_actor(player_seed(seed, player)), repeat({}))
        else:
            actor = policy(player_seed(seed, player))
            while True:
                observation = self._lane.observe()
                if blinds:
                    blinds[number - 1].show(observation)
                yield actor(observation)

    def _play(self, task: Task, frames: int, player: str, choices: Iterator[Step | int]) -> _Play:
        lane = self._lane
        self._starts.go(task.start)
        reached = dict.fromkeys(lane.begin(idle(frames)), 0)
        steps: list[Step] = []
        while len(steps) < task.allowed and not task.goals <= reached.keys():
            choice = next(choices, None)
            if choice is None:
                break
            step = choice if isinstance(choice, Step) else self._steps[_checked(choice)]
            steps.append(step)
            # Only the policy looks, so only its frames are drawn.
            new = (
                lane.press(step.button)[1] if player == "policy" else lane.console.play(step, False)
            )
            reached |= dict.fromkeys(new, len(steps))
        return _Play(tuple(steps), reached)


def _checked(button: int) -> int:
    if not 0 <= button < ACTIONS:
        raise ValueError(f"a policy chose button {button}; there are 0 to {ACTIONS - 1}")
    return button
