"""Serving the tools on standard input and output."""

import asyncio
import os
import signal
from functools import partial
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult

from audit.base.version import VERSION
from audit.mcp.play import Play
from audit.mcp.tools import Tools
from audit.runner.stopping import SIGNALS

_INSTRUCTIONS = (
    "You are playing {title} on a Game Boy. Call look to see the screen, and press to play. "
    "Directions walk, a talks and confirms, b goes back, start opens the menu, and noop waits. "
    "Every press is recorded."
)


def serve(play: Play) -> None:
    """Until the client leaves. The run is then suspended."""
    try:
        asyncio.run(_serve(play))
    finally:
        play.suspend("the client left")


async def _serve(play: Play) -> None:
    tools = Tools(play)

    async def list_tools(*_: object) -> ListToolsResult:
        return ListToolsResult(tools=list(tools.offered.values()))

    async def call_tool(
        context: ServerRequestContext[Any], asked: CallToolRequestParams
    ) -> CallToolResult:
        """It awaits nothing, so no other call, cancellation or signal comes between its steps."""
        client = context.session.client_params
        name = client.client_info.name if client else None
        return tools.call(asked.name, asked.arguments or {}, name)

    server: Server[Any] = Server(
        "playaudit",
        version=VERSION,
        instructions=_INSTRUCTIONS.format(title=play.game.profile.title),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    for number in SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, partial(_leave, play, number))
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _leave(play: Play, number: int) -> None:
    """The thread that reads standard input cannot be interrupted, so nothing waits for it."""
    try:
        play.suspend(signal.Signals(number).name)
    finally:
        os._exit(128 + number)
