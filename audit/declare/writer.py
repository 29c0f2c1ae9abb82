"""From values to YAML, laid out as a person would write a declaration."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from audit.base.document import scalar

_PLAIN = re.compile(r"[A-Za-z][\w./-]*")
_WIDTH = 88


def as_yaml(values: Mapping[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _lines(values, ""))


def _lines(values: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in values.items():
        line = f"{indent}{_inline(key)}: {_inline(value)}"
        nested = isinstance(value, dict) and any(isinstance(item, dict) for item in value.values())
        if nested or (isinstance(value, dict) and len(line) > _WIDTH):
            yield f"{indent}{_inline(key)}:"
            yield from _lines(value, indent + "  ")
        else:
            yield line


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and scalar(value) == value:
        return value
    if type(value) is int and value >= 10_000:
        return f"{value:_}"
    return json.dumps(value, ensure_ascii=False)
