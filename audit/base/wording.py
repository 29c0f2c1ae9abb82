"""Numbers in sentences."""


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as `1 run` and `2,000 runs`. Bundles' reports use it, so its results cannot change."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
