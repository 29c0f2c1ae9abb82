"""`python -m audit.live.launch MODULE`: how `audit serve` starts an agent, in its own folder."""

import sys
from pathlib import Path

from audit.live.sdk.loading import AgentModule
from audit.live.sdk.serving import exiting_on_error


def main(module: str) -> None:
    with exiting_on_error(), AgentModule(module, Path()) as agents:
        agents.new().serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
