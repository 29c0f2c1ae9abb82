"""SHA-256 of bytes, files and JSON values."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path


def canonical(value: object) -> bytes:
    """The one spelling of a JSON value: sorted keys, no spaces, ASCII."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def readable(value: object) -> bytes:
    """A JSON value laid out for people. Equal values still give equal bytes."""
    return json.dumps(value, sort_keys=True, indent=2, allow_nan=False).encode() + b"\n"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def json_sha256(value: object) -> str:
    return sha256(canonical(value))


def file_sha256(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_sha256(paths: Sequence[Path]) -> list[str]:
    """Hashes files on every core, largest first, so that the cores finish together."""
    sizes = {path: path.stat().st_size for path in paths}
    if sum(sizes.values()) < 1 << 20:  # which is hashed before a thread has started
        return list(map(file_sha256, paths))
    from concurrent.futures import ThreadPoolExecutor

    by_size = sorted(paths, key=sizes.__getitem__, reverse=True)
    with ThreadPoolExecutor(cores()) as pool:
        digests = dict(zip(by_size, pool.map(file_sha256, by_size), strict=True))
    return [digests[path] for path in paths]


def derive_seed(*parts: object) -> int:
    """A 63-bit seed that depends on every part and is unrelated to that of any other parts."""
    return int.from_bytes(hashlib.sha256(canonical(parts)).digest()[:8]) >> 1


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))  # noqa: TID251
    return os.cpu_count() or 1
