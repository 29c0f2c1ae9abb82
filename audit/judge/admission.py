"""A milestone is discovered only once its route has replayed in a fresh emulator."""

from collections.abc import Container, Mapping, Sequence

from audit.games.console import Console, Game
from audit.games.steps import Route, encode
from audit.judge.results import Skill
from audit.judge.shorten import shorten


def admit(
    game: Game,
    route: Route,
    milestones: Sequence[str],
    known: Sequence[Skill],
    actions: int,
    shortening: int,
) -> Skill | None:
    """The skill of a route from power-on, or None unless its last step reaches the milestones."""
    console = Console(game)
    reached = console.follow(route)
    if any(reached.get(key) != len(route) for key in milestones):
        return None
    ram_sha256 = console.emulator.ram_sha256()
    owners = {key: skill.key for skill in known for key in skill.milestones}
    source = source_of(reached, owners, len(route))
    split = reached[source] if source else 0
    console = Console(game)
    console.follow(route[:split])
    short, spent = shorten(console, console.snapshot(), route[split:], milestones, shortening)
    return Skill(
        milestones=tuple(milestones),
        source=source,
        prerequisite=owners[source] if source else None,
        start=encode(route[:split]),
        recorded=encode(route[split:]),
        shortened=encode(short),
        ram_sha256=ram_sha256,
        actions=actions,
        replayed=len(route) + split + spent,
    )


def source_of(reached: Mapping[str, int], discovered: Container[str], end: int) -> str | None:
    """The last discovered milestone that a route reached before its step `end`."""
    earlier = [key for key, taken in reached.items() if taken < end and key in discovered]
    return earlier[-1] if earlier else None
