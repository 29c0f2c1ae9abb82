"""Plays the attempts of a sitting, in an environment of its own, so that training never notices."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from audit.envs.environment import Episode
from audit.envs.routes import Move
from audit.envs.spec import EnvironmentSpec
from audit.exams.controls import Frozen, Player, Round
from audit.exams.results import POLICY, Attempt, Skill
from audit.exams.rules import Exam, Rules
from audit.exams.tasks import Task
from audit.policies.actors import Policy


@dataclass(frozen=True)
class _Play:
    """The moves of one try, and how many it had made at each milestone."""

    moves: list[Move]
    reached: dict[str, int]

    def judged(self, task: Task) -> tuple[list[Move], bool]:
        """The part that counts for a task, which may be a shorter chain than it was played for."""
        needed = max(self.reached.get(goal, task.allowed + 1) for goal in task.goals)
        return self.moves[: min(needed, task.allowed)], needed <= task.allowed


_Plays = dict[tuple[type[Player], int], _Play]


class Examiner:
    def __init__(self, spec: EnvironmentSpec, episode: Episode) -> None:
        self._spec, self._episode = spec, episode

    def hold(
        self,
        rules: Rules,
        exam: Exam,
        skills: Sequence[Skill],
        policy: Policy,
        cached: Iterable[Attempt] = (),
        between: Callable[[Task], None] = lambda task: None,
    ) -> tuple[Attempt, ...]:
        """Every attempt of one sitting. Controls found in `cached` are not played again.

        `between` is called before each play, and may raise to abandon the sitting.
        """
        known = {(row.player, row.seed): row for row in cached if row.player != POLICY}
        chains: list[tuple[Task, _Plays]] = []

        def sit(task: Task) -> Iterator[Attempt]:
            plays: _Plays = {}
            if task.kind == "chain":
                longer = next((done for chain, done in chains if task.goals <= chain.goals), {})
                plays = {key: play for key, play in longer.items() if not key[0].knows_task}
                chains.append((task, plays))
            draws = [exam.draw(task, number) for number in range(exam.attempts)]
            round = Round(task, [seed for seed, _ in draws], self._spec, self._episode, policy)
            controls = [player(round) for player in exam.players if player is not Frozen]
            for player in (Frozen(round, controls), *controls):
                for number, (seed, idle) in enumerate(draws):
                    if (player.name, seed) in known:
                        yield known[player.name, seed]
                        continue
                    key = type(player), number
                    if key not in plays:
                        between(task)
                        plays[key] = self._play(task, player, number, seed, idle)
                    yield self._row(task, player.name, number, seed, idle, plays[key])

        return rules.conduct(skills, exam, sit)

    def _play(self, task: Task, player: Player, number: int, seed: int, idle: int) -> _Play:
        episode, choices, moves = self._episode, player.moves(number), []
        episode.begin(task.start, seed, idle)
        while episode.taken < task.allowed and not episode.over:
            if task.goals <= episode.reached.keys() or (move := next(choices, None)) is None:
                break
            moves.append(move)
            episode.play(move, player.looks)
        return _Play(moves, episode.reached)

    def _row(
        self, task: Task, player: str, number: int, seed: int, idle: int, play: _Play
    ) -> Attempt:
        moves, passed = play.judged(task)
        replays = True
        if not self._spec.deterministic:
            self._episode.begin(task.start, seed, idle)
            self._episode.follow(moves, until=task.goals)
            passes_again = task.goals <= self._episode.reached.keys()
            replays = self._episode.taken == len(moves) and passes_again == passed
        steps = self._spec.write_route(moves)
        return Attempt(
            task.kind, task.skill, player, number, seed, idle, task.allowed, steps, passed, replays
        )
