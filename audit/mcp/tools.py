"""The tools that a client is offered, and what each does to the game."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent, Tool, ToolAnnotations

from audit.base.errors import AuditError
from audit.base.schema import violation_finder
from audit.base.text import suggest
from audit.envs.gameboy.steps import BUTTONS
from audit.live.game.live_game import LiveGame
from audit.live.game.moves import read_steps
from audit.live.game.observations import enlarged
from audit.live.game.refusals import Refusal
from audit.live.game.saves import NAME
from audit.mcp.play import Play

MAX_BUTTONS = 32

_SCALE = 3
_UNTOLD = ("seq", "branch", "frame", "screen_sha256")
_SAVE_NAME = {"type": "string", "pattern": NAME, "description": "Letters, digits, dots and dashes."}

_EXAMPLES = {
    "look": "{}",
    "press": f'{{"buttons": ["up", "a"]}}, with 1 to {MAX_BUTTONS} buttons',
    "save": '{"name": "before-gym"}',
    "load": '{"name": "before-gym"}',
}


def _tool(name: str, description: str, needed: str = "", /, **properties: Any) -> Tool:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    hints = ToolAnnotations(
        read_only_hint=name == "look", destructive_hint=False, open_world_hint=False
    )
    schema |= {"required": needed.split()}
    return Tool(name=name, description=description, input_schema=schema, annotations=hints)


_PLAYING = (
    _tool("look", "Shows the screen and the state of the game. No time passes."),
    _tool(
        "press",
        "Presses buttons one after another, and shows the screen and the state afterwards. Each "
        "is one action. Time passes only in presses, so press noop to wait.",
        "buttons",
        buttons={
            "type": "array",
            "items": {"type": "string", "enum": list(BUTTONS)},
            "minItems": 1,
            "maxItems": MAX_BUTTONS,
        },
        reason={"type": "string", "maxLength": 2000, "description": "Why, for whoever watches."},
    ),
)
_RESTORING = (
    _tool("save", "Saves the game as it is now, under a name.", "name", name=_SAVE_NAME),
    _tool("load", "Goes back to a save. It refunds no action.", "name", name=_SAVE_NAME),
)


class Tools:
    """One call at a time. A call that is refused presses nothing."""

    def __init__(self, play: Play) -> None:
        restores = "restores" in play.declaration.assistance
        self.offered = {tool.name: tool for tool in (*_PLAYING, *_RESTORING * restores)}
        self._play = play

    def call(self, name: str, arguments: Mapping[str, Any], client: str | None) -> CallToolResult:
        game = None
        try:
            game = self._play.open(client)
            self._act(game, name, self._checked(name, arguments))
            content = self._view(game)
        except AuditError as error:
            words = f"{error.message}. Nothing was pressed. Hint: {error.hint}."
            if game is not None:
                game.emit("error", {"message": error.message, "tool": name[:100]})
            return CallToolResult(content=[TextContent(text=words)], is_error=True)
        if reason := self._play.settle():
            content.append(TextContent(text=f"The game is over: {reason}. Stop playing."))
        return CallToolResult(content=content)

    def _checked(self, name: str, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        if name not in self.offered:
            raise Refusal("invalid", f"there is no tool {name!r:.60}", suggest(name, self.offered))
        if isinstance(named := arguments.get("buttons"), list) and 0 < len(named) <= MAX_BUTTONS:
            route = read_steps(
                [{"button": str(each)} for each in named], self._play.game.profile.timing
            )
            arguments = {**arguments, "buttons": [BUTTONS[step.button] for step in route]}
        schema = self.offered[name].input_schema
        if violation := violation_finder(schema)(dict(arguments)):
            hint = f"call {name} with arguments like {_EXAMPLES[name]}"
            raise Refusal("invalid", f"the arguments are wrong: {violation[:300]}", hint)
        return arguments

    def _act(self, game: LiveGame, name: str, arguments: Mapping[str, Any]) -> None:
        if name == "save":
            game.save(arguments["name"])
        elif name == "load":
            game.load(arguments["name"])
        elif name == "press":
            game.memory()
            game.begin_turn()
            status = "error"
            try:
                decision = {
                    "action": arguments["buttons"],
                    "reasoning": arguments.get("reason", ""),
                }
                game.emit("decision", decision)
                game.play([{"button": button} for button in arguments["buttons"]])
                status = "ok"
            finally:
                game.end_turn(status)

    def _view(self, game: LiveGame) -> list[ContentBlock]:
        declaration = self._play.declaration
        state = {key: value for key, value in game.state().items() if key not in _UNTOLD}
        if declaration.budget.actions is not None:
            state["actions_left"] = declaration.budget.actions - game.recorder.actions
        content: list[ContentBlock] = [TextContent(text=json.dumps(state))]
        if "pixels" in declaration.sees:
            picture = b64encode(enlarged(game.screenshot(), _SCALE)).decode()
            content.insert(0, ImageContent(data=picture, mime_type="image/png"))
        return content
