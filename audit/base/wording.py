"""Small parts of sentences."""


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as `1 run` and `2,000 runs`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."
