"""What a Parquet file unpacks to, by its pages' own headers.

Arrow allocates whatever a page's header asks for, does not hold that to the footer, and has no way
to list pages. The headers are Thrift structures in the compact protocol.
"""

from collections.abc import Iterator
from typing import IO, Any

_UNPACKED, _PACKED = 2, 3  # fields of a PageHeader
_TRUTHS, _INTEGERS, _BYTES, _STRUCTURE = (1, 2), (4, 5, 6), 8, 12
_MAX_DEPTH = 4


def page_sizes(file: IO[bytes], group: Any) -> Iterator[tuple[str, int]]:
    """The physical type and unpacked size of each page of a row group. Raises ValueError."""
    for column in map(group.column, range(group.num_columns)):
        starts = (column.data_page_offset, column.dictionary_page_offset)
        at = min((start for start in starts if start), default=0)
        end = at + column.total_compressed_size
        while at < end:
            file.seek(at)
            header = _integers(file)
            if min(header.get(_UNPACKED, -1), header.get(_PACKED, -1)) < 0:
                raise ValueError("a page has no size")
            at = file.tell() + header[_PACKED]
            yield column.physical_type, header[_UNPACKED]


def _integers(file: IO[bytes], depth: int = 0) -> dict[int, int]:
    """Reads one structure, and returns its own whole numbers by field."""
    found, field = {}, 0
    while head := _byte(file):
        step, kind = divmod(head, 16)
        field = field + step if step else _signed(file)
        if kind in _INTEGERS:
            found[field] = _signed(file)
        elif kind == _BYTES:
            file.seek(_unsigned(file), 1)
        elif kind == _STRUCTURE and depth < _MAX_DEPTH:
            _integers(file, depth + 1)
        elif kind not in _TRUTHS:
            raise ValueError("a page's header is damaged")
    return found


def _signed(file: IO[bytes]) -> int:
    number = _unsigned(file)
    return number >> 1 ^ -(number & 1)


def _unsigned(file: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 56, 7):
        byte = _byte(file)
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError("a page's header is damaged")


def _byte(file: IO[bytes]) -> int:
    if data := file.read(1):
        return data[0]
    raise ValueError("a page's header is cut short")
