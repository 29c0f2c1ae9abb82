"""Dates as people spell them. One that could mean two days is refused, never guessed."""

import re
from contextlib import suppress
from datetime import date

from audit.base.errors import InputError

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME = re.compile(
    r"(?:(?<=\d)t|\s)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
    r"\s*(?:[ap]m)?\s*(?:z|utc|gmt)?(?:[-+]\d\d(?::?\d\d)?)?$"
)
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|\bof\b|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")


def parse_date(text: str) -> str:
    """The day that `text` names, as YYYY-MM-DD. A time of day is dropped."""
    bare = _FILLER.sub("", _TIME.sub("", text.strip().lower()))
    days = set()
    for year, month, day in _readings(re.findall(r"[0-9]+|[a-z]+", bare)):
        with suppress(ValueError):
            if len(year) == 4 and len(day) <= 2:
                days.add(date(int(year), _month(month), int(day)).isoformat())
    if not days:
        raise InputError(f"'{text}' is not a date", "write year, month and day, as in 2026-03-31")
    if len(days) > 1:
        raise InputError(
            f"'{text}' could be either of two days", "write " + " or ".join(sorted(days))
        )
    return days.pop()


def _readings(parts: list[str]) -> list[tuple[str, str, str]]:
    """The ways to take the parts as year, month and day."""
    match parts:
        case [digits] if len(digits) == 8:
            return [(digits[:4], digits[4:6], digits[6:])]
        case [first, second, third]:
            return [(first, second, third), (third, second, first), (third, first, second)]
    return []


def _month(word: str) -> int:
    """0, which is no month, for anything but a month's number, name or short name."""
    if word.isdigit():
        return int(word) if len(word) <= 2 else 0
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(word))
    return next(named, 0) if len(word) >= 3 else 0
