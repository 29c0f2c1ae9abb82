"""The git hook's check that a commit only adds to the registers of a repository.

It runs on every commit, so it imports nothing heavy and reads only the entries that changed.
"""

from pathlib import Path
from typing import NamedTuple

from audit.base.errors import InputError
from audit.base.findings import Finding
from audit.base.git import ask_git
from audit.decisions.committed import read_blobs
from audit.decisions.names import fits_name, is_entry_name, is_rewrite

_DIFF = ("diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "--no-relative")
_INSTEAD = "then record the change with `audit decide --supersedes ID` or `--corrects ID`"


class _Change(NamedTuple):
    path: str
    before: str | None  # git's object ids; None where that side has no such file
    after: str | None
    parent: str


def staged_rewrites(repository: Path) -> list[Finding]:
    """Each committed entry that the index edits, renames or deletes, and each new one edited.

    During a merge, the entries of every side count as committed.
    """
    parents = ["HEAD", *_merging(repository)]
    changes = [change for parent in parents for change in _changes(repository, parent)]
    arrivals = {
        change.after: change.path for change in changes if change.after and not change.before
    }
    entries = [change for change in changes if is_entry_name(change.path)]
    entries.sort(key=lambda change: (change.path, change.before is None))
    sides = (side for change in entries for side in (change.before, change.after))
    blobs = read_blobs(repository, filter(None, sides))
    findings: dict[str, Finding] = {}
    for change in entries:
        if finding := _judge(change, blobs, arrivals):
            findings.setdefault(change.path, finding)
    return list(findings.values())


def _judge(change: _Change, blobs: dict[str, bytes], arrivals: dict[str, str]) -> Finding | None:
    path, before, after, parent = change
    if before is None:
        if after is None or fits_name(path, blobs[after]):
            return None
        message = "this decision was edited after it was recorded"
        hint = "undo the edit, or delete the file and run `audit decide` again"
        return Finding(path, "edited-entry", message, hint=hint)
    hint = f"restore it with `git checkout {parent} -- FILE`, {_INSTEAD}"
    if after is None and before in arrivals:
        message = f"this commit renames a recorded decision to {arrivals[before]}"
        return Finding(path, "renamed-entry", message, hint="move it back with `git mv`")
    if after is None:
        return Finding(path, "removed-entry", "this commit deletes a recorded decision", hint=hint)
    if is_rewrite(path, blobs[before], blobs[after]):
        return Finding(path, "edited-entry", "this commit edits a recorded decision", hint=hint)
    return None


def _merging(repository: Path) -> list[str]:
    """The commits that are being merged into HEAD."""
    path = ask_git(repository, "rev-parse", "--git-path", "MERGE_HEAD")
    heads = repository / path if path else None
    return heads.read_text().split() if heads and heads.is_file() else []


def _changes(repository: Path, parent: str) -> list[_Change]:
    # Left to itself, git compares with HEAD, or before the first commit with nothing.
    named = [] if parent == "HEAD" else [parent]
    listing = ask_git(repository, *_DIFF, "--ignore-submodules", *named, "--")
    if listing is None:
        raise InputError(f"git cannot list what is staged in {repository}", "run `git status`")
    fields = listing.split("\0")
    changes = []
    for about, path in zip(fields[::2], fields[1::2], strict=False):
        _, _, before, after, status = about.split()
        if status != "U":  # git itself refuses to commit a path that is not merged yet
            changes.append(_Change(path, _present(before), _present(after), parent))
    return changes


def _present(object_id: str) -> str | None:
    return object_id if object_id.strip("0") else None
