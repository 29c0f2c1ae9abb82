"""Finding base64 and hexadecimal in a stream of text, however long it is and however wrapped."""

import binascii
import re
from collections.abc import Iterator
from itertools import chain
from string import ascii_letters, digits

from audit.guard.blob import Part, byte_mask

SHORTEST = 28  # the encoding of the shortest key
SHORTEST_FILE = 256  # decoded; below this, only text and packed data are worth a look

_ALPHABET = byte_mask((ascii_letters + digits + "+/-_").encode())
_RUN = b"\1" * SHORTEST
_STANDARD = bytes.maketrans(b"-_", b"+/")
_HEX = re.compile(rb"[0-9a-fA-F]+")
# A line break as it is, escaped, or between two strings of a list.
_BREAK = re.compile(rb"""(?:\\{1,2}[nr]|&#10;)*["'],?\s+b?["']|(?:\\{1,2}[nr]|&#10;|\r?\n *)+""")
_WRAP_WIDTHS = range(60, 129, 4)
_LOOKAHEAD = 1024
_TEXT = re.compile(rb"[\t\r\n -~]{16}|(?:\xff\xfe)?(?:[ -~]\0){8}")
_PACKED = re.compile(
    rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|PK\x03\x04"
    rb"|\x93NUMPY|\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]"
)


class EncodedRuns:
    """Yields each run as a part that decodes as it is read, pulling in more text if it must."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._text = self._mask = b""
        self._position = self._counted = 0
        self._line = 1

    def __iter__(self) -> Iterator[Part]:
        while self._seek_run():
            start, end = self._position, self._mask.find(0, self._position)
            if self._is_idle(start, end):
                self._position = end  # the usual case: a long name, a path or a hash
                continue
            self._count_lines()
            line = self._line
            opening = self._text[start : start + SHORTEST]
            is_hex = _HEX.fullmatch(opening) and not opening.startswith(b"AAAA")  # zeros in base64
            label = "hexadecimal" if is_hex else "base64"
            decoded = _decode(self._pieces(), bool(is_hex))
            first = next(decoded, b"")
            if len(first) >= SHORTEST_FILE:
                yield Part(label, chain([first], decoded), line=line)
            elif _TEXT.match(first) or _PACKED.match(first):
                yield Part(label, [first], line=line, guessed=True)
            for _ in decoded:
                pass

    def _is_idle(self, start: int, end: int) -> bool:
        """Whether a run is too short for a file, and opens like neither text nor packed data."""
        length = end - start
        if not 0 <= length < SHORTEST_FILE:
            return False
        wrap = _BREAK.match(self._text, end) if length in _WRAP_WIDTHS else None
        if wrap and self._mask.find(0, wrap.end()) == wrap.end() + length:
            return False
        opening = binascii.a2b_base64(self._text[start : start + 24].translate(_STANDARD))
        return not (_TEXT.match(opening) or _PACKED.match(opening))

    def _seek_run(self) -> bool:
        while (start := self._mask.find(_RUN, self._position)) < 0:
            self._position = max(self._position, len(self._text) - SHORTEST)
            if not self._read_more():
                return False
        escaped = self._text[start - 1 : start + 1] in (b"\\n", b"\\r", b"\\t")
        self._position = start + escaped
        self._look_ahead()
        return True

    def _pieces(self) -> Iterator[bytes]:
        """The characters of the run that starts here, without its line breaks."""
        width = length = 0
        while True:
            end = self._mask.find(0, self._position)
            piece = self._text[self._position : end if end >= 0 else None]
            self._position += len(piece)
            length += len(piece)
            yield piece
            if end < 0 and self._read_more():
                continue
            width = width or length
            if length != width or width not in _WRAP_WIDTHS:
                return
            self._look_ahead()
            if not (wrap := _BREAK.match(self._text, self._position)):
                return
            if 0 not in self._mask[wrap.end() : wrap.end() + width + 1].ljust(width + 1, b"\0"):
                return  # a longer line is something else
            self._position, length = wrap.end(), 0

    def _look_ahead(self) -> None:
        if len(self._text) - self._position < _LOOKAHEAD:
            self._read_more()

    def _read_more(self) -> bool:
        chunk = next(self._chunks, None)
        if chunk is None:
            return False
        if self._text:
            self._count_lines()
        kept = max(0, self._position - 1)  # one byte more, which may be a backslash
        self._text = self._text[kept:] + chunk
        self._mask = self._text.translate(_ALPHABET)
        self._position = self._counted = self._position - kept
        return True

    def _count_lines(self) -> None:
        self._line += self._text.count(b"\n", self._counted, self._position)
        self._counted = self._position


def _decode(pieces: Iterator[bytes], is_hex: bool) -> Iterator[bytes]:
    pending = bytearray()
    for piece in pieces:
        pending += piece
        if len(pending) >= 1 << 16:
            whole = len(pending) & ~3
            yield _decode_block(bytes(pending[:whole]), is_hex)
            del pending[:whole]
    yield _decode_block(bytes(pending), is_hex)


def _decode_block(block: bytes, is_hex: bool) -> bytes:
    if is_hex and _HEX.fullmatch(block):
        return binascii.a2b_hex(block[: len(block) & ~1])
    if len(block) % 4 == 1:
        block = block[:-1]
    return binascii.a2b_base64(block.translate(_STANDARD) + b"==")
