"""The three things that the command can check, each with the exceptions that apply to it."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from audit.guard import folders, repository
from audit.guard.exceptions import FILE_NAME, Exceptions
from audit.guard.scanner import Scanner


def check_paths(paths: Sequence[Path], listing: Path | None = None) -> Scanner:
    """Folders are scanned without what git ignores."""
    scanner = Scanner()
    load = cache(Exceptions.on_disk)
    for path in dict.fromkeys(paths):
        scanner.allowed = load(listing or find_listing(path))
        for file in folders.list_files(scanner, path, skip_ignored=True):
            if file.name == FILE_NAME:
                load(file).check()
            folders.scan_file(scanner, file)
    return scanner


def check_index(root: Path, listing: Path | None = None) -> Scanner:
    # `pre-commit run --all-files` does not say so to a hook that takes no file names. Git sets
    # GIT_INDEX_FILE during a commit, so without it pre-commit is being run by hand or in CI.
    everything = "PRE_COMMIT" in os.environ and "GIT_INDEX_FILE" not in os.environ
    entries = repository.staged_entries(root, everything)
    exceptions = Exceptions.on_disk(listing) if listing else Exceptions.in_git(root)
    if any(entry.path == FILE_NAME for entry in entries):
        exceptions.check()
    scanner = Scanner(exceptions)
    repository.scan_staged(scanner, root, entries)
    return scanner


def check_history(root: Path, listing: Path | None = None) -> Scanner:
    """Today's exceptions apply to all of the past."""
    listing = listing or root / FILE_NAME
    exceptions = (
        Exceptions.on_disk(listing) if listing.exists() else Exceptions.in_git(root, "HEAD")
    )
    exceptions.check()
    scanner = Scanner(exceptions)
    repository.scan_history(scanner, root)
    return scanner


def find_listing(path: Path) -> Path:
    """The exceptions file for a path, or where it would go.

    That is the root of its repository. Outside one it is the nearest folder that has the file,
    or else the current folder.
    """
    folder = (path if path.is_dir() else path.parent).resolve()
    above = [folder, *folder.parents]
    for marker in (".git", FILE_NAME):
        for candidate in above:
            if os.path.lexists(candidate / marker):
                return candidate / FILE_NAME
    return Path.cwd() / FILE_NAME
