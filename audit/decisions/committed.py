"""What git holds of a register."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from audit.base.errors import InputError
from audit.base.git import ask_git, run_git
from audit.decisions.names import is_entry_name


def committed_entries(folder: Path, revision: str) -> dict[str, bytes] | None:
    """The entries that `folder` has at a revision, by name. None if git knows no such revision."""
    folder = folder.resolve()
    existing = next(parent for parent in (folder, *folder.parents) if parent.is_dir())
    tree = ask_git(existing, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    if tree is None:
        return None
    below = f"{folder.relative_to(existing).as_posix()}/"
    listing = ask_git(existing, "--literal-pathspecs", "ls-tree", "-z", tree, "--", below)
    if listing is None:
        return None
    objects = {}
    for row in filter(None, listing.split("\0")):
        about, _, path = row.partition("\t")
        _, kind, object_id = about.split()
        if kind == "blob" and is_entry_name(path):
            objects[path.rpartition("/")[2]] = object_id
    blobs = read_blobs(existing, objects.values())
    return {name: blobs[object_id] for name, object_id in objects.items()}


def read_blobs(repository: Path, object_ids: Iterable[str]) -> dict[str, bytes]:
    """The exact bytes of git objects, from one git process."""
    wanted = sorted(set(object_ids))
    if not wanted:
        return {}
    request = "".join(f"{object_id}\n" for object_id in wanted)
    reply = BytesIO(run_git(repository, "cat-file", "--batch", given=request).stdout)
    blobs = {}
    for object_id in wanted:
        match reply.readline().split():
            case [_, _, size]:
                blobs[object_id] = reply.read(int(size) + 1)[:-1]
            case _:
                raise InputError(f"git cannot read the object {object_id}", "run `git fsck`")
    return blobs
