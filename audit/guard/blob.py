"""Content on its way through the guard: read once, in pieces, wherever it comes from."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from audit.guard.rules import Hit

CHUNK = 1 << 20


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Part(NamedTuple):
    """Something inside a container. Its chunks are valid until the next part is asked for."""

    label: str
    chunks: Iterable[bytes]
    name: str = ""  # set if the part is a file in its own right
    line: int | None = None  # where it starts in the text that holds it
    unit: str = ""  # set if the part is plain text: what one of its lines is called
    guessed: bool = False  # it may only resemble a format, so failing to open it means nothing


class Promise(NamedTuple):
    """What a container says that it holds, so that too much is refused before it is unpacked."""

    size: int = 0
    members: int = 0


Contents = Iterator[Hit | Part | Promise]


class LimitError(Exception):
    """A file holds more than the guard will unpack. The rest of it goes unread."""


class Blob:
    """A stream whose first megabyte, `head`, can be looked at before deciding how to read it."""

    def __init__(self, chunks: Iterable[bytes], name: str = "", path: Path | None = None) -> None:
        self.name = name
        self.path = path
        self._rest = _regrouped(chunks)
        self.head = next(self._rest, b"")
        self.whole = len(self.head) < CHUNK

    def chunks(self) -> Iterator[bytes]:
        yield self.head
        yield from self._rest

    def stream(self) -> IO[bytes]:
        return io.BufferedReader(_ChunkReader(self.chunks()))

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if self.whole:
            yield io.BytesIO(self.head)
        else:
            with self.on_disk() as path, path.open("rb") as file:
                yield file

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        if self.path:
            yield self.path
            return
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="audit-guard-") as folder:
            path = Path(folder, "content")
            with path.open("wb") as file:
                file.writelines(self.chunks())
            yield path


def chunks_of(file: Readable) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK), b"")


def byte_mask(members: bytes) -> bytes:
    """A table for `bytes.translate` that turns members into 1 and other bytes into 0.

    Finding a run in the result with `bytes.find` is many times as fast as a regular expression.
    """
    return bytes(byte in members for byte in range(256))


def _regrouped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, in pieces of at least `CHUNK` but for the last."""
    pieces, size = [], 0
    for chunk in chunks:
        pieces.append(chunk)
        size += len(chunk)
        if size >= CHUNK:
            yield b"".join(pieces)
            pieces, size = [], 0
    if size:
        yield b"".join(pieces)


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size
