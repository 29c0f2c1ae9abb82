"""Scanning what git holds: the index, and every version of every file in history."""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import IO, NamedTuple

from audit.base.errors import InputError
from audit.base.files import is_plain_file
from audit.base.findings import Finding
from audit.base.git import ask_git, run_git
from audit.guard.blob import CHUNK, Blob, chunks_of
from audit.guard.scanner import Scanner

_LINK, _SUBMODULE, _DELETED = "120000", "160000", "000000"
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames")
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\n")
_REWRITE = "it stays in every clone until history is rewritten, for instance by git filter-repo"


@dataclass(frozen=True)
class PastFinding(Finding):
    """A finding in history, with the first commit that has it."""

    commit: str = ""


class Entry(NamedTuple):
    path: str
    mode: str
    object_id: str
    commit: str = ""


def find_root(folder: Path, bare: bool = False) -> Path:
    if root := ask_git(folder, "rev-parse", "--show-toplevel"):
        return Path(root)
    if bare and ask_git(folder, "rev-parse", "--is-bare-repository") == "true":
        return folder
    raise InputError(
        f"git finds no repository at {folder.absolute()}",
        "check that `git status` works there, or scan the files with `audit guard PATH`",
    )


def staged_entries(root: Path, everything: bool = False) -> list[Entry]:
    """What the next commit adds or changes, or everything that it will hold."""
    base = [_git(root, "hash-object", "-t", "tree", "--stdin").strip()] if everything else []
    return list(_changes(_git(root, "diff", "--cached", "--no-relative", *_RAW, *base, "--")))


def scan_staged(scanner: Scanner, root: Path, entries: Iterable[Entry]) -> None:
    with _objects(root) as objects:
        for entry in entries:
            objects.scan(scanner, entry)


def scan_history(scanner: Scanner, root: Path) -> None:
    """Scans all that any ref, stash or worktree reaches, messages too."""
    if _git(root, "rev-parse", "--is-shallow-repository").strip() == "true":
        scanner.refuse(".", "a shallow clone lacks older history", "run `git fetch --unshallow`")
    refs = _git(root, "for-each-ref", "--format=%(objecttype) %(objectname) %(refname)")
    named = [line.split(" ", 2) for line in refs.split("\n") if line]  # a name may hold U+2028
    # Only the newest stash is a ref. The others are in its log.
    has_stash = any(name == "refs/stash" for _, _, name in named)
    stashes = _git(root, "rev-list", "--walk-reflogs", "refs/stash", "--") if has_stash else ""
    commits = _git(root, "rev-list", "--all", "--reverse", "--topo-order", "--stdin", given=stashes)
    changes = _git(root, "diff-tree", "--stdin", "-r", "-m", "--root", *_RAW, given=commits)
    entries = [
        *_changes(changes),
        *(Entry("(commit message)", "", commit, commit) for commit in commits.split()),
        *(
            entry
            for each in named
            if each[0] != "commit"
            for entry in _outside_commits(root, *each)
        ),
    ]
    scanned = set()
    with _objects(root) as objects:
        for entry in entries:
            if (version := (entry.path, entry.mode == _LINK, entry.object_id)) in scanned:
                continue
            scanned.add(version)
            before = len(scanner.findings)
            objects.scan(scanner, entry)
            if entry.commit:
                new = scanner.findings[before:]
                scanner.findings[before:] = [_in_commit(found, entry.commit) for found in new]


def _outside_commits(root: Path, kind: str, object_id: str, name: str) -> Iterator[Entry]:
    """A ref or a tag can lead to another tag, a tree or a file, as well as to a commit."""
    while kind == "tag":
        yield Entry(f"({name})", "", object_id)
        _, object_id, _, kind = _git(root, "cat-file", "tag", object_id).split(maxsplit=4)[:4]
    if kind == "blob":
        yield Entry(f"({name})", "", object_id)
    elif kind == "tree":
        empty = _git(root, "hash-object", "-t", "tree", "--stdin").strip()
        for entry in _changes(_git(root, "diff-tree", "-r", *_RAW, empty, object_id)):
            yield entry._replace(path=f"({name})/{entry.path}")


def _in_commit(finding: Finding, commit: str) -> PastFinding:
    message = f"{finding.message}, in commit {commit[:12]}"
    past = replace(finding, message=message, hint=f"{finding.hint}; {_REWRITE}")
    return PastFinding(**vars(past), commit=commit)


def _changes(raw: str) -> Iterator[Entry]:
    """Reads git's raw diff: `:modes ids status` and a path for each file, after its commit."""
    fields, commit = iter(raw.split("\0")), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        _, mode, _, object_id, _ = field.split()
        path = next(fields)
        if mode not in (_SUBMODULE, _DELETED):
            yield Entry(path, mode, object_id, commit)


def _git(root: Path, *arguments: str, given: str = "") -> str:
    done = run_git(root, "--no-replace-objects", *arguments, given=given)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise InputError(f"git {arguments[0]} failed: {reason}", "check with `git fsck`")
    return os.fsdecode(done.stdout)


@contextmanager
def _objects(root: Path) -> Iterator["_Objects"]:
    command = ["git", "--no-replace-objects", "-C", str(root)]
    # Above the threshold git streams an object rather than holding it in memory.
    command += ["-c", "core.bigFileThreshold=16m", "cat-file", "--batch"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as git:
        assert git.stdin
        assert git.stdout
        yield _Objects(root, git.stdin, git.stdout)


@dataclass
class _Objects:
    """One `git cat-file --batch`, which serves objects of any size as streams."""

    root: Path
    requests: IO[bytes]
    answers: IO[bytes]

    def scan(self, scanner: Scanner, entry: Entry) -> None:
        self.requests.write(f"{entry.object_id}\n".encode())
        self.requests.flush()
        header = self.answers.readline().split()
        if len(header) != 3:
            scanner.refuse(entry.path, "git does not have its content", "check with `git fsck`")
            return
        size, hasher = int(header[2]), sha256()
        chunks = self._read(size, hasher.update)

        def digest() -> str:
            for _ in chunks:
                pass
            return hasher.hexdigest()

        blob = Blob(chunks, entry.path)
        if entry.mode == _LINK:
            scanner.scan_link(entry.path, blob.head)
        elif stored := self._large_file(blob.head):
            with stored.open("rb") as file:
                blob = Blob(chunks_of(file), entry.path, stored)
                scanner.scan(entry.path, stored.stat().st_size, blob, lambda: stored.name)
        else:
            scanner.scan(entry.path, size, blob, digest)
        digest()  # reads on to the end of the object
        self.answers.read(1)

    def _read(self, size: int, observe: Callable[[bytes], None]) -> Iterator[bytes]:
        while size:
            chunk = self.answers.read(min(size, CHUNK))
            if not chunk:
                raise InputError("git stopped in the middle of a file", "check with `git fsck`")
            size -= len(chunk)
            observe(chunk)
            yield chunk

    def _large_file(self, head: bytes) -> Path | None:
        """The content behind a Git LFS pointer, if this clone has it."""
        if not (pointer := _LFS_POINTER.match(head)):
            return None
        name = pointer[1].decode()
        store = self.root / _git(self.root, "rev-parse", "--git-common-dir").rstrip("\n")
        path = store / "lfs" / "objects" / name[:2] / name[2:4] / name
        return path if is_plain_file(path) else None
