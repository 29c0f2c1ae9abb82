"""An agent that asks a language model for each turn's buttons."""

import io
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from audit.base.document import Document
from audit.base.errors import InputError
from audit.base.schema import conform
from audit.live import PokemonAgent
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
        try:
            reply = self.client.chat(
                self._messages(asked), self.model, parse=self.parse, **self.settings["options"]
            )
        except UnusableReplyError as error:
            self._note(asked, error.response.content, f"Nothing was pressed: {error.message}.")
            raise
        reasoning = (last_object(reply.content) or {}).get("reasoning") or reply.reasoning
        self.emit("decision", {"action": reply.parsed, "reasoning": str(reasoning)})
        self._note(asked, reply.content, self.act(reply.parsed))

    def _messages(self, asked: str) -> list[Message]:
        messages: list[Message] = [{"role": "system", "content": self.prompt}]
        for turn in self.history if self.settings["history"] else ():
            messages += [
                user_message(turn["asked"]),
                {"role": "assistant", "content": turn["reply"]},
            ]
        shown = self.settings["images"] and "pixels" in self.sees
        images = [_enlarged(self.screenshot_bytes(), self.settings["scale"])] if shown else []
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


def _enlarged(png: bytes, scale: int) -> bytes:
    from PIL import Image

    image, file = Image.open(io.BytesIO(png)), io.BytesIO()
    size = image.width * scale, image.height * scale
    image.resize(size, Image.Resampling.NEAREST).save(file, "PNG")
    return file.getvalue()
