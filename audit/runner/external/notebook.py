"""A notebook has no file to bind, so its program is the running cell and the code that it uses."""

import ast
import inspect
import linecache
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from audit.base.hashing import file_sha256, sha256
from audit.runner.external.frames import outermost
from audit.runner.external.state.objects import is_users

_WORD = re.compile(r"\w+")


def notebook_source() -> dict[str, str]:
    """Hashes by name, as of a script's files. There are none outside a notebook."""
    frame = outermost()
    if frame is None or "__file__" in frame.f_globals:
        return {}
    if not (cell := "".join(linecache.getlines(frame.f_code.co_filename))):
        return {}
    hashes, texts = {"the cell": sha256(cell.encode())}, [cell]
    seen = set(_assigned_in(cell))  # whether these exist yet depends on whether it has run before
    while texts:
        names = set(_WORD.findall(texts.pop())) - seen
        seen |= names
        for code in (each for name in names for each in _code_of(frame.f_globals.get(name))):
            if isinstance(code, ModuleType):
                hashes[code.__name__] = file_sha256(Path(str(code.__file__)))
                continue
            with suppress(OSError):  # a dataclass's methods have no source
                texts.append(inspect.getsource(code))
                hashes[f"{code.__qualname__}()"] = sha256(texts[-1].encode())
    return {f"./{name}": hashes[name] for name in sorted(hashes)}


def _assigned_in(cell: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(cell)):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                yield name


def _code_of(value: Any) -> Iterator[FunctionType | ModuleType]:
    """Its functions that cells define, and the user's modules that define the rest."""
    is_code = isinstance(value, FunctionType | ModuleType)
    for each in [value] if is_code else (value if isinstance(value, type) else type(value)).__mro__:
        module = each if isinstance(each, ModuleType) else sys.modules.get(each.__module__)
        if module is None or not is_users(vars(module)):
            continue
        if hasattr(module, "__file__"):
            yield module
        else:
            members = vars(each).values() if isinstance(each, type) else [each]
            yield from (member for member in members if isinstance(member, FunctionType))
