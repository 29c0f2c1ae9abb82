"""The names of the files in a bundle, and the columns of its tables."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from audit.base.schema import Schema, load_schema

Row = dict[str, Any]
Tables = Mapping[str, list[Row]]

MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
ENVELOPE = "signature.dsse.json"
PUBLIC_KEY = "signer.pub"
ATTRIBUTES = ".gitattributes"
ATTRIBUTES_TEXT = b"# Every byte here is hashed, so git must not convert line ends.\n* -text\n"
MARKDOWN, HTML = "report.md", "report.html"
CHARTS, ROUTES, WEIGHTS, POLICIES = "charts", "routes", "weights", "policies"
MEDIA = "media"

RUN_TABLES = ("runs", "skills", "milestones", "sittings", "attempts", "grades", "labels")
"""The tables that say what the records say, and no more."""
TABLES = (*RUN_TABLES, "metrics", "accounting", "decisions")
TOP_LEVEL = frozenset(
    {MANIFEST, CHECKSUMS, ENVELOPE, PUBLIC_KEY, ATTRIBUTES, MARKDOWN, HTML}
).union((CHARTS, ROUTES, WEIGHTS, POLICIES, MEDIA), map("{}.parquet".format, TABLES))


def table_file(table: str) -> str:
    return f"{table}.parquet"


def columns_of(table: str) -> dict[str, Schema]:
    columns: dict[str, Schema] = load_schema(f"table-{table}")["properties"]
    return columns


def weights_file(sha256: str) -> str:
    return f"{WEIGHTS}/{sha256}.safetensors"


def policy_file(sha256: str) -> str:
    return f"{POLICIES}/{sha256}.onnx"


def is_bundle(path: Path) -> bool:
    """Any three of its own files mark a bundle, so that the loss of the others can be named."""
    marks = (CHECKSUMS, ENVELOPE, *map(table_file, TABLES))
    return sum(os.path.lexists(path / name) for name in marks) >= 3
