"""Plays the attempts of a sitting, in environments of its own, so that training never notices."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from math import isfinite

from audit.base.errors import InputError
from audit.envs.environment import Episode
from audit.envs.routes import Move
from audit.envs.spec import EnvironmentSpec
from audit.exams.attempts import same_return
from audit.exams.controls import Player, Round
from audit.exams.results import POLICY, Attempt, Skill
from audit.exams.rules import Exam, Rules
from audit.exams.tasks import Task
from audit.exams.turns import Turns
from audit.policies.actors import AttemptOverError, Examinee


@dataclass(frozen=True)
class _Play:
    """The moves of one try, how many it had made at each milestone, and its return."""

    moves: Sequence[Move]
    reached: dict[str, int]
    total: float = 0.0

    def judged(self, task: Task) -> tuple[Sequence[Move], bool]:
        """The part that counts for a task, which may be a shorter chain than it was played for."""
        needed = max(self.reached.get(goal, task.allowed + 1) for goal in task.goals)
        counted = self.moves if task.whole else self.moves[: min(needed, task.allowed)]
        return counted, needed <= task.allowed


_Plays = dict[tuple[str, int], Callable[[], _Play]]
"""By player and number. An attempt that stands is followed again only if its play is wanted."""
Key = tuple[str, str, str, int]


class Examiner:
    def __init__(self, spec: EnvironmentSpec, make_episode: Callable[[], Episode]) -> None:
        self._spec, self._make_episode = spec, make_episode
        self._opened = ExitStack()

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _episode(self) -> Episode:
        return self._opened.enter_context(self._make_episode())

    @cached_property
    def _other(self) -> Episode:
        """For playing one attempt again beside another, or after it."""
        return self._opened.enter_context(self._make_episode())

    def hold(
        self,
        rules: Rules,
        exam: Exam,
        skills: Sequence[Skill],
        examinee: Examinee,
        played: Iterable[Attempt] = (),
        between: Callable[[Task], None] = lambda task: None,
        on_attempt: Callable[[Attempt], None] = lambda attempt: None,
        recorded: Callable[[Key], Sequence[Move]] | None = None,
    ) -> tuple[Attempt, ...]:
        """Every attempt of one sitting.

        Args:
            rules: Those of the run.
            exam: The sitting, as they lay it down.
            skills: Those discovered so far.
            examinee: The frozen policy.
            played: Attempts on the same seeds that stand, and are not played again.
            between: Is called before each play, and may raise to interrupt the sitting.
            on_attempt: Is given each new attempt as soon as it stands.
            recorded: For a re-examination, gives the moves that the attempt with a key is held
                to. `OtherMoveError` is raised at the first that its player would not make.
        """
        known = {row.key: row for row in played}
        chains: list[tuple[Task, _Plays]] = []

        def sit(task: Task) -> Iterator[Attempt]:
            plays: _Plays = {}
            if task.kind == "chain":
                longer = next((done for chain, done in chains if task.goals <= chain.goals), {})
                reusable = {player.name for player in exam.players if not player.knows_task}
                plays = {key: play for key, play in longer.items() if key[0] in reusable}
                chains.append((task, plays))
            draws = [exam.draw(task, number) for number in range(exam.attempts)]
            policy_rows: list[Attempt] = []
            for kind in exam.players:
                task = task.after(policy_rows)
                round = Round(
                    task, draws, self._spec, self._episode, lambda: self._other, policy_rows
                )
                with kind.playing(round, examinee) as player:
                    for number, draw in enumerate(draws):
                        key = kind.name, number
                        row = known.get((task.kind, task.skill, *key))
                        if row is None:
                            if key in plays:
                                play = plays[key]()
                            else:
                                between(task)
                                held_to = recorded and recorded((task.kind, task.skill, *key))
                                play = self._play(task, player, number, *draw, held_to)
                                plays[key] = partial(replace, play)
                            row = self._row(task, *key, *draw, play, twice=recorded is None)
                            on_attempt(row)
                        elif task.kind == "chain" and key not in plays:
                            moves = self._spec.read_route(row.steps)
                            plays[key] = cache(partial(self._follow, task, moves, *draw))
                        if kind.name == POLICY:
                            policy_rows.append(row)
                        yield row

        return rules.conduct(skills, exam, sit)

    def _play(
        self,
        task: Task,
        player: Player,
        number: int,
        seed: int,
        idle: int,
        recorded: Sequence[Move] | None,
    ) -> _Play:
        episode = self._episode
        episode.begin(task.start, seed, idle)
        turns = Turns(task, episode, player.looks, recorded)
        if not turns.over:
            with suppress(AttemptOverError):
                player.play(number, turns)
        player.check()
        if task.whole and not episode.over:
            message = f"an episode of {self._spec.name} did not end in {task.allowed:,} actions"
            raise InputError(message, "it needs a time limit: game.options.max_episode_steps")
        return _Play(turns.moves, episode.reached, episode.total)

    def _follow(self, task: Task, moves: Sequence[Move], seed: int, idle: int) -> _Play:
        episode = self._other
        episode.begin(task.start, seed, idle)
        episode.follow(moves, task.until)
        return _Play(moves[: episode.taken], episode.reached, episode.total)

    def _row(
        self, task: Task, player: str, number: int, seed: int, idle: int, play: _Play, twice: bool
    ) -> Attempt:
        moves, passed = play.judged(task)
        total = play.total if task.whole and isfinite(play.total) else None
        replays = True
        if twice and not self._spec.deterministic:
            again = self._follow(task, moves, seed, idle)
            replays = len(again.moves) == len(moves) and again.judged(task)[1] == passed
            if task.whole:
                replays = replays and self._other.over and same_return(total, again.total)
        return Attempt(
            kind=task.kind,
            skill=task.skill,
            player=player,
            number=number,
            seed=seed,
            idle=idle,
            allowed=task.allowed,
            steps=self._spec.write_route(moves),
            passed=passed,
            replays=replays,
            total=total,
        )
