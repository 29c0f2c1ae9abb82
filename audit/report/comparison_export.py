"""Writing a comparison to a folder, in every form."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from audit.base.errors import InputError
from audit.base.files import replace_file
from audit.base.hashing import readable
from audit.bundle.layout import CHARTS
from audit.compare.compare import Comparison
from audit.compare.rows import COLUMNS, Row, to_json
from audit.record.folder import is_run
from audit.report.charts import to_svgs
from audit.report.comparison_charts import figures
from audit.report.comparison_page import whole_page
from audit.report.markup import to_html, to_markdown
from audit.verify.bundle import is_bundle

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def check_folder(out: Path) -> None:
    """Runs and bundles stop verifying if a file is added to them."""
    target, hint = out.resolve(), "give --out a folder of its own"
    if target.exists() and not target.is_dir():
        raise InputError(f"{out} is not a folder", hint)
    if any(is_run(each) or is_bundle(each) for each in (target, *target.parents)):
        raise InputError(f"{out} is inside a run or a bundle, which must not change", hint)


def export(comparison: Comparison, out: Path) -> None:
    """Replaces the files of an earlier comparison, all named `comparison*`, and no others."""
    charts, page, values = to_svgs(figures(comparison)), whole_page(comparison), to_json(comparison)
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
