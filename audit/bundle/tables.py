"""Parquet tables. Each one's JSON Schema gives its columns, so nothing else can get in or out."""

import json
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from audit.base.errors import InputError
from audit.base.hashing import canonical
from audit.base.parquet import pages_by_row_group
from audit.base.schema import Schema, violation_finder
from audit.base.stored import damage
from audit.bundle.layout import TABLES, WEIGHTS, Row, columns_of, table_file
from audit.bundle.rows import to_records
from audit.exams.run_record import RunRecord, check_stored

Columns = Mapping[str, Sequence[Any]]

BATCH_ROWS = 1 << 16
MAX_STREAMED_ROWS = 10**9
MAX_ROWS = 5_000_000
"""Of a table that is read whole."""
MAX_BYTES = 1 << 30
"""Of a table that is read whole, or of one row group, once it is unpacked."""
MAX_PAGE_BYTES = 1 << 27

_TYPES = {
    "string": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
}
_CONSTRAINTS = {"enum", "pattern", "minimum", "maximum"}


def arrow_schema(table: str) -> pa.Schema:
    fields = []
    for name, column in columns_of(table).items():
        nullable = isinstance(column["type"], list)
        kind = column["type"][0] if nullable else column["type"]
        fields.append(pa.field(name, _TYPES[kind], nullable))
    return pa.schema(fields)


def write_rows(folder: Path, table: str, rows: Sequence[Row]) -> None:
    """Writes the schema's columns of these rows. Any other key stays behind."""

    def cells(name: str, column: Schema, part: Sequence[Row]) -> list[Any]:
        values = [row[name] for row in part]
        return [canonical(v).decode() for v in values] if "contentSchema" in column else values

    parts = (rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS))
    columns = columns_of(table).items()
    write_batches(folder, table, ({n: cells(n, c, part) for n, c in columns} for part in parts))


def write_batches(folder: Path, table: str, batches: Iterable[Columns]) -> None:
    """Writes each batch as a row group, and holds no more than one."""
    schema = arrow_schema(table)
    options: dict[str, Any] = {"compression": "zstd", "use_dictionary": _text_columns(schema)}
    if table != "metrics":  # a page ends only between two batches, and a route can be long
        options["write_batch_size"] = 16
    with (folder / table_file(table)).open("wb") as file:
        with pq.ParquetWriter(file, schema, store_schema=False, **options) as writer:
            try:
                for batch in batches:
                    writer.write_table(pa.Table.from_pydict(batch, schema))
            except (OverflowError, TypeError, ValueError) as error:
                message = f"a run holds a value that {table_file(table)} cannot: {error}"
                raise InputError(message, "publish the other runs") from None
        file.flush()
        os.fsync(file.fileno())


def read_rows(folder: Path, table: str) -> list[Row]:
    """The whole table, with its JSON columns parsed. Raises `EvidenceError` if it is malformed."""
    rows: list[Row] = []
    size, columns = 0, columns_of(table)
    with _reading(folder, table):
        for batch in _batches(folder, table, MAX_ROWS):  # measured first, so that nothing is held
            _check_size(size := size + sum(map(_unpacked_size, batch.columns)))
        for batch in _batches(folder, table, MAX_ROWS):
            cells = {name: _cells(name, columns[name], batch[name]) for name in batch.schema.names}
            for name in columns.keys() - cells.keys():
                if "default" in columns[name]:
                    cells[name] = [_default(columns[name])] * len(batch)
            if table == "runs" and "weights" not in batch.schema.names:  # as in version 1
                held = {path.stem for path in (folder / WEIGHTS).glob("*")}
                cells["weights"] = [model in held for model in cells["model_sha256"]]
            rows += (
                dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)
            )
    return rows


def read_tables(folder: Path) -> dict[str, list[Row]]:
    """Every table but the metrics, which may be too many to hold."""
    return {table: read_rows(folder, table) for table in TABLES if table != "metrics"}


def read_records(folder: Path) -> list[RunRecord]:
    """Of a bundle whose hashes hold. Nothing is computed again."""
    tables = {name: read_rows(folder, name) for name in ("runs", "skills", "sittings", "attempts")}
    if any(check_stored(row["declaration"], row["profile"]) for row in tables["runs"]):
        raise damage(folder / table_file("runs"), "malformed", "it describes no possible run")
    return to_records(tables)


def read_metrics(folder: Path, runs: Collection[str]) -> Iterator[pa.RecordBatch]:
    """Streams the points, with their text as dictionary arrays.

    Raises `EvidenceError` if the table is malformed, or has points of any other run than `runs`.
    """
    with _reading(folder, "metrics"):
        for batch in _batches(folder, "metrics", MAX_STREAMED_ROWS):
            if set(batch["run"].unique().to_pylist()).difference(runs):
                raise ValueError("it has points of a run that is not in the bundle")
            yield batch


@contextmanager
def _reading(folder: Path, table: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0][:200]
        message = f"not a valid {table} table: {reason}"
        raise damage(folder / table_file(table), "malformed", message) from None


def _batches(folder: Path, table: str, max_rows: int) -> Iterator[pa.RecordBatch]:
    schema = arrow_schema(table)
    with (folder / table_file(table)).open("rb") as file:
        metadata = pq.read_metadata(file)
        present, columns = metadata.schema.names, columns_of(table)
        schema = pa.schema(f for f in schema if f.name in present or not _is_later(columns[f.name]))
        if present != schema.names:
            raise ValueError(f"its columns should be {', '.join(schema.names)}")
        groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
        if sum(abs(group.num_rows) for group in groups) > max_rows:
            raise ValueError(f"it has more than {max_rows:,} rows")
        pages = [[page.size for page in group] for group in pages_by_row_group(file)]
        if max(chain(*pages), default=0) > MAX_PAGE_BYTES:
            raise ValueError(f"a page unpacks to more than {MAX_PAGE_BYTES:,} bytes")
        held_together = max if table == "metrics" else sum
        _check_size(held_together([0, *map(sum, pages)]))
        # Text stays in its dictionary, so that one long value in every row is unpacked once.
        parquet = pq.ParquetFile(
            file, metadata=metadata, read_dictionary=_text_columns(schema), pre_buffer=False
        )
        for group in range(len(groups)):
            for batch in parquet.iter_batches(BATCH_ROWS, [group], use_threads=False):
                batch.validate(full=True)
                for field, column in zip(schema, batch.columns, strict=True):
                    _check_column(field, column)
                yield batch


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")


def _check_column(field: pa.Field, column: pa.Array) -> None:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if (pa.string() if kind == pa.large_string() else kind) != field.type:
        raise ValueError(f"{field.name} is of type {kind}, not {field.type}")
    if column.null_count and not field.nullable:
        raise ValueError(f"{field.name} has an empty cell")


def _cells(name: str, column: Schema, array: pa.Array) -> list[Any]:
    values: list[Any] = array.cast(getattr(array.type, "value_type", array.type)).to_pylist()
    if "contentSchema" in column:
        parsed = {text: json.loads(text) for text in set(values)}
        if any(canonical(value).decode() != text for text, value in parsed.items()):
            raise ValueError(f"{name} is not canonical JSON")
        _validate(name, column["contentSchema"], parsed.values())
        return [parsed[text] for text in values]
    if column.keys() & _CONSTRAINTS:
        _validate(name, column, dict.fromkeys(values))
    return values


def _is_later(column: Schema) -> bool:
    """Whether earlier bundles lack it. Their rows get its default, or none if it is computed."""
    return "default" in column or bool(column.get("readOnly"))


def _default(column: Schema) -> Any:
    return json.loads(column["default"]) if "contentSchema" in column else column["default"]


def _validate(name: str, schema: Schema, values: Iterable[Any]) -> None:
    find_violation = violation_finder(schema)
    for value in values:
        if isinstance(value, float) and math.isnan(value):  # which passes every bound
            raise ValueError(f"{name} is not a number")
        if violation := find_violation(value):
            raise ValueError(f"{name}: {violation}")


def _unpacked_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0


def _text_columns(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if field.type == pa.string()]
