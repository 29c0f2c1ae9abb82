"""The rewards that can be given by name. A user's is only ever read here, never imported."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from audit.base.errors import InputError
from audit.base.text import read_bytes, suggest

TERMS = ("milestone", "event", "badge", "map", "tile", "novelty", "heal", "stuck", "step")
REWARDS = {
    "default": {
        "event": 4.0,
        "badge": 5.0,
        "map": 1.0,
        "tile": 0.005,
        "heal": 5.0,
        "stuck": -0.025,
    },
    "badges_only": {"badge": 0.5, "step": -0.001},
    "exploration": {"map": 0.5, "tile": 0.05},
}
"""The weights of each built-in reward."""

_WORD = r"[^\W\d]\w*"
_OWN = re.compile(rf"(.*/)?({_WORD}(?:\.{_WORD})*?)(?:\.py)?:({_WORD})")
_MAX_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class RewardName:
    """A user's reward, written `my_module:MyReward` or `some/folder/my_module:MyReward`."""

    folder: str
    """Empty, or ending in a slash."""
    module: str
    attribute: str

    def __str__(self) -> str:
        return f"{self.folder}{self.module}:{self.attribute}"

    @property
    def path(self) -> str:
        """The module's file, unless it is a package."""
        return f"{self.folder}{self.module.replace('.', '/')}.py"

    def file(self, home: Path) -> Path | None:
        return _module_file(home / self.folder, self.module)


def read_name(text: str) -> dict[str, float] | RewardName:
    """The weights of a built-in reward, or where a user's is."""
    if weights := REWARDS.get(re.sub(r"[-\s]", "_", text.lower())):
        return dict(weights)
    if match := _OWN.fullmatch(text.replace("\\", "/")):
        return RewardName(match[1] or "", match[2], match[3])
    hint = f"{suggest(text, REWARDS)} (or name your own as my_module:MyReward)"
    raise InputError(f"there is no reward named {text[:80]!r}", hint)


def source_files(name: RewardName, home: Path) -> list[str]:
    """The reward's module, and those beside it that it imports, relative to `home`."""
    if Path(name.folder).is_absolute():
        raise InputError(
            f"{name.folder} is an absolute path", "write it relative to the declaration"
        )
    if name.file(home) is None:
        raise InputError(f"there is no file {name.path}", "it is looked for beside the declaration")
    root, waiting = home / name.folder, [name.module]
    found: set[Path] = set()
    while waiting:
        module = waiting.pop()
        if parent := module.rpartition(".")[0]:
            waiting.append(parent)
        if (file := _module_file(root, module)) and file not in found:
            found.add(file)
            waiting += _imports(file, file.relative_to(root).parts[:-1])
    return sorted(name.folder + file.relative_to(root).as_posix() for file in found)


def _module_file(root: Path, module: str) -> Path | None:
    path = root.joinpath(*module.split("."))
    with suppress(OSError):  # too long a name
        return next((f for f in (path / "__init__.py", Path(f"{path}.py")) if f.is_file()), None)
    return None


def _imports(file: Path, package: tuple[str, ...]) -> Iterator[str]:
    """Every name in the file's import statements that could be a module."""
    try:
        tree = ast.parse(read_bytes(file, _MAX_BYTES))
    except (SyntaxError, ValueError, RecursionError) as error:
        problem = str(error).replace("<unknown>, ", "")
        raise InputError(f"{file.name} is not valid Python: {problem}", "correct it") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            base = [*above, *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)
