"""A run's images, videos, histograms and texts. No hash covers them, and they are private."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from audit.base.errors import InputError
from audit.base.files import is_plain_file
from audit.base.hashing import sha256
from audit.record.folder import UNSEALED

MEDIA = f"{UNSEALED}/media"
INDEX = "index.jsonl"
MAX_BYTES = 64 << 20
KINDS = ("image", "video", "histogram", "text")
TYPES = {
    "png": "image/png",
    "gif": "image/gif",
    "webp": "image/webp",
    "mp4": "video/mp4",
    "webm": "video/webm",
    "json": "application/json",
    "txt": "text/plain",
}

_FILE = re.compile(rf"[0-9a-f]{{64}}\.({'|'.join(TYPES)})")


class Encoded(NamedTuple):
    kind: str
    suffix: str
    data: bytes


class Item(NamedTuple):
    name: str
    step: int
    kind: str
    file: str
    """Named by its content."""


def store(run: Path, name: str, step: int, media: Encoded) -> None:
    """The file is whole before the index names it."""
    if len(media.data) > MAX_BYTES:
        message = f"the {media.kind} {name!r} is larger than the limit of {MAX_BYTES:,} bytes"
        raise InputError(message, "log a smaller one")
    item = Item(name, step, media.kind, f"{sha256(media.data)}.{media.suffix}")
    folder = run / MEDIA
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".partial").write_bytes(media.data)
    (folder / ".partial").replace(folder / item.file)
    with (folder / INDEX).open("a") as index:  # a line that a kill cut short ends at the next
        index.write(f"\n{json.dumps(item._asdict())}")


def read_items(run: Path) -> list[Item]:
    """By name and step. What a resumed run logs again takes the place of what it had logged."""
    index, found = run / MEDIA / INDEX, {}
    for line in index.read_bytes().split(b"\n") if is_plain_file(index) else ():
        with suppress(ValueError, TypeError, RecursionError):
            if (item := _item(json.loads(line))) and file_of(run, item.file):
                found[item[:3]] = item
    return sorted(found.values())


def file_of(run: Path, name: str) -> Path | None:
    """No link is followed out of the run."""
    path = run / MEDIA / name
    inside = _FILE.fullmatch(name) and path.resolve() == run.resolve() / MEDIA / name
    return path if inside and is_plain_file(path) else None


def _item(values: Mapping[str, Any]) -> Item | None:
    item = Item(**values)
    return item if list(map(type, item)) == [str, int, str, str] and item.kind in KINDS else None
