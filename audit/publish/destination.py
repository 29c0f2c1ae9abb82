"""Putting a bundle in its place, whole or not at all, and never over anything but a bundle."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from audit.base.errors import InputError
from audit.base.files import children, list_entries, sync_folder
from audit.base.hashing import file_sha256
from audit.base.stored import compare_folder
from audit.bundle.layout import TOP_LEVEL, is_bundle
from audit.record.folder import is_run


def check_destination(out: Path) -> None:
    """Refuses any place but a new or empty folder, or a bundle with nothing else in it."""
    target = Path(os.path.realpath(out))
    hint = "give --out a new or empty folder"
    if run := next(filter(is_run, (target, *target.parents)), None):
        raise InputError(f"{out} is inside the run {run}, which publishing must not change", hint)
    if bundle := next(filter(is_bundle, target.parents), None):
        raise InputError(f"{out} is inside the bundle {bundle}, which must not change", hint)
    if not os.path.lexists(target):
        return
    if not target.is_dir():
        raise InputError(f"{out} is not a folder", hint)
    if target == Path.cwd():
        raise InputError("the bundle cannot take the place of the current folder", hint)
    names = {path.name for path in children(target)}
    if names and not is_bundle(target):
        raise InputError(f"{out} is not empty, and is not a bundle", hint)
    if strangers := sorted(names - TOP_LEVEL):
        message = f"{out} holds {strangers[0]}, which is no part of a bundle"
        raise InputError(message, f"move it away, or {hint}")


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """An empty folder on the target's file system, which is removed unless it is installed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", f".{target.name[:50]}.", target.parent) as staging:
        draft = Path(staging, "new")
        draft.mkdir()
        yield draft


def install(draft: Path, out: Path, replace: bool) -> bool:
    """Moves the draft into place. Returns False if the same bundle is there already."""
    check_destination(out)
    target, old = Path(os.path.realpath(out)), draft.with_name("old")
    occupied = is_bundle(target)
    if occupied:
        digests = {name: file_sha256(draft / name) for name in list_entries(draft)}
        if not compare_folder(target, digests):
            return False
        if not replace:
            hint = "pass --replace, or give --out a new folder if a decision cites the old bundle"
            raise InputError(f"{out} holds a different bundle", hint)
    for folder, _, _ in os.walk(draft):
        sync_folder(Path(folder))
    try:
        if occupied:
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
    sync_folder(target.parent)
    return True
