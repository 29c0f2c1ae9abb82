"""Users' names and words, as MLflow accepts them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from json import dumps
from typing import Any

from audit.base.hashing import json_sha256

OURS = "audit/"
"""The prefix of the metrics that the mirror computes. No user's name is let in under it."""
MAX_KEY, MAX_VALUE = 250, 5000

_REFUSED = re.compile(r"[^/\w.\- ]")  # a colon too, which a server on Windows refuses


@lru_cache(4096)
def key_of(name: str, limit: int = MAX_KEY) -> str:
    """The name itself if MLflow takes it, and otherwise a likeness that no other name has."""
    key = posixpath.normpath(_REFUSED.sub("_", name)).lstrip("./ ").rstrip()
    if key == name and 0 < len(key) <= limit and not key.startswith(OURS):
        return key
    return f"{key.replace('/', '_')[: limit - 9]}-{json_sha256(name)[:8]}"


def value_of(value: object) -> str:
    """Text as it is and anything else as JSON."""
    text = value if isinstance(value, str) else dumps(value, ensure_ascii=False)
    text = text.replace("\0", "")
    return text.encode(errors="backslashreplace").decode()[:MAX_VALUE]


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each leaf of nested mappings, under its dotted key."""
    for name, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield key_of(prefix + name), value_of(value)
