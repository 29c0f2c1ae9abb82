"""Writing files so that a crash leaves the old state or the new one, and listing them safely."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import get_native_id

PACKAGE = Path(__file__).parent.parent

_LITTER = re.compile(
    r"\.DS_Store|\._.*|Icon\r|\.localized|__MACOSX|\.AppleDouble"  # macOS
    r"|Thumbs\.db|ehthumbs\.db|desktop\.ini|.*:Zone\.Identifier"  # Windows, also as WSL shows it
    r"|\.directory|\.nfs[0-9a-f]+|\.fuse_hidden[0-9a-f]+|@eaDir|\.ipynb_checkpoints",
    re.IGNORECASE,
)


def shipped(folder: str) -> Path:
    """`schemas` or `experiments`: inside the package in a wheel, beside it in a checkout."""
    inside = PACKAGE / folder
    return inside if inside.is_dir() else PACKAGE.parent / folder


def write_durably(path: Path, *pieces: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def copy_durably(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with shutil.copyfile(source, target).open("rb") as copy:
        os.fsync(copy.fileno())


def sync_folder(folder: Path) -> None:
    """Makes the names in a folder durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: Path, data: bytes, staging: Path | None = None) -> None:
    """Atomically replaces `path`, by way of a draft in `staging` (by default, beside it)."""
    draft = _draft_of(path, staging)
    try:
        write_durably(draft, data)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def config_folder() -> Path:
    """Where the user's keys are kept."""
    configured = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (configured if configured.is_absolute() else Path.home() / ".config") / "playaudit"


def create_file(path: Path, data: bytes, mode: int = 0o666) -> bool:
    """Makes `path` whole or not at all. Returns False, and changes nothing, if it exists."""
    draft = _draft_of(path, None)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    try:
        draft.touch(mode, exist_ok=False)
        write_durably(draft, data)
        try:
            path.hardlink_to(draft)
        except OSError:  # another process was quicker, or the file system has no links
            if os.path.lexists(path):
                return False
            draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
    return True


@contextmanager
def staged_folder(target: Path, staging: Path | None = None) -> Iterator[Path]:
    """Yields an empty draft folder that becomes `target` if, and only if, the block succeeds."""
    draft = _draft_of(target, staging)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        for folder, _, _ in os.walk(draft):
            sync_folder(Path(folder))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(target)
        sync_folder(target.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_of(target: Path, staging: Path | None) -> Path:
    """A name that no other thread or process is using, and that is never too long."""
    return (staging or target.parent) / f".{target.name[:50]}.{get_native_id()}.partial"


def is_plain_file(path: Path) -> bool:
    """False for links, which could lead elsewhere, and for pipes, which could block a reader."""
    return path.is_file() and not path.is_symlink()


def is_litter(name: str) -> bool:
    """Whether an operating system or a file manager leaves this in folders, or in its own."""
    return any(map(_LITTER.fullmatch, name.split("/")))


def children(folder: Path) -> list[Path]:
    """In order, and without litter."""
    return sorted(path for path in folder.iterdir() if not is_litter(path.name))


def list_entries(root: Path, skip: str | None = None) -> list[str]:
    """Everything below `root` but the folder `skip`, as sorted relative names.

    Folders stand for their contents; an empty one is listed itself. Links are never followed.
    """
    names, folders = [], [root]
    while folders:
        folder = folders.pop()
        children = list(folder.iterdir())
        if not children and folder != root:
            names.append(folder.relative_to(root).as_posix())
        for child in children:
            name = child.relative_to(root).as_posix()
            if child.is_symlink() or not child.is_dir():
                names.append(name)
            elif name != skip:
                folders.append(child)
    return sorted(names)
