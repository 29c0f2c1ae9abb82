"""Making an agent's values fit for a trace: plain JSON, of bounded size, with no key in it."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any

from audit.base.stored import too_deep
from audit.declare.declaration import WITHHELD
from audit.guard import credentials
from audit.live.game.refusals import Refusal

MAX_DEPTH = 64

_SECRET_NAME = re.compile(r"(?i)(?:key|token|secret|passw(?:or)?d)$")
_SHORTEST_SECRET = 8  # local servers take words such as EMPTY for a key
_IMAGE = re.compile(r"data:image/[\w.+-]{1,20};base64,[A-Za-z0-9+/=]{64,}")


class Scrubber:
    """Knows the environment's secrets, those that it is given, and the shapes of issued keys."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        named = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
        self._known = {each for each in (*named, *secrets) if len(each) >= _SHORTEST_SECRET}

    def secrets_in(self, text: str) -> list[str]:
        """Longest first. `text` may be JSON, in which they are escaped."""
        hits = credentials.find(text.encode(errors="replace"))
        found = {hit.secret.decode(errors="replace") for _, hit in hits}
        found.update(each for each in self._known if each in text or json.dumps(each)[1:-1] in text)
        return sorted(found, key=len, reverse=True)

    def text(self, text: str) -> str:
        return str(_without(text, self.secrets_in(text)))

    def payload(self, value: Any, limit: int) -> Any:
        """A plain copy. Pictures are left out too: the screen at any event can be played again."""
        text = _IMAGE.sub("(image)", _written(value, "the payload"))
        return json.loads(self._checked(text, "the payload", limit))

    def memory(self, value: Any, limit: int) -> bytes:
        """As JSON, with its keys in their own order."""
        return self._checked(_written(value, "the memory"), "the memory", limit).encode()

    def _checked(self, text: str, what: str, limit: int) -> str:
        if len(text) > limit:
            message = f"{what} is {len(text):,} bytes of JSON, and the limit is {limit:,}"
            raise Refusal("too_large", message, "send less, such as a summary")
        if text.count("[") + text.count("{") > MAX_DEPTH and too_deep(json.loads(text), MAX_DEPTH):
            raise Refusal("invalid", f"{what} is nested over {MAX_DEPTH} deep", "flatten it")
        secrets = self.secrets_in(text)
        return _written(_without(json.loads(text), secrets), what) if secrets else text


def _written(value: Any, what: str) -> str:
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        hint = "use text, finite numbers, lists and mappings"
        raise Refusal("invalid", f"{what} is not JSON: {error}", hint) from None


def _without(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {_without(key, secrets): _without(each, secrets) for key, each in value.items()}
    if isinstance(value, list):
        return [_without(each, secrets) for each in value]
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, WITHHELD)
    return value
