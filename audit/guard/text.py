"""Searching a stream for secrets and private paths, in bounded memory, in any common encoding."""

import codecs
import re
from collections.abc import Iterable, Iterator

from audit.guard import credentials, private_paths
from audit.guard.blob import Blob, Contents, byte_mask
from audit.guard.encoded import EncodedRuns
from audit.guard.rules import Hit

OVERLAP = 4096  # longer than anything that is matched, with its context

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = re.compile(rb"((?:[\t-~]\0){8})|(?:\0[\t-~]){8}")
_ESCAPES = re.compile(rb"\\\\{0,6}(/|u002[fFbB]|u005[cC])")
_PERCENT_PATH = re.compile(rb"%(?:3A%)?(?:2F|5C)(?:(?:%2F|%5C)*(?:home|Users)%(?:2F|5C))")
_UNESCAPED = {b"/": b"/", b"u002f": b"/", b"u002b": b"+", b"u005c": b"\\"}
_PRINTABLE = byte_mask(bytes(range(0x20, 0x7F)) + b"\t\r\n").replace(b"\0", b"\2")
_WIDE_MASK = b"\0" + _PRINTABLE[1:]
_WIDE_RUN = re.compile(b"(?:\1\0)++\1?")


def is_text(head: bytes) -> bool:
    return b"\0" not in head[:8192] or _wide_encoding(head) is not None


def contents(blob: Blob) -> Contents:
    """The secrets in any content, text or not, and the encoded runs inside it."""
    chunks = blob.chunks()
    if encoding := _wide_encoding(blob.head):
        chunks = _transcoded(chunks, encoding)
    hits: list[Hit] = []
    try:
        for part in EncodedRuns(_searched(chunks, blob, hits)):
            yield from hits
            hits.clear()
            yield part
    except Exception:  # damage further on must not hide what was found before it
        yield from hits
        raise
    yield from hits


def find(text: bytes) -> list[tuple[int, Hit]]:
    """Each hit in a piece of text, with its offset, in order."""
    found = [*credentials.find(text), *private_paths.find(text)]
    return sorted(found, key=lambda located: located[0])


def redact(label: str) -> str:
    """A name from inside a file, made fit to print."""
    data = label.encode(errors="backslashreplace")
    for _, hit in find(data):
        data = data.replace(hit.secret, b"...")
    return data.decode(errors="replace")


def _searched(chunks: Iterable[bytes], blob: Blob, hits: list[Hit]) -> Iterator[bytes]:
    """Passes the text on with its escapes undone, adding to `hits` on the way."""
    seen: set[bytes] = set()
    line, previous = 1, b""
    for chunk in map(_unescaped, chunks if blob.whole else _with_escapes_whole(chunks)):
        if previous:
            line += previous.count(b"\n", 0, max(0, len(previous) - OVERLAP))
        window = previous[-OVERLAP:] + chunk
        for hit in _search_window(window, line, bool(previous), not blob.whole, blob.name):
            if hit.secret not in seen and len(seen) < 10_000:
                seen.add(hit.secret)
                hits.append(hit)
        previous = window
        yield chunk
    if not blob.whole:
        line += previous.count(b"\n", 0, max(0, len(previous) - OVERLAP))
        hits.extend(_search_window(previous[-OVERLAP:], line, True, False, blob.name))


def _search_window(
    window: bytes, line: int, continues: bool, is_continued: bool, name: str
) -> Iterator[Hit]:
    """Neighbouring windows share their overlap half and half, so that no match is cut short."""
    first = OVERLAP // 2 if continues else 0
    last = len(window) - OVERLAP // 2 if is_continued else len(window)
    counted = 0
    for offset, hit in find(window):
        if first <= offset < last:
            line += window.count(b"\n", counted, offset)
            counted = offset
            yield hit._replace(line=line)
    if not continues:
        yield from credentials.filled_settings(window.removeprefix(codecs.BOM_UTF8), name)
    if b"\0" in window:
        yield from (hit for _, hit in find(_wide_strings(window)))


def _with_escapes_whole(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        chunk = held + chunk
        cut = chunk.find(b"\\", -12)
        chunk, held = (chunk[:cut], chunk[cut:]) if cut > 0 else (chunk, b"")
        yield chunk
    yield held


def _unescaped(chunk: bytes) -> bytes:
    """Undoes the ways in which JSON writers and URLs spell the characters of paths and base64."""
    if b"\\" in chunk:
        chunk = _ESCAPES.sub(lambda match: _UNESCAPED[match[1].lower()], chunk)
    if b"%" in chunk and _PERCENT_PATH.search(chunk):
        chunk = chunk.replace(b"%2F", b"/").replace(b"%5C", b"\\").replace(b"%3A", b":")
    return chunk


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, if the start of the content really decodes as that."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if head.startswith(mark)), None)
    if not encoding and (match := _UNMARKED.match(head)):
        encoding = "utf-16-le" if match[1] else "utf-16-be"
    if not encoding:
        return None
    try:
        sample = codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeError:
        return None
    # Pairs of ASCII letters decode too, as Chinese: that is a log appended to in two encodings.
    mixed = re.search(rb"[ -~]{24}", head)
    return None if "\0" in sample or mixed else encoding


def _transcoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    return (decoder.decode(chunk).encode() for chunk in chunks)


def _wide_strings(data: bytes) -> bytes:
    """The stretches of UTF-16 inside other content, one a line."""
    mask = data.translate(_WIDE_MASK)
    strings, position = [], 0
    while (start := mask.find(b"\1\0" * 8, position)) >= 0:
        run = _WIDE_RUN.match(mask, start)
        position = run.end() if run else len(mask)
        strings.append(data[start:position:2])
    return b"\n".join(strings)
