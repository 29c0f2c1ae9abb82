"""The state of training as it was at the end of each of a program's loops.

A resumed program runs the code between two loops again. That code often saves a model or a replay
buffer, and with the newest it would overwrite what it saved the first time. Checkpoints are pruned,
so their files are linked elsewhere. Stable-Baselines3 programs often call `learn` a thousand times,
so only one that mentions its replay buffer has every version of that kept.
"""

import json
import shutil
from collections.abc import Iterable, Sequence

from audit.base.errors import EvidenceError
from audit.base.files import is_plain_file, staged_folder
from audit.base.hashing import file_sha256
from audit.record.checkpoint import MANIFEST, link_file
from audit.record.folder import RunFolder
from audit.runner.external.checkpoints import ENVIRONMENTS, VARIABLES
from audit.runner.external.stored import Stored


def keep_end(folder: RunFolder, loop: int, checkpoint: Stored, files: Sequence[str] | None) -> None:
    """All of the checkpoint, unless `files` names some."""
    shutil.rmtree(target := folder.loop_ends / str(loop), ignore_errors=True)
    names = checkpoint.digests if files is None else _with_parts(checkpoint, files)
    with staged_folder(target) as draft:
        for name in (MANIFEST, *names):
            link_file(checkpoint.path / name, draft / name)


def kept_end(folder: RunFolder, loop: int, files: Sequence[str]) -> Stored | None:
    """None if it is gone or damaged."""
    try:
        end = Stored(folder.loop_ends / str(loop))
        is_sound = _are_sound(end, files) and _are_sound(
            end, {*(end.digests if is_whole(end) else _with_parts(end, files))} - {*files}
        )
    except EvidenceError:
        return None
    return end if is_sound else None


def is_whole(end: Stored) -> bool:
    return (end.path / VARIABLES).exists()


def _with_parts(stored: Stored, files: Sequence[str]) -> list[str]:
    trees = json.dumps([stored.state(name).tree for name in files])
    parts = (name for name in stored.digests if "/" in name and name.partition("/")[2] in trees)
    return [ENVIRONMENTS, *files, *parts]


def _are_sound(stored: Stored, names: Iterable[str]) -> bool:
    return all(
        is_plain_file(stored.path / name)
        and file_sha256(stored.path / name) == stored.digests.get(name)
        for name in names
    )
