"""A milestone is discovered only once its route has replayed in a fresh emulator."""

from collections.abc import Sequence

from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.shorten import shorten
from audit.envs.gameboy.steps import Route, encode
from audit.exams.results import Skill


def admit(
    game: Game,
    route: Route,
    milestones: Sequence[str],
    earlier: Sequence[str],
    known: Sequence[Skill],
    actions: int,
    shortening: int,
) -> Skill | None:
    """The skill of a route from power-on, or None unless it replays as training saw it.

    Training saw it pass the milestones `earlier`, in that order, and its last step reach the new
    `milestones`.
    """
    owners = {key: skill.key for skill in known for key in skill.milestones}
    source = next((key for key in reversed(earlier) if key in owners), None)
    console, split = Console(game), 0
    while source is not None and source not in console.referee.latched and split < len(route):
        console.play(route[split], draw=False)
        split += 1
    start = console.snapshot()
    reached = console.follow(route[split:])
    if any(reached.get(key) != len(route) - split for key in milestones):
        return None
    ram_sha256 = console.emulator.ram_sha256()
    short, spent = shorten(console, start, route[split:], milestones, shortening)
    return Skill(
        milestones=tuple(milestones),
        source=source,
        prerequisite=owners[source] if source else None,
        start=encode(route[:split]),
        recorded=encode(route[split:]),
        shortened=encode(short),
        ram_sha256=ram_sha256,
        actions=actions,
        replayed=len(route) + spent,
    )
