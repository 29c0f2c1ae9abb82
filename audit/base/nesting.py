"""How deeply a JSON value is nested, found without recursion."""

from typing import Any


def too_deep(value: Any, limit: int) -> bool:
    """Whether it has more than `limit` lists and mappings, one inside another."""
    level = [value]
    for _ in range(limit + 1):
        if not (holders := [each for each in level if isinstance(each, dict | list)]):
            return False
        level = [v for each in holders for v in (each.values() if isinstance(each, dict) else each)]
    return True
