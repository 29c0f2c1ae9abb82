"""Do the stored buttons reach the stored results? Every core replays, with no agent involved."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

from audit.base.workers import parallel_map
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.episodes import Episodes, Leg, Place
from audit.envs.gameboy.snapshots import Returns
from audit.envs.gameboy.starts import Starts
from audit.envs.gameboy.steps import decode, encode, idle, length
from audit.exams.recount import describe
from audit.exams.results import Attempt, Skill
from audit.exams.rules import Task, task_of
from audit.exams.run_record import RunRecord

RAM_DIGITS = 16
"""How much of work RAM's SHA-256 the ledger keeps after each piece of training."""

_BATCH = 10

Digests = tuple[str | None, str | None]
"""Of RAM and of the screen after a piece, as far as they were recorded."""


@dataclass(frozen=True)
class Replayed:
    routes: int
    actions: int
    problems: list[str]


def replay_evidence(game: Game, record: RunRecord) -> Replayed:
    """Replays every discovery from power-on, every shortened route and every exam attempt."""
    jobs: list[tuple[Any, ...]] = []
    discovered: set[str] = set()
    actions = 0
    for skill in record.skills:
        jobs.append(("skill", skill, frozenset(discovered)))
        discovered.update(skill.milestones)
        actions += length(skill.start) + length(skill.recorded) + length(skill.shortened)
    by_task: dict[tuple[str, str], dict[Attempt, int]] = {}
    for sitting in record.sittings:
        for attempt in sitting.attempts:  # a cached control is replayed once
            by_task.setdefault((attempt.kind, attempt.skill), {}).setdefault(
                attempt, sitting.number
            )
    for attempts in by_task.values():
        task = task_of(next(iter(attempts)), record.skills)
        # Short ones last, so that the cores finish together, and equal plays side by side.
        ordered = sorted(attempts.items(), key=lambda a: (-len(a[0].steps), a[0].idle, a[0].steps))
        jobs += (("attempts", task, batch) for batch in _batches(ordered))
        actions += sum(length(attempt.steps) for attempt in attempts)
    routes = len(record.skills) + sum(map(len, by_task.values()))
    return Replayed(routes, actions, _do(game, jobs))


def replay_training(
    game: Game, pieces: Iterable[Mapping[str, Any]], discoveries: Mapping[Place, Skill]
) -> Replayed:
    """Replays every episode, comparing digests after each piece, and finds each discovery."""
    episodes = Episodes()
    digests: dict[int, list[Digests]] = {}
    foreign = set()  # episodes from a user's state file, which no route leads to
    for piece in pieces:
        if "state" in piece or piece["episode"] in foreign:
            foreign.add(piece["episode"])
            continue
        episodes.add_piece(piece)
        digests.setdefault(piece["episode"], []).append((piece.get("ram"), piece.get("screen")))
    try:
        problems = [
            f"the route of {skill.key} is not one that training played"
            for place, skill in discoveries.items()
            if episodes.route(place) != decode(f"{skill.start} {skill.recorded}")
        ]
        jobs = [
            ("episode", number, episodes.legs(each.origin), each.pieces, digests[number])
            for number, each in sorted(episodes.items())
        ]
        problems += _do(game, jobs)
    except (KeyError, ValueError) as error:
        problems = [f"the episodes do not fit together: {error}"]
    actions = sum(length(text) for episode in episodes.values() for text in episode.pieces)
    return Replayed(len(episodes), actions, problems)


def _batches(items: list[Any]) -> list[list[Any]]:
    return [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]


def _do(game: Game, jobs: Sequence[tuple[Any, ...]]) -> list[str]:
    return [problem for found in parallel_map(jobs, _Replayer, game) for problem in found]


class _Replayer:
    """Each method does one job and returns what did not replay."""

    def __init__(self, game: Game) -> None:
        self._console = Console(game)
        self._starts = Starts(self._console)
        self._returns = Returns(self._starts.power_on)

    def skill(self, skill: Skill, discovered: frozenset[str]) -> list[str]:
        self._starts.go(skill.start)
        shortened = decode(skill.shortened)
        reached = self._console.follow(shortened)
        short_holds = max(reached.get(key, inf) for key in skill.milestones) == len(shortened)
        route = decode(f"{skill.start} {skill.recorded}")
        reached = self._starts.go(encode(route))
        if any(reached.get(key) != len(route) for key in skill.milestones):
            return [f"the route of {skill.key} does not end at that milestone"]
        if self._console.emulator.ram_sha256() != skill.ram_sha256:
            return [f"the route of {skill.key} does not end with the recorded RAM"]
        passed = [(key, n) for key, n in reached.items() if n < len(route) and key in discovered]
        if (skill.source, length(skill.start)) != (passed[-1] if passed else (None, 0)):
            return [f"skill {skill.key} does not start at the milestone before it on its route"]
        return [] if short_holds else [f"the shortened route of {skill.key} does not end there"]

    def attempts(self, task: Task, attempts: Sequence[tuple[Attempt, int]]) -> list[str]:
        follow, problems = partial(self._console.follow, draw=False), []
        played: dict[tuple[int, str], dict[str, int]] = {}
        for attempt, sitting in attempts:
            route, play = decode(attempt.steps), (attempt.idle, attempt.steps)
            if play not in played:
                self._starts.go(task.start)
                played[play] = dict.fromkeys(follow(idle(attempt.idle)), 0) | follow(route)
            reached = played[play]
            passed = task.goals <= reached.keys()
            if passed != attempt.passed:
                said, seen = ("pass", "fails") if attempt.passed else ("failure", "passes")
                problems.append(f"sitting {sitting}: {describe(attempt)} is a {said} that {seen}")
            elif passed and max(reached[goal] for goal in task.goals) != len(route):
                problems.append(f"sitting {sitting}: {describe(attempt)} goes on after its pass")
        return problems

    def episode(
        self, number: int, legs: list[Leg], pieces: list[str], digests: list[Digests]
    ) -> list[str]:
        self._returns.go(self._console, legs)
        for index, (text, (ram, screen)) in enumerate(zip(pieces, digests, strict=True)):
            self._console.follow(decode(text))
            if ram and self._console.emulator.ram_sha256()[:RAM_DIGITS] != ram:
                return [f"episode {number} does not have the recorded RAM after piece {index}"]
            if screen and self._console.emulator.screen_sha256() != screen:
                return [f"episode {number} does not have the recorded screen after piece {index}"]
        return []
