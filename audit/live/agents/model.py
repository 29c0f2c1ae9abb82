"""An agent that asks a language model for each turn's buttons."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from audit.base.document import Document
from audit.base.errors import InputError
from audit.base.schema import conform
from audit.envs.gameboy.steps import BUTTONS
from audit.live import PokemonAgent
from audit.live.game.observations import enlarged
from audit.live.llm import (
    LLMClient,
    LLMProviderConfig,
    Message,
    Retries,
    UnusableReplyError,
    parse_buttons,
    provider_from_env,
    user_message,
)
from audit.live.llm.buttons import last_object
from audit.live.llm.config import key_in

_UNTOLD = ("seq", "branch", "frame", "screen_sha256")
_MAX_REMEMBERED = 2000
_BY_TOOL = " Give that object as the arguments of one tool call."


def tool(name: str, description: str, **parameters: Any) -> dict[str, Any]:
    """One that takes a sentence of reasoning, and these."""
    properties = {"reasoning": {"type": "string", "description": "One sentence."}, **parameters}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


class ModelAgent(PokemonAgent):
    """Its settings are those of schemas/model-settings.schema.json."""

    name = "model"
    prompt = (
        "You are playing a Game Boy adventure. Start the game, leave the house, talk to people and "
        "win badges. Directions walk, a talks and confirms, b goes back, start opens the menu, and "
        "noop waits. x grows to the right and y downwards. Answer with one JSON object: "
        '{"reasoning": "one sentence", "buttons": ["up", "a"]}, with one to eight of up, down, '
        "left, right, a, b, start, select, noop."
    )

    tools: Sequence[Mapping[str, Any]] = (
        tool(
            "press",
            "Presses one to eight buttons, one after another.",
            buttons={"type": "array", "items": {"type": "string", "enum": list(BUTTONS)}},
        ),
    )
    """Offered with the setting `tools`. `parse` is given the arguments of the call."""

    def prepare(self) -> None:
        document = Document("agent.settings", dict(self.settings))
        conform(document, "model-settings")
        document.raise_findings()
        self.settings = settings = document.value
        self.model = self.model or os.environ.get("AUDIT_MODEL", "")
        if not self.model:
            raise InputError("no model is named", "declare agent.model, or set AUDIT_MODEL")
        if settings.keys().isdisjoint(("provider", "base_url")):
            url = os.environ.get("AUDIT_MODEL_URL")
            settings |= {"base_url": url} if url else {"provider": provider_from_env().name}
        self.prompt = settings.get("prompt", self.prompt)
        self.client = LLMClient(_provider(settings), Retries(settings["retries"]))
        self.history: list[dict[str, str]] = []

    def run(self) -> None:
        unusable = 0
        while not self.should_stop():
            try:
                with self.turn(goal="play on"):
                    self._take_turn()
                unusable = 0
            except UnusableReplyError:
                unusable += 1
                if unusable >= self.settings["patience"]:
                    raise

    def parse(self, reply: str) -> Any:
        """Turns the text of the model's `reply` into a move. Raises ValueError if it is none."""
        return parse_buttons(reply)

    def act(self, move: Any) -> str:
        """Plays a `move` from `parse`. Returns what the model is told of it in its next turn."""
        before = self.state().get("screen_sha256")
        after = self.sequence(move).get("screen_sha256")
        return "The screen did not change." if before and before == after else ""

    def serialize_history(self) -> Any:
        return self.history

    def restore_history(self, data: Any) -> None:
        self.history = data

    def _take_turn(self) -> None:
        state = {key: value for key, value in self.state().items() if key not in _UNTOLD}
        self.emit("observation", state)
        outcome = self.history[-1]["outcome"] if self.history else ""
        asked = f"{outcome} State: {json.dumps(state)}".strip()
        options = {"tools": list(self.tools)} if self.settings.get("tools") else {}
        options |= self.settings["options"]
        try:
            reply = self.client.chat(self._messages(asked), self.model, parse=self.parse, **options)
        except UnusableReplyError as error:
            self._note(asked, error.response.content, f"Nothing was pressed ({error.message}).")
            raise
        said = reply.tool_calls[0]["arguments"] if reply.tool_calls else reply.content
        reasoning = (last_object(said) or {}).get("reasoning") or reply.reasoning
        self.emit("decision", {"action": reply.parsed, "reasoning": str(reasoning)})
        unplayed = "Only your first tool call was played. " if reply.tool_calls[1:] else ""
        self._note(asked, said, unplayed + self.act(reply.parsed))

    def _messages(self, asked: str) -> list[Message]:
        prompt = self.prompt + (_BY_TOOL if self.settings.get("tools") else "")
        messages: list[Message] = [{"role": "system", "content": prompt}]
        for turn in self.history if self.settings["history"] else ():
            messages += [
                user_message(turn["asked"]),
                {"role": "assistant", "content": turn["reply"]},
            ]
        shown = self.settings["images"] and "pixels" in self.sees
        images = [enlarged(self.screenshot_bytes(), self.settings["scale"])] if shown else []
        return [*messages, user_message(asked, *images)]

    def _note(self, asked: str, reply: str, outcome: str) -> None:
        turn = {"asked": asked, "reply": reply[:_MAX_REMEMBERED] or "(empty)", "outcome": outcome}
        self.history = [*self.history, turn][-max(self.settings["history"], 1) :]


def _provider(settings: Mapping[str, Any]) -> LLMProviderConfig:
    prices = settings.get("prices")
    own = {"timeout": settings["timeout"], "prices": prices and (prices["input"], prices["output"])}
    if "base_url" not in settings:
        return replace(provider_from_env(settings["provider"]), **own)
    key = key_in(settings["key_variable"]) if "key_variable" in settings else None
    return LLMProviderConfig(base_url=settings["base_url"], api_key=key, **own)
