"""All that a bundle would give away, for its publisher to read first."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from audit.base.files import list_entries
from audit.bundle.layout import Tables
from audit.bundle.tables import read_metrics

_PLAY = ("steps", "start", "recorded", "shortened", "route", "series")
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Preview(NamedTuple):
    values: dict[str, list[Any]]
    """By table and column: each text, and each number in a JSON column, once. Hashes and recorded
    actions are left out. The report is made from the tables, so it says no more."""
    files: dict[str, int]
    """Each with its size."""


def preview(draft: Path, tables: Tables) -> Preview:
    found: dict[str, dict[Any, None]] = {}
    for table, rows in tables.items():
        for row in rows:
            for column, cell in row.items():
                if column not in _PLAY and isinstance(cell, str | list | dict):
                    for key, value in _leaves(f"{table}.{column}", cell):
                        found.setdefault(key, {})[value] = None
    for batch in read_metrics(draft, {row["run"] for row in tables["runs"]}):
        found.setdefault("metrics.name", {}).update(
            dict.fromkeys(batch["name"].unique().to_pylist())
        )
    files = {name: (draft / name).stat().st_size for name in list_entries(draft)}
    return Preview({key: list(values) for key, values in found.items()}, files)


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _leaves(f"{key}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(key, inner)
    elif value not in (None, "") and not _HASH.fullmatch(str(value)):
        yield key, value
