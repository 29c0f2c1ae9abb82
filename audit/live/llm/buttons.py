"""Reading buttons from a model's reply. Nothing is guessed from prose."""

import json
import re
from contextlib import suppress
from typing import Any

from audit.envs.gameboy.steps import BUTTONS

_KEYS = ("buttons", "button", "action")
_MAX_OBJECTS = 50


def parse_buttons(text: str, most: int = 8) -> list[str]:
    """The buttons of `{"buttons": ["up", "a"]}`, or of a reply that is only their names.

    The object may stand in prose or a code fence. Raises ValueError for anything else.

    Args:
        text: The model's reply.
        most: The most buttons that it may name.
    """
    found = last_object(text)
    named = text if found is None else next((found[key] for key in _KEYS if key in found), None)
    if isinstance(named, str):
        named = re.findall(r"[^\s,.;\"'`*\[\]]+", named)
    if not named or not isinstance(named, list):
        raise ValueError("it names no buttons")
    buttons = [str(name).strip().lower() for name in named]
    if wrong := [name for name in buttons if name not in BUTTONS]:
        is_prose = found is None and len(buttons) > 1
        what = (
            f"{text[:200]!r} is no list of buttons"
            if is_prose
            else f"{wrong[0][:40]!r} is no button"
        )
        raise ValueError(what)
    if len(buttons) > most:
        raise ValueError(f"it names {len(buttons)} buttons, and the most is {most}")
    return buttons


def last_object(text: str) -> dict[str, Any] | None:
    """The last whole JSON object in the text, since a model may think aloud before it answers."""
    found, end = None, 0
    for _ in range(_MAX_OBJECTS):
        if (start := text.find("{", end)) < 0:
            return found
        end = start + 1
        with suppress(ValueError, RecursionError):
            found, end = json.JSONDecoder().raw_decode(text, start)
    return None
