"""Unpacking compressed streams piece by piece. A stream that is cut short is an error."""

import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from audit.guard.blob import CHUNK, Blob, Contents, Part, chunks_of

_PDF_STREAM = re.compile(rb"stream\r?\n(?=\x78[\x01\x5e\x9c\xda])")


def gzip(blob: Blob) -> Contents:
    yield _unpacked("gzip", blob, lambda: zlib.decompressobj(wbits=31), step=4096)


def deflate(blob: Blob) -> Contents:
    yield _unpacked("zlib", blob, zlib.decompressobj, step=4096)


def bzip2(blob: Blob) -> Contents:
    yield Part("bzip2", bzip2_chunks(blob), _inner_name(blob))


def bzip2_chunks(blob: Blob) -> Iterator[bytes]:
    from bz2 import BZ2Decompressor

    return _streams(blob, BZ2Decompressor, step=CHUNK)


def xz(blob: Blob) -> Contents:
    from lzma import LZMADecompressor

    yield _unpacked("xz", blob, lambda: LZMADecompressor(memlimit=128 << 20), step=CHUNK)


def zstd(blob: Blob) -> Contents:
    from zstandard import ZstdDecompressor

    unpacker = ZstdDecompressor(max_window_size=128 << 20)
    yield _unpacked("zstd", blob, unpacker.decompressobj, step=256)


def is_deflate(head: bytes) -> bool:
    """zlib's header is two bytes that anything may start with, so try it."""
    unpacker = zlib.decompressobj()
    try:
        unpacked = unpacker.decompress(head[: 1 << 17], CHUNK)
    except zlib.error:
        return False
    return unpacker.eof or len(unpacked) > 1 << 16


def pdf_streams(blob: Blob) -> Iterator[Part]:
    """The deflated streams of a PDF, which hold its text, attachments and metadata."""
    from mmap import ACCESS_READ, mmap

    with blob.on_disk() as path, path.open("rb") as file:
        yield Part("", chunks_of(file), unit="line")
        with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            starts = [match.end() for match in _PDF_STREAM.finditer(data)]
        for start in starts:
            file.seek(start)
            yield Part(f"stream at byte {start}", _one_stream(file.read), guessed=True)


def _one_stream(read: Callable[[int], bytes]) -> Iterator[bytes]:
    unpacker = zlib.decompressobj()
    while not unpacker.eof and (data := read(4096)):
        yield unpacker.decompress(data)


def _unpacked(label: str, blob: Blob, start: Callable[[], Any], step: int) -> Part:
    return Part(label, _streams(blob, start, step), _inner_name(blob))


def _inner_name(blob: Blob) -> str:
    return re.sub(r"\.(?:gz|bz2|xz|lzma|zst)$", "", blob.name)


def _streams(blob: Blob, start: Callable[[], Any], step: int) -> Iterator[bytes]:
    """Unpacks streams that follow one another.

    An unpacker that cannot limit its output is fed `step` bytes at a time, which bounds it.
    """
    source, unpacker = blob.stream(), start()
    while data := source.read(step):
        while data:
            if unpacker.eof:
                if not (data := data.lstrip(b"\0")):  # padding
                    break
                unpacker = start()
            if hasattr(unpacker, "needs_input"):
                yield unpacker.decompress(data, CHUNK)
                while not unpacker.eof and not unpacker.needs_input:
                    yield unpacker.decompress(b"", CHUNK)
            else:
                yield unpacker.decompress(data)
            data = unpacker.unused_data if unpacker.eof else b""
    if not unpacker.eof:
        raise EOFError("the compressed data is cut short")
