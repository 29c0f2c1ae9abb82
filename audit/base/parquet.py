"""What a Parquet file unpacks to, by its pages' own headers.

Arrow allocates whatever a page's header asks for, does not hold that to the footer, and has no way
to list pages. Asked for a column's place in a damaged footer, it can abort the process. The footer
and the headers are Thrift structures in the compact protocol.
"""

import os
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any, NamedTuple

Structure = dict[tuple[int, int], Any]
"""By field and kind, since Arrow passes over a field of another kind than it expects."""

_TRUE, _FALSE, _I8, _I16, _I32, _I64, _DOUBLE, _BYTES, _LIST, _SET, _MAP, _STRUCTURE = range(1, 13)
_ROW_GROUPS, _COLUMNS, _OF_COLUMN = (4, _LIST), (1, _LIST), (3, _STRUCTURE)
_TYPE, _SIZE, _STARTS = (1, _I32), (7, _I64), ((9, _I64), (11, _I64))
_UNPACKED, _PACKED = (2, _I32), (3, _I32)
_BYTE_ARRAYS = (6, 7)
_MAX_DEPTH = 12


class Page(NamedTuple):
    holds_bytes: bool
    """Or text, and not numbers."""
    size: int
    """Unpacked."""


def pages_by_row_group(file: IO[bytes]) -> Iterator[list[Page]]:
    """Of a file that Arrow has opened. Raises ValueError."""
    end = file.seek(-8, os.SEEK_END)
    file.seek(end - (length := int.from_bytes(file.read(4), "little")))
    footer = _structure(BytesIO(file.read(length)))
    try:
        for group in footer[_ROW_GROUPS]:
            yield [page for column in group[_COLUMNS] for page in _pages(file, column[_OF_COLUMN])]
    except (KeyError, TypeError, OverflowError):
        raise ValueError("its footer or a page's header is damaged") from None


def _pages(file: IO[bytes], column: Structure) -> Iterator[Page]:
    at = min(filter(None, map(column.get, _STARTS)), default=0)
    end = at + column[_SIZE]
    while at < end:
        file.seek(at)
        header = _structure(file)
        if min(header[_UNPACKED], header[_PACKED]) < 0:
            raise ValueError("a page has no size")
        at = file.tell() + header[_PACKED]
        yield Page(column[_TYPE] in _BYTE_ARRAYS, header[_UNPACKED])


def _structure(file: IO[bytes], depth: int = 0) -> Structure:
    found, field = Structure(), 0
    while head := _byte(file):
        step, kind = divmod(head, 16)
        field = field + step if step else _signed(file)
        found[field, kind] = None if kind in (_TRUE, _FALSE) else _value(file, kind, depth)
    return found


def _value(file: IO[bytes], kind: int, depth: int) -> Any:
    """Whole numbers, lists and structures. All else is passed over."""
    if kind in (_I16, _I32, _I64):
        return _signed(file)
    if kind == _STRUCTURE and depth < _MAX_DEPTH:
        return _structure(file, depth + 1)
    if kind in (_LIST, _SET) and depth < _MAX_DEPTH:
        length, inner = divmod(_byte(file), 16)
        length = length if length < 15 else _unsigned(file)
        return [_value(file, inner, depth + 1) for _ in range(length)]
    if kind == _BYTES:
        file.seek(_unsigned(file) % 2**32, os.SEEK_CUR)
    elif kind in (_TRUE, _FALSE, _I8, _DOUBLE):
        for _ in range(8 if kind == _DOUBLE else 1):
            _byte(file)
    else:
        raise ValueError("its footer or a page's header is damaged")
    return None


def _signed(file: IO[bytes]) -> int:
    number = _unsigned(file)
    return number >> 1 ^ -(number & 1)


def _unsigned(file: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = _byte(file)
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError("its footer or a page's header is damaged")


def _byte(file: IO[bytes]) -> int:
    if data := file.read(1):
        return data[0]
    raise ValueError("its footer or a page's header is cut short")
