"""Writing a report or a comparison to a folder, which may hold files of the user's."""

import os
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from audit.base.errors import InputError
from audit.base.files import is_plain_file, replace_file
from audit.base.hashing import file_sha256, readable, sha256
from audit.bundle.layout import CHARTS, HTML, MARKDOWN, is_bundle
from audit.compare.compare import Comparison
from audit.compare.rows import COLUMNS, Row, to_json
from audit.record.folder import is_run
from audit.report.charts import to_svgs
from audit.report.comparison_charts import figures
from audit.report.comparison_page import comparison_page
from audit.report.markup import to_html, to_markdown

_WRITTEN = ".audit-report"
"""The hash and name of each file of the report in a folder, as `sha256sum` writes them."""
_OWN_FOLDER = "give --out a folder of its own"
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def check_folder(out: Path) -> None:
    """Runs and bundles stop verifying if a file is added to them."""
    for folder in (out, out / CHARTS):
        target = folder.resolve()
        if target.exists() and not target.is_dir():
            raise InputError(f"{folder} is not a folder", _OWN_FOLDER)
        if any(is_run(path) or is_bundle(path) for path in (target, *target.parents)):
            message = f"{folder} is inside a run or a bundle, which must not change"
            raise InputError(message, _OWN_FOLDER)


def export_report(files: Mapping[str, bytes], out: Path) -> None:
    """Writes the files, by their names, in the place of an earlier report that was not edited.

    Any other file stays as it is. If one is in the way, nothing is written.
    """
    listing = out / _WRITTEN
    earlier = listing.read_text(errors="replace").splitlines() if is_plain_file(listing) else []
    present = [out / MARKDOWN, out / HTML, *(out / CHARTS).glob("*.svg")]
    names = [path.relative_to(out).as_posix() for path in present if is_plain_file(path)]
    lines = {name: f"{file_sha256(out / name)}  {name}" for name in names}
    wanted = {name: f"{sha256(data)}  {name}" for name, data in files.items()}
    ours = {name for name, line in lines.items() if line in earlier or line == wanted.get(name)}
    for name in sorted(files.keys() - ours):
        if os.path.lexists(out / name):
            message = f"{out / name} is not a file as `audit report` wrote it"
            raise InputError(message, f"move it away, or {_OWN_FOLDER}")
    for name in ours - files.keys():
        (out / name).unlink()
    for name, data in files.items():
        replace_file(out / name, data)
    replace_file(listing, "".join(f"{line}\n" for line in wanted.values()).encode())


def export_comparison(comparison: Comparison, out: Path) -> None:
    """Replaces the files of an earlier comparison, all named `comparison*`, and no others."""
    charts, page, values = (
        to_svgs(figures(comparison)),
        comparison_page(comparison),
        to_json(comparison),
    )
    files = {
        "comparison.md": to_markdown(page),
        "comparison.html": to_html(page, charts),
        "comparison.json": readable(values),
        **{f"comparison-{table}.parquet": _parquet(table, values[table]) for table in COLUMNS},
    }
    for stale in (out / CHARTS).glob(f"comparison-{'[0-9a-f]' * 8}-*.svg"):
        stale.unlink()
    for name, data in (charts | files).items():
        replace_file(out / name, data)


def _parquet(table: str, rows: list[Row]) -> bytes:
    schema = pa.schema([(name, _TYPES[kind]) for name, kind in COLUMNS[table].items()])
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, schema), sink, compression="zstd")
    return bytes(sink.getvalue())
