"""Text in a model's file. Its hash is bound, so it cannot be redacted, only kept back."""

import json
from collections.abc import Iterator
from typing import Any

from audit.privacy.allow_list import AllowList

WEIGHTS = "weights"
"""The key that releases it."""

_TREE = "__tree__"
_NO_TEXT = ("object", "class", "factory", "generator", "kept", "at", "same", "code", "tensor")
_ARRAYS = ("array", "scalar")


def holds_private_text(model: bytes, allowed: AllowList) -> bool:
    """Whether an own loop's model holds text that would not leave as a setting or as a name."""
    if allowed.releases(WEIGHTS):
        return False
    start = 8 + int.from_bytes(model[:8], "little")
    header = json.loads(model[8:start])
    tree = header.get("__metadata__", {}).get("tree")
    if _TREE in header:
        tree = model[slice(*(start + offset for offset in header[_TREE]["data_offsets"]))]
    probe = AllowList(known=allowed.known)
    for is_name, text in _texts(json.loads(tree or "null")):
        if is_name:
            probe.is_public_name(text.replace(".", "/"))
        else:
            probe.setting(WEIGHTS, text)
    return bool(probe.withheld)


def _texts(node: Any, is_name: bool = False) -> Iterator[tuple[bool, str]]:
    """Its encoder lists the nodes. One that is not known here counts as text."""
    if isinstance(node, str):
        yield is_name, node
    for inner in node if isinstance(node, list) else ():
        yield from _texts(inner, is_name)
    for tag, inner in node.items() if isinstance(node, dict) else ():
        if tag in ("dict", "attributes"):
            pairs = inner.items() if tag == "attributes" else inner
            for key, value in pairs["items"] if isinstance(pairs, dict) else pairs:
                yield from _texts(key, is_name=True)
                yield from _texts(value)
        elif tag in _ARRAYS:
            if isinstance(inner, list) and any(kind in inner[0] for kind in "USO"):
                yield False, "an array of text"
        elif tag not in _NO_TEXT and not (tag == "state" and "generator" in node):
            yield from _texts(inner, is_name)
