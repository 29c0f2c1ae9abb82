"""The ledger's lines and their hash chain.

Each line is `{"hash":"H","entry":E}`. E is canonical JSON, and H is the SHA-256 of the previous
line's H (64 zeros for the first) followed by the bytes of E. So an edited line is found at that
line, and a removed, added or moved one where the order breaks.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from audit.base.errors import RunError
from audit.base.hashing import canonical, sha256
from audit.record.entry_types import Entry

MAX_LINE = 256 * 1024 * 1024

Parser = Callable[[bytes], Any]

_OPEN, _MIDDLE, _CLOSE = b'{"hash":"', b'","entry":', b"}\n"
_ENTRY_AT = len(_OPEN) + 64 + len(_MIDDLE)
_PIECE = 1024 * 1024
_ENDING = re.compile(rb',("time":"[^"\\]*","type":"([a-z]+)"})\Z')


@dataclass(frozen=True)
class Position:
    """A point between two lines: how many lie before it, their size, and the last one's hash."""

    entries: int = 0
    bytes: int = 0
    head: str = "0" * 64


class BrokenChainError(Exception):
    """The line after `position` is not the one that was written there."""

    def __init__(self, position: Position, reason: str) -> None:
        super().__init__(f"line {position.entries + 1} {reason}")
        self.position = position


def link(position: Position, entry: Mapping[str, Any]) -> tuple[bytes, Position]:
    """The line that appends `entry` at `position`, and the position after it."""
    line, after = _line(position, canonical(entry))
    if len(line) > MAX_LINE:
        message = f"a ledger line would be longer than the limit of {MAX_LINE:,} bytes"
        raise RunError(message, "declare fewer attempts, or log less at once")
    return line, after


def read_entries(
    file: BinaryIO, position: Position, parse: Parser = json.loads
) -> Iterator[tuple[Entry, Position]]:
    """Each entry from `position` on, with the position after it, checking the chain as it goes."""
    file.seek(position.bytes)
    while line := _read_line(file, position):
        if not line.endswith(b"\n"):
            raise BrokenChainError(position, "is cut short")
        body = line[_ENTRY_AT : -len(_CLOSE)]
        expected, after = _line(position, body)
        if line != expected:
            raise BrokenChainError(position, "was altered, or does not follow the line before it")
        try:
            entry = parse(body)
        except (ValueError, RecursionError):
            entry = None
        if not isinstance(entry, dict):
            raise BrokenChainError(position, "holds no entry")
        position = after
        yield cast(Entry, entry), position


def skimming(*kinds: str) -> Parser:
    """A parser that leaves entries of these kinds unread, but for their time and type."""
    skimmed = {kind.encode() for kind in kinds}

    def parse(body: bytes) -> Any:
        ending = _ENDING.search(body, max(0, len(body) - 80))
        return json.loads(b"{" + ending[1] if ending and ending[2] in skimmed else body)

    return parse


def _read_line(file: BinaryIO, position: Position) -> bytes:
    """A long line is measured before it is held."""
    piece = file.readline(_PIECE)
    if (size := len(piece)) < _PIECE:
        return piece
    ended = piece.endswith(b"\n")
    while not ended and (piece := file.read(_PIECE)):  # several times as fast as readline
        ended = (newline := piece.find(b"\n")) >= 0
        size += newline + 1 if ended else len(piece)
        if size > MAX_LINE:
            raise BrokenChainError(position, f"is longer than the limit of {MAX_LINE:,} bytes")
    file.seek(position.bytes)
    return file.read(size)


def _line(position: Position, body: bytes) -> tuple[bytes, Position]:
    head = sha256(position.head.encode() + body)
    line = _OPEN + head.encode() + _MIDDLE + body + _CLOSE
    return line, Position(position.entries + 1, position.bytes + len(line), head)
