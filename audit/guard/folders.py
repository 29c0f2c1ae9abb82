"""Scanning files and folders as they are on disk. Links are judged, never followed."""

import os
import stat
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from audit.base.errors import InputError
from audit.base.findings import Finding
from audit.base.git import ask_git
from audit.base.hashing import file_sha256
from audit.guard.blob import Blob, chunks_of
from audit.guard.private_paths import judge_link
from audit.guard.scanner import Scanner

_PERMISSIONS = "check its permissions"


def scan_paths(paths: Sequence[Path], allowed: Collection[str] = ()) -> list[Finding]:
    """Scans everything under `paths`, whatever git ignores. `allowed` holds SHA-256 digests."""
    scanner = Scanner(allowed)
    for path in paths:
        for file in list_files(scanner, path, skip_ignored=False):
            scan_file(scanner, file)
    return scanner.findings


def list_files(scanner: Scanner, path: Path, skip_ignored: bool) -> Iterator[Path]:
    """The files that a named path stands for. A harmless link to a folder is that folder."""
    if not os.path.lexists(path):
        raise InputError(f"{path} does not exist", "check the path")
    if not path.is_dir() or (path.is_symlink() and judge_link(os.fsencode(path.readlink()))):
        yield path
    else:
        yield from _walk(scanner, path, skip_ignored, _ignored(path) if skip_ignored else set())


def scan_file(scanner: Scanner, path: Path) -> None:
    name = str(path)
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            scanner.scan_link(name, os.fsencode(path.readlink()))
        elif stat.S_ISREG(status.st_mode):
            with path.open("rb", buffering=0) as file:
                blob = Blob(chunks_of(file), path.name, path)
                scanner.scan(name, status.st_size, blob, lambda: file_sha256(path))
        else:
            scanner.refuse(name, "a pipe, socket or device", "remove it, or have git ignore it")
    except OSError as error:
        scanner.refuse(name, f"cannot be read: {error.strerror}", _PERMISSIONS)


def _walk(scanner: Scanner, root: Path, skip_ignored: bool, ignored: set[Path]) -> Iterator[Path]:
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            scanner.refuse(folder, f"cannot be listed: {error.strerror}", _PERMISSIONS)
            continue
        if skip_ignored and folder != root and any(entry.name == ".git" for entry in entries):
            ignored |= _ignored(folder)  # a repository inside the folder has its own rules
        inner = []
        for entry in entries:
            path = folder / entry.name
            if (skip_ignored and entry.name == ".git") or (ignored and path in ignored):
                continue
            if entry.is_dir(follow_symlinks=False):
                inner.append(path)
            else:
                yield path
        folders += reversed(inner)


def _ignored(folder: Path) -> set[Path]:
    """What git ignores and does not track. Nothing, if it ignores the folder that was asked for."""
    if ask_git(folder, "check-ignore", "--quiet", "--no-index", ".") is not None:
        prefix = ask_git(folder, "rev-parse", "--show-prefix")
        if prefix:
            return set()
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listing = ask_git(folder, "ls-files", *options) or ""
    return {folder / name for name in listing.split("\0") if name}
