"""A user's own class, by its import path. Checking only reads its files; running imports them."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.base.text import read_bytes, suggest

_WORD = r"[^\W\d]\w*"
_OWN = re.compile(rf"(.*/)?({_WORD}(?:\.{_WORD})*?)(?:\.py)?:({_WORD})")
_MAX_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class OwnName:
    """Written `my_module:MyClass` or `some/folder/my_module:MyClass`."""

    folder: str
    """Empty, or ending in a slash."""
    module: str
    attribute: str

    def __str__(self) -> str:
        return f"{self.folder}{self.module}:{self.attribute}".removesuffix("__dict__").removesuffix(
            ":"
        )

    @property
    def path(self) -> str:
        """The module's file, unless it is a package."""
        return f"{self.folder}{self.module.replace('.', '/')}.py"

    def file(self, home: Path) -> Path | None:
        return _module_file(home / self.folder, self.module)


def read_own_name(text: str) -> OwnName | None:
    match = _OWN.fullmatch(text.replace("\\", "/"))
    return OwnName(match[1] or "", match[2], match[3]) if match else None


def import_own(name: OwnName, home: Path, noun: str, method: str) -> Any:
    """From `home` if the module is there, and otherwise from wherever Python finds it.

    `noun` says what it is, and `method` is one that such classes have, for a hint.
    """
    try:
        file = name.file(home)
        module = _import_afresh(name, home, file) if file else import_module(name.module)
    except ImportError as error:
        hint = "check its name, and that all it imports is installed"
        raise InputError(f"cannot import the {noun} {name}: {error}", hint) from None
    if not hasattr(module, name.attribute):
        classes = [key for key, value in vars(module).items() if hasattr(value, method)]
        hint = suggest(name.attribute, classes) if classes else "define it there"
        raise InputError(f"{name.module} has no {name.attribute}", hint)
    return getattr(module, name.attribute)


def source_files(name: OwnName, home: Path) -> list[str]:
    """The module, and those beside it that it imports, relative to `home`."""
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


def _import_afresh(name: OwnName, home: Path, file: Path) -> Any:
    """Leaves nothing cached, since another experiment may have a module of the same name."""
    root, known = (home / name.folder).resolve(), set(sys.modules)
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(root))
    invalidate_caches()
    try:
        module = import_module(name.module)
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(root))
        for key in sys.modules.keys() - known:
            top = key.partition(".")[0]
            if top not in known and ((root / top).is_dir() or (root / f"{top}.py").is_file()):
                del sys.modules[key]
    if Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
        raise InputError(f"Python already has a module named {name.module}", f"rename {file.name}")
    return module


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
