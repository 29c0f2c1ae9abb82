"""`audit serve`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from audit.cli.options import RUNS, GameName, Rom
from audit.cli.output import note, say

PORT = 8765


def serve(
    game: GameName = None,
    rom: Rom = None,
    agents: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The agents on offer. By default agents.yaml, or without one the shipped agents.",
        ),
    ] = None,
    play: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Launch this agent at once, unless it has a game to resume."),
    ] = None,
    runs: Annotated[Path, Option(metavar="DIR", help="The folder of runs.")] = RUNS,
    register: Annotated[
        Path, Option(metavar="DIR", help="The decisions that the page shows.")
    ] = Path("decisions"),
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")
    ] = PORT,
) -> None:
    """Serve live games and the web page, on this machine alone.

    Prints the page's address, which holds the token; AUDIT_TOKEN sets one of your own. Each game is
    a recorded run. Ctrl-C suspends the open games, and the next start resumes them, as it does
    after a crash.
    """
    from audit.base.extras import require

    for module in ("fastapi", "uvicorn"):
        require("live", "audit serve", module)

    from audit.runner.stopping import listening
    from audit.server.agent_registry import SHIPPED, find_agents_file
    from audit.server.serving import serving

    agents_file = find_agents_file(agents)
    with (
        listening() as stop,
        serving(
            runs, agents_file, port=port, game=game, rom=rom, register=register, notice=note
        ) as manager,
    ):
        for name in play or ():
            manager.registry.find(name)
        source = (
            "there is no agents.yaml, so the shipped ones"
            if agents_file == SHIPPED
            else agents_file
        )
        note(f"serving {manager.game.profile.title}, with runs in {runs}; Ctrl-C stops")
        note(f"agents ({source}): {', '.join(manager.registry.specs) or 'none'}")
        say(manager.state.url)
        for name in [name for name in play or () if not manager.games_of(name)]:
            manager.begin(name, {})
        while not stop.reason:
            time.sleep(0.1)
