"""Starting and stopping the server."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import uvicorn

from audit.base.errors import InputError, RunError
from audit.envs.gameboy.choice import choose_game
from audit.server.agent_registry import AgentRegistry
from audit.server.app import make_app
from audit.server.manager import GameManager
from audit.server.state import ServerState

_ADDRESS = "127.0.0.1"
_KEEP_ALIVE = 600  # seconds; an agent's connection should outlast its model's thinking


@contextmanager
def serving(
    runs: Path,
    agents: Path,
    *,
    port: int = 0,
    game: str | None = None,
    rom: Path | None = None,
    register: Path | None = None,
    notice: Callable[[str], None] = lambda text: None,
) -> Iterator[GameManager]:
    """Serves from another thread, with the games that were open resumed, until the block ends."""
    chosen = choose_game(game, rom)
    if game is None or chosen.profile.is_shipped:
        game = chosen.profile.name
    else:
        game = str(Path(game).expanduser().resolve())
    registry = AgentRegistry(agents, game, chosen.profile)
    with ExitStack() as held:
        listener = held.enter_context(_listen(port))
        origin = f"http://{_ADDRESS}:{listener.getsockname()[1]}"
        state = held.enter_context(closing(ServerState(runs, origin)))
        manager = GameManager(runs, chosen, rom, registry, state, notice)
        config = uvicorn.Config(
            make_app(manager, register, rom),
            log_config=None,  # its own would close every log handler of the program
            log_level="warning",
            access_log=False,  # an address may hold the token
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        try:
            manager.resume_all()  # first, so that no retried request finds its game closed
            thread.start()
            while not server.started:
                thread.join(0.01)
                if not thread.is_alive():
                    raise RunError("the server could not start", "see the lines above")
            yield manager
        finally:
            manager.close()  # while the agents can still finish their turns
            server.should_exit = True
            if thread.is_alive():
                thread.join()


def _listen(port: int) -> socket.socket:
    # Only a socket that names its protocol has Nagle's delay turned off by asyncio.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((_ADDRESS, port))
        listener.listen()
    except OSError as error:
        listener.close()
        hint = "give another --port, or --port 0 for any free one"
        raise InputError(f"cannot listen on port {port}: {error.strerror}", hint) from None
    return listener
