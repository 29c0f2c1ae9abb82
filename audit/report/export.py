"""Writing a report or a comparison to a folder, which may hold files of the user's."""

import csv
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from audit.base.errors import InputError
from audit.base.files import is_plain_file, replace_file
from audit.base.hashing import file_sha256, readable, sha256
from audit.bundle.layout import CHARTS, is_bundle
from audit.compare.compare import Comparison
from audit.compare.rows import COLUMNS, Row, to_json
from audit.record.folder import is_run
from audit.report.comparison_charts import COLUMN_WIDTH, SCREEN_WIDTH, draw
from audit.report.comparison_page import comparison_page
from audit.report.drawing import to_pdfs, to_svgs
from audit.report.latex import to_latex
from audit.report.markup import to_html, to_markdown
from audit.report.plots import Plots
from audit.report.returns_table import aggregates_table, returns_table

FIGURES = "figures"

_OWN_FOLDER = "give --out a folder of its own"
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_IN_CSV = {"group": "method", "game": "environment"}


def check_folder(out: Path) -> None:
    """Runs and bundles stop verifying if a file is added to them."""
    for folder in (out, out / CHARTS, out / FIGURES):
        target = folder.resolve()
        if target.exists() and not target.is_dir():
            raise InputError(f"{folder} is not a folder", _OWN_FOLDER)
        if any(is_run(path) or is_bundle(path) for path in (target, *target.parents)):
            message = f"{folder} is inside a run or a bundle, which must not change"
            raise InputError(message, _OWN_FOLDER)


def export_files(files: Mapping[str, bytes], out: Path, command: str) -> None:
    """Writes the files, by their names, in the place of those that the command wrote before.

    Any other file stays, as does one that was edited. If one is in the way, nothing is written.
    """
    listing = out / f".audit-{command}"  # hashes and names, as `sha256sum` writes them
    earlier = listing.read_text(errors="replace").splitlines() if is_plain_file(listing) else []
    present = [path for folder in ("", CHARTS, FIGURES) for path in (out / folder).glob("*")]
    named = {line[66:] for line in earlier}.union(files)
    names = [path.relative_to(out).as_posix() for path in present if is_plain_file(path)]
    lines = {name: f"{file_sha256(out / name)}  {name}" for name in names if name in named}
    wanted = {name: f"{sha256(data)}  {name}" for name, data in files.items()}
    ours = {name for name, line in lines.items() if line in earlier or line == wanted.get(name)}
    for name in sorted(files.keys() - ours):
        if os.path.lexists(out / name):
            message = f"{out / name} is not a file as `audit {command}` wrote it"
            raise InputError(message, f"move it away, or {_OWN_FOLDER}")
    for name in ours - files.keys():
        (out / name).unlink()
    for name, data in files.items():
        replace_file(out / name, data)
    replace_file(listing, "".join(f"{line}\n" for line in wanted.values()).encode())


def export_comparison(comparison: Comparison, out: Path) -> None:
    """The files that are named `comparison*` are always replaced."""
    plots = [(each, each.panels()) for each in Plots(comparison)]
    values, page, across = to_json(comparison), comparison_page(comparison), comparison.aggregate
    grids = [returns_table(comparison), *([aggregates_table(across)] if across else [])]
    for_papers = {
        "scores.csv": _csv("seeds", values["seeds"]),
        "table.csv": _csv("groups", values["groups"]),
        "table.tex": to_latex(grids),
        **to_pdfs((f"{FIGURES}/{e.stem}.pdf", draw(panels, COLUMN_WIDTH)) for e, panels in plots),
    }
    export_files(for_papers, out, "compare")
    charts = to_svgs((each.file, draw(panels, SCREEN_WIDTH)) for each, panels in plots)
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


def _csv(table: str, rows: Sequence[Row]) -> bytes:
    """Text that a spreadsheet would take for a formula gets a `'` before it."""

    def cell(value: object) -> object:
        formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠"))  # noqa: RUF001
        return f"'{value}" if formula else value

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_IN_CSV.get(name, name) for name in COLUMNS[table])
    writer.writerows(map(cell, row.values()) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _parquet(table: str, rows: list[Row]) -> bytes:
    schema = pa.schema([(name, _TYPES[kind]) for name, kind in COLUMNS[table].items()])
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, schema), sink, compression="zstd")
    return bytes(sink.getvalue())
