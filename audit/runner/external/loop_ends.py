"""The model, optimizers and wrappers as they were at the end of each of a program's loops.

A resumed program runs the code between two loops again. That code often saves a model, and with the
newest one it would overwrite what it saved the first time. Checkpoints are pruned, so these files
of theirs are linked elsewhere. A replay buffer is not, since every version of it would then stay.
"""

import json
import shutil
from collections.abc import Sequence

from audit.base.errors import EvidenceError
from audit.base.files import is_plain_file, staged_folder
from audit.base.hashing import file_sha256
from audit.record.checkpoint import MANIFEST, link_file
from audit.record.folder import RunFolder
from audit.runner.external.checkpoints import ENVIRONMENTS
from audit.runner.external.stored import Stored


def keep_end(folder: RunFolder, loop: int, checkpoint: Stored, files: Sequence[str]) -> None:
    shutil.rmtree(target := folder.loop_ends / str(loop), ignore_errors=True)
    with staged_folder(target) as draft:
        for name in (MANIFEST, ENVIRONMENTS, *files, *_parts_of(checkpoint, files)):
            link_file(checkpoint.path / name, draft / name)


def kept_end(folder: RunFolder, loop: int, files: Sequence[str]) -> Stored | None:
    """None if it is gone or damaged."""
    try:
        end = Stored(folder.loop_ends / str(loop))
        is_sound = _are_sound(end, [ENVIRONMENTS, *files]) and _are_sound(
            end, _parts_of(end, files)
        )
    except EvidenceError:
        return None
    return end if is_sound else None


def _parts_of(stored: Stored, files: Sequence[str]) -> list[str]:
    trees = json.dumps([stored.state(name).tree for name in files])
    return [name for name in stored.digests if "/" in name and name.partition("/")[2] in trees]


def _are_sound(stored: Stored, names: Sequence[str]) -> bool:
    return all(
        is_plain_file(stored.path / name)
        and file_sha256(stored.path / name) == stored.digests.get(name)
        for name in names
    )
