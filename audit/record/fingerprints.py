"""What a run depends on outside its declaration: source, libraries and platform."""

import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from audit.base.files import PACKAGE, is_litter
from audit.base.git import ask_git
from audit.base.hashing import file_sha256, json_sha256
from audit.base.version import VERSION
from audit.record.entry_types import Source

# Each of these changes the last bits of floating-point results.
NUMERIC_VARIABLES = (
    "ATEN_CPU_CAPABILITY",
    "DNNL_MAX_CPU_ISA",
    "MKL_CBWR",
    "MKL_ENABLE_INSTRUCTIONS",
    "ONEDNN_MAX_CPU_ISA",
)
_OUTPUT_MARKS = ("ledger.jsonl", "SHA256SUMS")


def user_files(folder: Path, pattern: str) -> list[Path]:
    """The files that one of a declaration's `source` patterns names.

    A folder names all in it but its Markdown. Runs, bundles and hidden folders are never source.
    """
    files: set[Path] = set()
    for path in folder.glob(pattern) if pattern.rstrip("/") != "." else [folder]:
        inside = (each for each in path.rglob("*") if each.suffix.lower() != ".md")
        files.update(inside if path.is_dir() else [path])
    outside = {folder, *folder.parents}

    @cache
    def is_output(parent: Path) -> bool:
        if parent in outside or parent.name == "..":
            return False
        marked = any((parent / name).exists() for name in _OUTPUT_MARKS)
        hidden = parent.name.startswith(".") or parent.name == "__pycache__"
        return marked or hidden or is_output(parent.parent)

    own = (file for file in files if file.is_file() and not is_litter(file.name))
    return sorted(file for file in own if not is_output(file.parent))


def source(folder: Path, patterns: Iterable[str]) -> Source:
    """The hash of each file of playaudit and of the user's, and the git state around `folder`.

    Only the files decide whether the source has changed, so a commit, a README or a published
    bundle never does.
    """
    ours = (str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py"))
    files = {f"audit/{name}": PACKAGE / name for name in ours if not is_litter(name)}
    for pattern in patterns:
        files |= {f"./{os.path.relpath(p, folder)}": p for p in user_files(folder, pattern)}
    changes = ask_git(folder, "status", "--porcelain", "--untracked-files=no")
    commit = ask_git(folder, "rev-parse", "--verify", "HEAD")
    return {
        "files": {name: file_sha256(files[name]) for name in sorted(files)},
        "commit": commit,
        "dirty": bool(changes) if commit else None,
    }


def own_sha256(files: Mapping[str, str]) -> str | None:
    """Of what the user's files hold, wherever they lie. None if none is bound."""
    own = sorted(digest for name, digest in files.items() if name.startswith("./"))
    return json_sha256(own) if own else None


def committed_unchanged(path: Path) -> bool:
    """Whether the newest commit holds this file as it is now."""
    path = path.resolve()
    stored = ask_git(path.parent, "rev-parse", "--verify", f"HEAD:./{path.name}")
    return stored is not None and stored == ask_git(path.parent, "hash-object", "--", path.name)


def libraries(more: Iterable[str] = ()) -> dict[str, str]:
    names = ("pyboy", "numpy", "safetensors", *more)
    return {"python": platform.python_version(), "playaudit": VERSION} | {
        name: version(name) for name in names
    }


def machine() -> dict[str, str]:
    """The kind of machine, with nothing that names its owner or the host."""
    return {"system": platform.system(), "architecture": platform.machine()}


def numerics() -> dict[str, str]:
    """What else decides floating-point results. Bound only by agents that compute any."""
    settings = {name: os.environ[name] for name in NUMERIC_VARIABLES if name in os.environ}
    return {"processor": _processor()} | settings


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Each way in which two bindings differ, in words."""
    files = old["source"]["files"], new["source"]["files"]
    changes = [f"source: {each}" for each in changed_files(*files)]
    rest = ({key: value for key, value in each.items() if key != "source"} for each in (old, new))
    return changes + [f"{key}: was {was}, is {now}" for key, was, now in changed_values(*rest)]


def changed_files(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Each difference between two sets of hashes by name, in words."""
    return [
        f"{name} was {'added' if was is None else 'removed' if now is None else 'changed'}"
        for name, was, now in changed_values(old, new)
    ]


def changed_values(
    old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[tuple[str, Any, Any]]:
    """The dotted key, old value and new value of each difference between nested mappings."""
    for key in sorted(old.keys() | new.keys()):
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from ((f"{key}.{inner}", a, b) for inner, a, b in changed_values(was, now))
        elif was != now:
            yield key, was, now


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith(("model name", "CPU part")):
                return line.partition(":")[2].strip()
    return platform.processor()
