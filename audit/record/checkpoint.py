"""Checkpoints: immutable files, and a manifest that binds them to all that they depend on."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from audit.base.errors import EvidenceError
from audit.base.files import copy_durably, is_plain_file, staged_folder, write_durably
from audit.base.findings import Finding
from audit.base.hashing import readable, sha256
from audit.base.stored import compare_folder, read_self_hashed, self_hashed

MANIFEST = "manifest.json"
MODEL = "model.safetensors"
"""The file of a checkpoint that holds its weights."""
OPTIMIZER = "optimizer.safetensors"

Manifest = dict[str, Any]

_COMPARED_BYTES = 1 << 20


class WrittenFile(NamedTuple):
    """One that is on disk already, since it is too large to hold or another checkpoint has it."""

    path: Path
    sha256: str


Files = Mapping[str, bytes | WrittenFile]


def digest_of(file: bytes | WrittenFile) -> str:
    return file.sha256 if isinstance(file, WrittenFile) else sha256(file)


class Drafts:
    """Gathers a checkpoint's files in `folder`, but for those that `previous` has already."""

    def __init__(self, folder: Path, previous: Path | None) -> None:
        self.files: dict[str, bytes | WrittenFile] = {}
        self.size = 0
        """In bytes, of all that were added."""
        self._folder, self._previous = folder, previous

    def add(self, name: str, pieces: Sequence[Any]) -> None:
        """The file is these buffers, one after another."""
        self._put(name, pieces, _sha256_of(pieces))

    def add_part(self, folder: str, data: Any) -> str:
        """Adds a file that is named by its hash, and returns that."""
        digest = _sha256_of([data])
        if f"{folder}/{digest}" not in self.files:
            self._put(f"{folder}/{digest}", [data], digest)
        return digest

    def _put(self, name: str, pieces: Sequence[Any], digest: str) -> None:
        self.size += sum(memoryview(each).nbytes for each in pieces)
        if self._previous and _holds(self._previous / name, pieces):
            self.files[name] = WrittenFile(self._previous / name, digest)
        else:
            write_durably(self._folder / name, *pieces)
            self.files[name] = WrittenFile(self._folder / name, digest)


def write_checkpoint(
    target: Path,
    files: Files,
    facts: Mapping[str, Any],
    staging: Path,
    previous: Path | None = None,
) -> Manifest:
    """Writes the folder whole or not at all. Files unchanged since `previous` are hard links."""
    digests = {name: digest_of(file) for name, file in files.items()}
    manifest = {"version": 1, "kind": "checkpoint", **facts, "files": digests}
    manifest = self_hashed(manifest)
    with staged_folder(target, staging) as draft:
        for name, file in files.items():
            if isinstance(file, WrittenFile):
                link_file(file.path, draft / name)
            elif previous and _holds(previous / name, [file]):
                link_file(previous / name, draft / name)
            else:
                write_durably(draft / name, file)
        write_durably(draft / MANIFEST, readable(manifest))
    return manifest


def read_manifest(folder: Path) -> Manifest:
    return read_self_hashed(folder / MANIFEST, "checkpoint")


def check_checkpoint(folder: Path, expected_sha256: str | None = None) -> list[Finding]:
    """Re-reads every byte. `expected_sha256` is the manifest's hash as the ledger has it."""
    if folder.is_symlink() or not folder.is_dir():
        return [Finding(str(folder), "missing", "the checkpoint is recorded, but not there")]
    try:
        manifest = read_manifest(folder)
    except EvidenceError as error:
        return list(error.findings)
    findings = compare_folder(folder, manifest["files"], others=[MANIFEST])
    if expected_sha256 not in (None, manifest["sha256"]):
        message = (
            "not the checkpoint that the ledger records: "
            f"it calls itself number {manifest['number']} of run {manifest['run'][:12]}"
        )
        findings.append(Finding(str(folder / MANIFEST), "swapped", message))
    return findings


def read_checkpoint(folder: Path, expected_sha256: str | None = None) -> dict[str, bytes]:
    """The files of a checkpoint, if all of them are intact."""
    if findings := check_checkpoint(folder, expected_sha256):
        raise EvidenceError(f"checkpoint {folder} is damaged", "restore it from a copy", findings)
    return {name: (folder / name).read_bytes() for name in read_manifest(folder)["files"]}


def _sha256_of(pieces: Sequence[Any]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _holds(path: Path, pieces: Sequence[Any]) -> bool:
    """Whether the file really has these bytes now."""
    views = [memoryview(each) for each in pieces]
    with suppress(OSError):
        if is_plain_file(path) and path.stat().st_size == sum(map(len, views)):
            size = _COMPARED_BYTES
            blocks = (view[at : at + size] for view in views for at in range(0, len(view), size))
            with path.open("rb") as file:
                return all(file.read(len(block)) == block.tobytes() for block in blocks)
    return False


def link_file(old: Path, new: Path) -> None:
    """A copy, where the file system has no hard links."""
    new.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(old, new)
    except OSError:
        copy_durably(old, new)
