"""Keeps keys out of all that is recorded, raised or logged, even if a server echoes them."""

import re
from collections.abc import Mapping

from audit.live.game.scrubbing import Scrubber

_given: set[str] = set()


def remember(key: str) -> None:
    _given.add(key)


def remember_headers(headers: Mapping[str, object]) -> None:
    for name, value in headers.items():
        if isinstance(value, str) and re.search("(?i)key|auth|token|secret", name):
            remember(value.removeprefix("Bearer "))


def scrubber() -> Scrubber:
    """One that also knows the keys given to providers, which may be in no variable."""
    return Scrubber(tuple(_given))


def scrub(text: str) -> str:
    return scrubber().text(text)
