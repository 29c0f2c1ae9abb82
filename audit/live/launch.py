"""`python -m audit.live.launch MODULE`: how `audit serve` starts an agent, in its own folder."""

import sys
from pathlib import Path

from audit.base.errors import InputError
from audit.live.sdk.loading import AgentModule
from audit.live.sdk.serving import exiting_on_error


def main(arguments: list[str]) -> None:
    with exiting_on_error():
        if len(arguments) != 1:
            raise InputError("name one module", "run: python -m audit.live.launch my_agent")
        with AgentModule(arguments[0], Path()) as module:
            module.new().serve()


if __name__ == "__main__":
    main(sys.argv[1:])
