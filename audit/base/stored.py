"""Reading what we stored without trusting it: no name leads outside, and no link is followed."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from audit.base.errors import EvidenceError
from audit.base.files import is_litter, is_plain_file, list_entries
from audit.base.findings import Finding
from audit.base.hashing import files_sha256, json_sha256, readable

MAX_JSON_BYTES = 16 * 1024 * 1024
MAX_JSON_DEPTH = 100


def damage(path: Path, rule: str, message: str, line: int | None = None) -> EvidenceError:
    finding = Finding(str(path), rule, message, line)
    return EvidenceError(f"{path.name} is damaged", "restore it from a copy", [finding])


class NewerFormatError(EvidenceError):
    """What a later release stored. Nothing says that it is damaged."""


def refuse_newer(path: Path, found: object, known: int) -> None:
    """Comes before the schema, since a later version may have any other shape."""
    if type(found) is int and found > known:
        message = f"has format version {found}; this playaudit reads {known}"
        hint = "upgrade playaudit"
        finding = Finding(str(path), "unknown-format", message, hint=hint)
        raise NewerFormatError(f"{path.name} needs a newer playaudit", hint, [finding])


def too_deep(value: Any, limit: int) -> bool:
    """Whether a JSON value has more than `limit` lists and mappings, one inside another."""
    level = [value]
    for _ in range(limit + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True


def read_stored(path: Path, limit: int = MAX_JSON_BYTES) -> bytes:
    if not is_plain_file(path):
        raise damage(path, "missing", "missing, or not a plain file")
    if path.stat().st_size > limit:
        raise damage(path, "altered", f"larger than the limit of {limit:,} bytes")
    return path.read_bytes()


def read_stored_json(path: Path, schema: str | None = None) -> dict[str, Any]:
    """An object that was written by `readable`, so that not even its spaces can change unseen."""
    data = read_stored(path)
    try:
        value = json.loads(data)
        # Laying out a deep value takes time and memory in proportion to its depth.
        as_written = isinstance(value, dict) and not too_deep(value, MAX_JSON_DEPTH)
        as_written = as_written and readable(value) == data
    except (ValueError, RecursionError):
        as_written = False
    if not as_written:
        raise damage(path, "altered", "not the JSON that was written")
    if schema is not None:
        from audit.base.schema import first_violation, load_schema

        versions = load_schema(schema)["properties"]["version"]
        refuse_newer(path, value.get("version"), versions.get("const") or max(versions["enum"]))
        if violation := first_violation(value, schema):
            raise damage(path, "altered", violation)
    return dict(value)


def self_hashed(values: Mapping[str, Any]) -> dict[str, Any]:
    """A manifest: these values, and under `sha256` their hash."""
    return {**values, "sha256": json_sha256(values)}


def read_self_hashed(path: Path, schema: str) -> dict[str, Any]:
    manifest = read_stored_json(path, schema)
    if manifest != self_hashed({key: manifest[key] for key in manifest.keys() - {"sha256"}}):
        raise damage(path, "altered", "it does not match its own hash")
    return manifest


def compare_folder(
    folder: Path, expected: Mapping[str, str], others: Collection[str] = ()
) -> list[Finding]:
    """Names each missing, altered or unexpected file, given the SHA-256 that each should have.

    Only files found by listing the folder are opened, so `expected` cannot lead outside it.
    `others` are the names that the caller checks in another way.
    """
    found = {name for name in list_entries(folder) if name in expected or not is_litter(name)}
    plain = [name for name in sorted(found & set(expected)) if is_plain_file(folder / name)]
    digests = dict(zip(plain, files_sha256([folder / name for name in plain]), strict=True))
    findings = []
    for name in sorted((found | set(expected)) - set(others)):
        path = f"{folder}/{name}"
        if name not in expected:
            findings.append(Finding(path, "unexpected", "not part of the record"))
        elif name not in found:
            findings.append(Finding(path, "missing", "recorded, but not there"))
        elif name not in digests:
            findings.append(Finding(path, "altered", "no longer a plain file"))
        elif digests[name] != expected[name]:
            message = f"its SHA-256 starts {digests[name][:12]}, not {expected[name][:12]}"
            findings.append(Finding(path, "altered", message))
    return findings
