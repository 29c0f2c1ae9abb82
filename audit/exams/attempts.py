"""Whether one stored attempt can be what it says. Recount and replay both ask here."""

from itertools import islice
from math import isclose

from audit.envs.environment import Episode
from audit.envs.spec import EnvironmentSpec
from audit.exams.controls import PLAYERS
from audit.exams.results import RETURN_TOLERANCE, Attempt
from audit.exams.tasks import Task


def describe(attempt: Attempt) -> str:
    return f"{attempt.player} attempt {attempt.number} at {attempt.kind} {attempt.skill}"


def same_return(recorded: float | None, replayed: float) -> bool:
    """Another processor may round a reward otherwise."""
    return recorded is not None and isclose(
        recorded, replayed, rel_tol=RETURN_TOLERANCE, abs_tol=RETURN_TOLERANCE / 1000
    )


def attempt_fault(
    spec: EnvironmentSpec,
    task: Task,
    attempt: Attempt,
    free_play: bool,
    played: Episode | None = None,
) -> str | None:
    """What is wrong with it, as far as can be told.

    Args:
        spec: The run's environment.
        task: What the attempt was at.
        attempt: The stored row.
        free_play: Whether the run's agent may press any button, and give up.
        played: An episode that has just followed the attempt's moves, as far as the task goes.
    """
    player = PLAYERS[attempt.player]
    try:
        moves = spec.read_route(attempt.steps)
    except ValueError as error:
        return f"is unreadable: {error}"
    if attempt.allowed != task.allowed or len(moves) > task.allowed:
        return f"does not keep to the {task.allowed} actions allowed"
    if spec.deterministic and not attempt.replays:
        return "is marked as not replaying"
    if attempt.replays and task.whole != (attempt.total is not None):
        return "has no return" if task.whole else "has a return, and is no whole episode"
    fixed = player.fixed_moves(task, attempt.seed, spec, played)
    if fixed is not None and list(moves) != list(islice(fixed, len(moves))):
        return "is not the stored route" if player.knows_task else "is not what its seed draws"
    free_play = free_play and player.plays_policy
    if fixed is None and not spec.can_choose(moves, any_button=free_play):
        return "has a step that no policy can choose"
    if played is not None:
        passes = task.goals <= played.reached.keys()
        if passes != attempt.passed:
            return "is a pass that fails" if attempt.passed else "is a failure that passes"
        if played.taken != len(moves):
            won = task.ends_with(played.reached)
            return "goes on after its pass" if won else "goes on after the episode's end"
        if task.whole and not played.over:
            return "stops before the episode's end"
        if task.whole and not same_return(attempt.total, played.total):
            return f"has the return {played.total:.8g}, and not the recorded {attempt.total:.8g}"
    may_have_ended = played.over if played is not None else spec.ends_episodes
    if not (attempt.passed or len(moves) == player.longest(task) or may_have_ended or free_play):
        return "was given up early"
    return None
