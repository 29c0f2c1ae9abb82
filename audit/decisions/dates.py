"""Dates as people spell them. One that could mean two days is refused, never guessed."""

import re
from contextlib import suppress
from datetime import datetime

from audit.base.errors import InputError

_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


def parse_date(text: str) -> str:
    """The day that `text` names, as YYYY-MM-DD. An ISO 8601 time of day is dropped."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip()).date().isoformat()
    words = re.sub(r"[-/.,\s]+", " ", text).strip()
    days = set()
    for layout in _FORMATS:
        with suppress(ValueError):
            days.add(datetime.strptime(words, layout).date().isoformat())
    if not days:
        raise InputError(f"'{text}' is not a date", "write year, month and day, as in 2026-03-31")
    if len(days) > 1:
        hint = "write " + " or ".join(sorted(days))
        raise InputError(f"'{text}' could be either of two days", hint)
    return days.pop()
