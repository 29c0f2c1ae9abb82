"""Small parts of sentences."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as `1 run` and `2,000 runs`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def listed(words: Iterable[str], separator: str = ", ", most: int = 6) -> str:
    every = list(words)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return separator.join(every[:most]) + rest
