"""Keeps keys out of all that is recorded, raised or logged, even if a server echoes them."""

from audit.live.game.scrubbing import Scrubber

_given: set[str] = set()


def remember(key: str) -> None:
    _given.add(key)


def scrubber() -> Scrubber:
    """One that also knows the keys given to providers, which may be in no variable."""
    return Scrubber(tuple(_given))


def scrub(text: str) -> str:
    return scrubber().text(text)
