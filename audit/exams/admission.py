"""A milestone is discovered only once its route has replayed in a fresh environment."""

from collections.abc import Sequence

from audit.envs.environment import Environment
from audit.envs.routes import Move, join
from audit.exams.results import Skill


def admit(
    environment: Environment,
    origin: str,
    route: Sequence[Move],
    milestones: Sequence[str],
    earlier: Sequence[str],
    known: Sequence[Skill],
    actions: int,
    shortening: int,
) -> Skill | None:
    """The skill of a route, or None unless it replays as training saw it.

    Args:
        environment: Where it was played.
        origin: How the route's episode began: empty for power-on, or a seed's word.
        route: Every move from there.
        milestones: The new ones, which its last move reached.
        earlier: Those that it passed before them, in order.
        known: The run's skills so far.
        actions: The run's count of actions.
        shortening: The most actions to replay in search of a shorter route.
    """
    write = environment.spec.write_route
    owners = {key: skill.key for skill in known for key in skill.milestones}
    source = next((key for key in reversed(earlier) if key in owners), None)
    with environment.episode() as episode:
        episode.begin(origin)
        if source is not None:
            episode.follow(route, until=[source])
        split = episode.taken
        start = join(origin, write(route[:split]))
        episode.remember(start)
        episode.follow(route[split:])
        if any(episode.reached.get(key) != len(route) for key in milestones) or split == len(route):
            return None
        state_sha256 = episode.state_sha256()
        short, spent = episode.shorten(start, route[split:], milestones, shortening)
    return Skill(
        milestones=tuple(milestones),
        source=source,
        prerequisite=owners[source] if source else None,
        start=start,
        recorded=write(route[split:]),
        shortened=write(short),
        ram_sha256=state_sha256,
        actions=actions,
        replayed=len(route) + spent,
    )
