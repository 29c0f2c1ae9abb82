"""Opening Parquet, Arrow and SQLite: text is searched by column, and each blob is a part."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import IO, Any

from audit.base.parquet import pages_by_row_group
from audit.guard import training
from audit.guard.blob import CHUNK, Blob, Contents, Part, Promise, chunks_of

_SHORTEST_BLOB = 64  # shorter ones are digests and identifiers, and are searched as text
_MAX_REMEMBERED = 100_000
_LONGEST_REPEAT = 256  # longer values count towards the limit of expansion each time
_BATCH_BYTES = 64 * CHUNK
_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd")


class _Repeats(int):
    """This many rows whose text has been searched already, as in a long table of metrics."""


def parquet(blob: Blob) -> Contents:
    from pyarrow.parquet import ParquetFile

    with blob.seekable() as file:
        table = ParquetFile(file, buffer_size=CHUNK, pre_buffer=False)
        metadata = table.metadata
        yield from _schema(table.schema_arrow, metadata.metadata)
        pages = (page for group in pages_by_row_group(file) for page in group)
        sizes = [1, *(page.size for page in pages if page.holds_bytes)]
        yield Promise(sum(sizes))
        # One value can fill a page of the dictionary, and stand in every row.
        rows = min(1024, CHUNK * metadata.num_rows // sum(sizes), _BATCH_BYTES // max(sizes))
        rows = max(1, rows)

        def values(name: str) -> Iterator[Any]:
            searched: set[int] = set()
            for batch in table.iter_batches(rows, columns=[name], use_threads=False):
                for column in batch.columns:
                    short = column.nbytes <= _LONGEST_REPEAT * len(column)
                    if str(column.type) == "string" and short and len(searched) < _MAX_REMEMBERED:
                        distinct = set(map(hash, column.unique().to_pylist()))
                        if distinct <= searched:
                            yield _Repeats(len(column))
                            continue
                        searched |= distinct
                    yield from _arrow_values(column)

        for field in table.schema_arrow:
            if _holds_text(field.type):
                yield from _column(f"column {field.name}", partial(values, field.name))


def arrow(blob: Blob) -> Contents:
    from pyarrow.ipc import open_file

    with blob.seekable() as file:
        yield Promise(max(_zstd_buffers(file), default=0))
        table = open_file(file)
        yield from _schema(table.schema, None)

        def values(index: int) -> Iterator[Any]:
            for batch in range(table.num_record_batches):
                yield from _arrow_values(table.get_batch(batch).column(index))

        for index, field in enumerate(table.schema):
            if _holds_text(field.type):
                yield from _column(f"column {field.name}", partial(values, index))


def _zstd_buffers(file: IO[bytes]) -> Iterator[int]:
    """An Arrow buffer's unpacked size stands before its frame, and again in the frame's header."""
    from zstandard import ZstdError, frame_content_size

    for chunk in chunks_of(file):
        for at in (match.start() for match in _ZSTD_FRAME.finditer(chunk, 8)):
            with suppress(ZstdError):
                size = frame_content_size(chunk[at : at + 18])
                if size == int.from_bytes(chunk[at - 8 : at], "little"):
                    yield size


def sqlite(blob: Blob) -> Contents:
    import sqlite3

    with blob.on_disk() as path:
        address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
            tables = [name for (name,) in database.execute(listing)]
            if hit := training.recognise_database(tables):
                yield hit

            def values(table: str, column: str) -> Iterator[Any]:
                query = f"SELECT {_quoted(column)} FROM {_quoted(table)} NOT INDEXED"
                return (value for (value,) in database.execute(query))

            for table in tables:
                columns = database.execute("SELECT name FROM pragma_table_info(?)", [table])
                for (column,) in columns.fetchall():
                    label = f"table {table}, column {column}"
                    yield from _column(label, partial(values, table, column))
        with path.open("rb") as file:
            yield Part("schema or deleted rows", chunks_of(file), unit="page", guessed=True)


def _schema(schema: Any, file_metadata: dict[bytes, bytes] | None) -> Iterator[Part]:
    yield Part("column names", ["\n".join(schema.names).encode()], unit="column")
    owners = [("metadata", (file_metadata or {}) | (schema.metadata or {}))]
    owners += [(f"column {field.name}, metadata", field.metadata or {}) for field in schema]
    for owner, metadata in owners:
        for key, value in metadata.items():
            if key == b"ARROW:schema":  # an encoded copy of the rest
                continue
            label = f"{owner} {key.decode(errors='replace')}"
            yield Part(label, [value])
            # Some secrets are known only by the name that they go with.
            yield Part(label, [key + b": " + value[:256]], unit="line", guessed=True)


def _holds_text(kind: Any) -> bool:
    return any(word in str(kind) for word in ("string", "binary", "extension"))


def _arrow_values(column: Any) -> Iterator[Any]:
    for start in range(0, len(column), 1024):
        yield from column.slice(start, 1024).to_pylist()


def _column(label: str, values: Callable[[], Iterable[Any]]) -> Iterator[Part]:
    """Reads a column as text, a row a line, and again for its blobs if it has any."""
    has_blobs = False

    def lines() -> Iterator[bytes]:
        nonlocal has_blobs
        for value in values():
            if type(value) is str:  # as nearly all are
                yield value.encode().replace(b"\n", b"\\n") + b" ;\n"
                continue
            for leaf in _leaves(value):
                if isinstance(leaf, bytes) and len(leaf) >= _SHORTEST_BLOB:
                    has_blobs = True
                else:
                    text = leaf.encode() if isinstance(leaf, str) else leaf
                    yield text.replace(b"\n", b"\\n") + b" "
            # The semicolon keeps two rows from being read as one wrapped run of base64.
            yield b";\n" * (value if isinstance(value, _Repeats) else 1)

    yield Part(label, _gathered(lines()), unit="row")
    if has_blobs:
        for row, value in enumerate(values(), 1):
            for leaf in _leaves(value):
                if isinstance(leaf, bytes) and len(leaf) >= _SHORTEST_BLOB:
                    yield Part(f"{label}, row {row}", [leaf])


def _gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Every chunk passes through several layers, so there should be few."""
    held = bytearray()
    for piece in pieces:
        held += piece
        if len(held) >= CHUNK:
            yield bytes(held)
            held.clear()
    yield bytes(held)


def _leaves(value: Any) -> Iterator[str | bytes]:
    if isinstance(value, str | bytes):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _leaves(item)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
