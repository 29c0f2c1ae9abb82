"""A declaration with `variants` stands for several, each its settings with some overridden."""

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from audit.base.document import Document, Key
from audit.base.findings import Finding
from audit.declare.declaration import DEFAULT

MAX_VARIANTS = 200

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_SHARED = ("version", "name", "seeds", "variants", "search")


def expand(document: Document) -> dict[str, Document]:
    """A document for each variant, whose lines lead to wherever each value was written.

    Each lists the names of all the variants, and none of their settings. Mistakes in the listing
    itself are reported on `document`.
    """
    listed = document.value.get("variants") if isinstance(document.value, dict) else None
    if not listed or not isinstance(listed, dict | list):
        return {DEFAULT: document}
    variants = _named(document, listed)
    base = document.value | {"variants": {name: {} for name in variants}}
    expanded = {}
    for name, (key, overrides) in variants.items():
        copy = expanded[name] = replace(deepcopy(document), value=deepcopy(base), findings=[])
        _merge(copy, copy.value, (), overrides, key)
    return expanded or {DEFAULT: replace(document, value=base, findings=[])}


def gather_findings(written: Document, variants: dict[str, Document]) -> None:
    """Adds the variants' mistakes to the file's. One that only some of them make names those."""
    made_by: dict[Finding, dict[str, None]] = {}
    for name, document in variants.items():
        for finding in document.findings if document is not written else ():
            made_by.setdefault(finding, {})[name] = None
    for finding, names in made_by.items():
        message = finding.message
        if len(names) < len(variants):
            message += f" (in {_some_variants(list(names))})"
        written.findings.append(replace(finding, message=message))


def _some_variants(names: list[str]) -> str:
    if len(names) == 1:
        return f"variant {names[0]}"
    shown = ", ".join(names[:3])
    return f"variants {shown} and {len(names) - 3} more" if len(names) > 3 else f"variants {shown}"


def check_name(document: Document, key: Key, name: str, taken: Iterable[str]) -> bool:
    """Whether a variant may have this name. If not, reports why."""
    if not _NAME.fullmatch(name):
        hint = "give it a name of letters, digits, dots, hyphens and underscores"
        document.report(key, "wrong-form", f"{name[:70]!r} is no name for a variant", hint)
        return False
    if name.lower() in map(str.lower, taken):  # they would share a folder on macOS
        document.report(key, "duplicate-value", f"'{name}' is used twice", "rename one")
        return False
    return True


def _named(document: Document, listed: dict[str, Any] | list[Any]) -> dict[str, tuple[Key, Any]]:
    variants: dict[str, tuple[Key, Any]] = {}
    for place, overrides in listed.items() if isinstance(listed, dict) else enumerate(listed):
        key, overrides = ("variants", place), {} if overrides is None else overrides
        if not isinstance(overrides, dict):
            hint = "write the keys that it overrides, as in {agent: {gamma: 0.9}}"
            document.report(key, "wrong-type", "expected a mapping of keys to values", hint)
            continue
        overrides = dict(overrides)
        name = place if isinstance(place, str) else _given_name(document, key, overrides)
        if len(variants) == MAX_VARIANTS:
            document.report(key, "limit", f"more than {MAX_VARIANTS} variants", "split the study")
            document.raise_findings()
        if check_name(document, key, name, variants):
            for shared in filter(overrides.__contains__, _SHARED):
                message, hint = f"all variants share '{shared}'", "set it at the top of the file"
                document.report((*key, shared), "unknown-key", message, hint)
                del overrides[shared]
            variants[name] = key, overrides
    return variants


def _given_name(document: Document, key: Key, overrides: dict[str, Any]) -> str:
    """Takes the name out of a listed variant, as it was typed: 1e-3 is not 0.001."""
    name = overrides.pop("name", None)
    return document.spellings.get((*key, "name"), name if isinstance(name, str) else "")


def _merge(
    document: Document, values: dict[str, Any], at: Key, overrides: dict[str, Any], written: Key
) -> None:
    """Mappings merge and all else is replaced, as is an agent whose kind changes."""
    # Whole keys and kinds go first, or they would wipe out the dotted keys written before them.
    for name in sorted(overrides, key=lambda name: ("." in name, not name.endswith(".kind"))):
        value = overrides[name]
        first, *rest = name.split(".")
        source = (*written, first)
        if rest:  # as if it had been written out, under a key of its own
            source = (*written, name, first)
            _move_lines(document, (*written, name), (*source, *rest))
        for part in reversed(rest):
            value = {part: value}
        old = values.get(first)
        if isinstance(old, dict) and isinstance(value, dict) and _same_kind(old, value):
            _merge(document, old, (*at, first), value, source)
        else:
            values[first] = deepcopy(value)
            _move_lines(document, source, (*at, first))


def _same_kind(old: dict[str, Any], new: dict[str, Any]) -> bool:
    return str(new.get("kind", old.get("kind"))).lower() == str(old.get("kind")).lower()


def _move_lines(document: Document, source: Key, target: Key) -> None:
    line = document.finding(source, "", "", "").line or 1
    tables: list[dict[Key, Any]] = [document.lines, document.spellings]
    for table in tables:
        inside = {
            target + k[len(source) :]: v for k, v in table.items() if k[: len(source)] == source
        }
        for key in [key for key in table if key[: len(target)] == target]:
            del table[key]
        table.update(inside)
    document.lines[target] = line
