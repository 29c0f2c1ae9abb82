"""The names of the files in a bundle."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from audit.exams.run_record import RunRecord

MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
ENVELOPE = "signature.dsse.json"
PUBLIC_KEY = "signer.pub"
ATTRIBUTES = ".gitattributes"
MARKDOWN, HTML = "report.md", "report.html"
CHARTS, ROUTES, WEIGHTS = "charts", "routes", "weights"

RUN_TABLES = ("runs", "skills", "milestones", "sittings", "attempts", "grades", "labels")
"""The tables that say what the records say, and no more."""
TABLES = (*RUN_TABLES, "metrics", "accounting", "decisions")
TOP_LEVEL = frozenset(
    {MANIFEST, CHECKSUMS, ENVELOPE, PUBLIC_KEY, ATTRIBUTES, MARKDOWN, HTML, CHARTS, ROUTES, WEIGHTS}
).union(f"{table}.parquet" for table in TABLES)


def table_file(table: str) -> str:
    return f"{table}.parquet"


def weights_file(sha256: str) -> str:
    return f"{WEIGHTS}/{sha256}.safetensors"


def chart_file(record: "RunRecord", name: str) -> str:
    return f"{CHARTS}/{run_slug(record)}-{name}.svg"


def run_slug(record: "RunRecord") -> str:
    """A run's name in paths and links, safe on every file system."""
    from audit.declare.variants import DEFAULT  # late, since every `audit verify` loads this file

    variant = "" if record.variant == DEFAULT else f"-{record.variant[:32]}"
    name = f"{record.declaration.name}{variant}-seed-{record.seed}-{record.run[:8]}"
    return re.sub(r"[^a-z0-9]+", "-", name.lower())
