"""Checkpoints: immutable files, and a manifest that binds them to all that they depend on."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from audit.base.errors import EvidenceError
from audit.base.files import is_plain_file, staged_folder, write_durably
from audit.base.findings import Finding
from audit.base.hashing import file_sha256, readable, sha256
from audit.base.stored import compare_folder, read_self_hashed, self_hashed

MANIFEST = "manifest.json"
MODEL = "model.safetensors"
OPTIMIZER = "optimizer.safetensors"

Manifest = dict[str, Any]


def write_checkpoint(
    target: Path,
    files: Mapping[str, bytes],
    facts: Mapping[str, Any],
    staging: Path,
    previous: Path | None = None,
) -> Manifest:
    """Writes the folder whole or not at all. Files unchanged since `previous` are hard links."""
    digests = {name: sha256(data) for name, data in files.items()}
    manifest = {"version": 1, "kind": "checkpoint", **facts, "files": digests}
    manifest = self_hashed(manifest)
    with staged_folder(target, staging) as draft:
        for name, data in files.items():
            if not (previous and _share(previous / name, draft / name, len(data), digests[name])):
                write_durably(draft / name, data)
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


def _share(old: Path, new: Path, size: int, digest: str) -> bool:
    """Links to an old file that really has this content now, where the file system can."""
    with suppress(OSError):
        if is_plain_file(old) and old.stat().st_size == size and file_sha256(old) == digest:
            new.parent.mkdir(parents=True, exist_ok=True)
            os.link(old, new)
            return True
    return False
