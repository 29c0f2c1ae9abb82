"""Judging on a Gymnasium environment: its bench, its one discovery, and replay from seeds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import islice
from math import isclose
from typing import Any

from audit.agents.contract import Policy
from audit.envs.gameboy.profile import SUCCESS
from audit.envs.gameboy.steps import length
from audit.envs.gymnasium.environment import Life, World, write_action
from audit.exams.recount import describe
from audit.exams.replay import Replayed
from audit.exams.results import Attempt, Skill
from audit.exams.rules import Task, player_seed, task_of
from audit.exams.run_record import RunRecord

SCOUTING_LIMIT = 100_000
"""The most actions of one scouting episode, in an environment with no time limit of its own."""


class EnvironmentBench:
    def __init__(self, world: World) -> None:
        self._world, self._env = world, world.make()

    @property
    def over(self) -> bool:
        return self._life.over

    def begin(self, task: Task, seed: int, frames: int) -> Iterable[str]:
        self._life = Life(self._world, self._env, seed)
        return ()

    def observe(self) -> Any:
        return self._life.observation

    def move(self, choice: Any) -> str:
        return write_action(self._env.action_space, choice)

    def play(self, move: str, watched: bool) -> Iterable[str]:
        self._life.play(move)
        return [SUCCESS] * self._life.succeeded

    def chance(self, seed: int) -> Iterator[str]:
        space = deepcopy(self._env.action_space)
        space.seed(seed)
        while True:
            yield self.move(space.sample())

    def read(self, route: str) -> Sequence[str]:
        return route.split()

    def write(self, moves: Sequence[str]) -> str:
        return " ".join(moves)

    def replays(self, seed: int, moves: Sequence[str], passed: bool) -> bool:
        self._life = Life(self._world, self._env, seed)
        return self._life.follow(moves) == len(moves) and self._life.succeeded == passed


def admit_episode(world: World, seed: int, moves: Sequence[str], actions: int) -> Skill | None:
    """The skill `success`, if these moves succeed again in a fresh environment."""
    with world.make() as env:
        life = Life(world, env, seed)
        if life.follow(moves) != len(moves) or not life.succeeded:
            return None
    route = " ".join(moves)
    return Skill((SUCCESS,), None, None, f"seed={seed}", route, route, None, actions, len(moves))


def scout(world: World, policy: Policy, seeds: Iterable[int]) -> tuple[int, list[str]] | None:
    """The seed and moves of the first of these episodes in which the policy succeeds."""
    with world.make() as env:
        for seed in seeds:
            life, actor, moves = Life(world, env, seed), policy(seed), list[str]()
            while not (life.over or life.succeeded) and len(moves) < SCOUTING_LIMIT:
                moves.append(write_action(env.action_space, actor(life.observation)))
                life.play(moves[-1])
            if life.succeeded:
                return seed, moves
    return None


def replay_environment(world: World, record: RunRecord) -> Replayed:
    """Replays the discovery and every attempt, but those recorded as not replaying."""
    bench, problems, routes = EnvironmentBench(world), [], []
    try:
        for skill in record.skills:
            routes.append(skill.recorded)
            if not bench.replays(
                int(skill.start.removeprefix("seed=")), skill.recorded.split(), True
            ):
                problems.append(f"the route of {skill.key} does not end at that milestone")
        for sitting in record.sittings:
            for attempt in filter(lambda each: each.replays, sitting.attempts):
                routes.append(attempt.steps)
                if fault := _fault(bench, task_of(attempt, record.skills), attempt):
                    problems.append(f"sitting {sitting.number}: {describe(attempt)} {fault}")
    except Exception as error:  # an environment may raise anything at a forged action
        problems.append(f"the environment refuses a stored route: {type(error).__name__}: {error}")
    return Replayed(len(routes), sum(map(length, routes)), problems)


def replay_episodes(world: World, pieces: Iterable[Mapping[str, Any]]) -> Replayed:
    """Replays the training episodes that began with a seed, and compares their returns."""
    routes: dict[int, list[str]] = {}
    problems, episodes, actions = [], 0, 0
    with world.make() as env:
        for piece in pieces:
            routes.setdefault(piece["episode"], []).extend(piece["steps"].split())
            if "return" not in piece:
                continue
            start, *moves = routes.pop(piece["episode"])
            if start.startswith("seed="):
                life = Life(world, env, int(start.removeprefix("seed=")))
                try:
                    for move in moves:
                        life.play(move)
                except Exception as error:  # as in `replay_environment`
                    problems.append(f"the environment refuses episode {piece['episode']}: {error}")
                    continue
                episodes, actions = episodes + 1, actions + len(moves)
                if not isclose(life.total, float(piece["return"]), rel_tol=1e-5, abs_tol=1e-6):
                    problems.append(f"episode {piece['episode']} does not give its recorded return")
    return Replayed(episodes, actions, problems)


def _fault(bench: EnvironmentBench, task: Task, attempt: Attempt) -> str | None:
    moves = attempt.steps.split()
    if attempt.player == "chance":
        drawn = bench.chance(player_seed(attempt.seed, "chance"))
        if moves != list(islice(drawn, len(moves))):
            return "is not what its seed draws"
    if not bench.replays(attempt.seed, moves, attempt.passed):
        return f"does not replay as a {'pass' if attempt.passed else 'failure'}"
    whole = length(task.rote) if attempt.player == "rote" else task.allowed
    return None if attempt.passed or bench.over or len(moves) == whole else "was given up early"
