"""Do the stored moves reach the stored results? No agent is involved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from audit.base.workers import parallel_map
from audit.envs.environment import Environment, RecordedEpisode
from audit.envs.routes import Place, join, length
from audit.exams.attempts import attempt_fault, describe
from audit.exams.results import Attempt, Skill
from audit.exams.run_record import RunRecord
from audit.exams.tasks import Task
from audit.record.entry_types import Piece

_BATCH = 10

_Job = tuple[Any, ...]
"""The name of a method of `_Replayer`, and its arguments."""


@dataclass(frozen=True)
class Replayed:
    routes: int
    actions: int
    problems: list[str]


def replay_evidence(environment: Environment, record: RunRecord) -> Replayed:
    """Replays each discovery, shortened route and attempt, but those recorded as not replaying."""
    jobs: list[_Job] = []
    discovered: set[str] = set()
    actions = 0
    for skill in record.skills:
        jobs.append(("skill", skill, frozenset(discovered)))
        discovered.update(skill.milestones)
        actions += length(skill.start) + length(skill.recorded) + length(skill.shortened)
    by_task: dict[tuple[str, str], dict[Attempt, int]] = {}
    for sitting in record.sittings:
        for attempt in sitting.attempts:
            if attempt.replays:  # a cached control is replayed once
                first_sittings = by_task.setdefault((attempt.kind, attempt.skill), {})
                first_sittings.setdefault(attempt, sitting.number)
    free_play = record.declaration.kind.plays_live
    for attempts in by_task.values():
        task = record.task_of(next(iter(attempts)))
        # Short ones last, so that the cores finish together, and equal plays side by side.
        ordered = sorted(attempts.items(), key=lambda a: (-len(a[0].steps), a[0].idle, a[0].steps))
        for first in range(0, len(ordered), _BATCH):
            jobs.append(("attempts", task, ordered[first : first + _BATCH], free_play))
        actions += sum(length(attempt.steps) for attempt in attempts)
    routes = len(record.skills) + sum(map(len, by_task.values()))
    return Replayed(routes, actions, _do(environment, jobs))


def replay_training(
    environment: Environment, pieces: Iterable[Piece], discoveries: Mapping[Place, Skill]
) -> Replayed:
    """Replays every episode that can be, compares its digests, and finds each discovery."""
    episodes = actions = 0
    routes = {place: join(skill.start, skill.recorded) for place, skill in discoveries.items()}

    def jobs() -> Iterator[_Job]:
        nonlocal episodes, actions
        for episode in environment.read_training(pieces, routes):
            episodes += 1
            actions += sum(length(route) for route, _ in episode.pieces)
            yield "training", episode

    try:
        problems = _do(environment, jobs())
    except (KeyError, ValueError) as error:
        problems = [f"the episodes do not fit together: {error}"]
    return Replayed(episodes, actions, problems)


def _do(environment: Environment, jobs: Iterable[_Job]) -> list[str]:
    if environment.portable:
        results = parallel_map([("do", *job) for job in jobs], _Replayer, environment)
    else:
        replayer = _Replayer(environment)
        with replayer.episode:
            results = [replayer.do(*job) for job in jobs]
    return [problem for problems in results for problem in problems]


class _Replayer:
    """Each job returns what did not replay."""

    def __init__(self, environment: Environment) -> None:
        self._spec, self.episode = environment.spec, environment.episode()

    def do(self, job: str, *arguments: Any) -> list[str]:
        try:
            return list(getattr(self, job)(*arguments))
        except Exception as error:  # an environment may raise anything at a forged action
            return [f"the environment refuses a stored route: {type(error).__name__}: {error}"]

    def skill(self, skill: Skill, discovered: frozenset[str]) -> Iterator[str]:
        episode, key = self.episode, skill.key
        recorded, shortened = map(self._spec.read_route, (skill.recorded, skill.shortened))
        episode.begin(skill.start)
        episode.follow(recorded)
        split = length(skill.start)
        on_the_way = {**episode.passed, **{k: split + n for k, n in episode.reached.items()}}
        end = split + len(recorded)
        before = [(k, taken) for k, taken in on_the_way.items() if taken < end and k in discovered]
        if any(on_the_way.get(milestone) != end for milestone in skill.milestones):
            yield f"the route of {key} does not end at that milestone"
        elif episode.state_sha256() != skill.ram_sha256:
            yield f"the route of {key} does not end with the recorded RAM"
        elif (skill.source, split) != (before[-1] if before else (None, 0)):
            yield f"skill {key} does not start at the milestone before it on its route"
        else:
            episode.remember(join(skill.start, skill.recorded))  # the next skill's start, perhaps
            episode.begin(skill.start)
            episode.follow(shortened, until=skill.milestones)
            if episode.taken != len(shortened) or not episode.reached.keys() >= {*skill.milestones}:
                yield f"the shortened route of {key} does not end there"

    def attempts(
        self, task: Task, attempts: Sequence[tuple[Attempt, int]], free_play: bool
    ) -> Iterator[str]:
        episode, last = self.episode, None
        for attempt, sitting in attempts:
            play = attempt.idle, attempt.steps
            if play != last or not self._spec.deterministic:
                episode.begin(task.start, attempt.seed, attempt.idle)
                episode.follow(self._spec.read_route(attempt.steps), task.until)
                last = play
            if fault := attempt_fault(self._spec, task, attempt, free_play, episode):
                yield f"sitting {sitting}: {describe(attempt)} {fault}"

    def training(self, recorded: RecordedEpisode) -> Iterator[str]:
        self.episode.begin(recorded.start)
        for index, (route, digests) in enumerate(recorded.pieces):
            if what := self.episode.follow_piece(self._spec.read_route(route), digests):
                yield (
                    f"episode {recorded.number} does not have the recorded {what} "
                    f"after piece {index}"
                )
                return
