"""A notebook has no file to bind, so its program is the running cell and the code that it names."""

import ast
import inspect
import linecache
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack
from types import FunctionType, ModuleType
from typing import Any

from audit.base.hashing import file_sha256, json_sha256, sha256
from audit.runner.external.bytecode import globals_read_by
from audit.runner.external.script import with_imports
from audit.runner.external.state.objects import is_users

_MAGICS = ("run_cell_magic", "run_line_magic")
"""What IPython makes of `%%time` and its like. The code is among their arguments, as text."""


def notebook_source() -> dict[str, str]:
    """Hashes by name, as of a script's files. There are none outside a notebook."""
    cell, variables = _running_cell()
    if not cell:
        return {}
    nodes = list(_nodes_of(cell))
    hashes, seen = {"the cell": sha256(cell.encode())}, _made_by(nodes)
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    while names := names - seen:
        seen |= names
        for code in [each for name in names for each in _code_of(variables.get(name))]:
            if isinstance(code, ModuleType):
                hashes[code.__name__] = json_sha256(list(map(file_sha256, _files_of(code))))
                continue
            names |= globals_read_by(code.__code__)
            with suppress(OSError):  # a dataclass's methods have no source
                hashes[f"{code.__qualname__}()"] = sha256(inspect.getsource(code).encode())
    return {f"./{name}": hashes[name] for name in sorted(hashes)}


def _running_cell() -> tuple[str, dict[str, Any]]:
    for frame, _ in walk_stack(sys._getframe()):
        variables, code = frame.f_globals, frame.f_code
        is_cell = code.co_name == "<module>" and variables.get("__name__") == "__main__"
        if is_cell and "__file__" in variables:
            break
        if is_cell and (lines := linecache.getlines(code.co_filename)):
            return "".join(lines), variables
    return "", {}


def _nodes_of(text: str) -> Iterator[ast.AST]:
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(text)):
            yield node
            match node:
                case ast.Call(ast.Attribute(_, magic), [*_, ast.Constant(str(code))]) if (
                    magic in _MAGICS
                ):
                    yield from _nodes_of(code)


def _made_by(nodes: list[ast.AST]) -> set[str]:
    """Whether these names exist yet depends on whether the cell has run before."""
    first: dict[str, ast.AST] = {}
    for node in sorted(nodes, key=lambda node: getattr(node, "lineno", 0)):
        match node:
            case (
                ast.Assign([ast.Name(name)])
                | ast.Name(name, ast.Store())
                | ast.FunctionDef(name)
                | ast.ClassDef(name)
            ):
                first.setdefault(name, node)
    return {name for name, node in first.items() if not _is_made_from_itself(name, node)}


def _is_made_from_itself(name: str, node: ast.AST) -> bool:
    """As in `env = run.record(env)`."""
    used = ast.walk(node.value) if isinstance(node, ast.Assign) else ()
    return any(isinstance(each, ast.Name) and each.id == name for each in used)


def _code_of(value: Any) -> Iterator[FunctionType | ModuleType]:
    """Its functions that cells define, and the user's modules that define the rest."""
    is_code = isinstance(value, FunctionType | ModuleType)
    for each in [value] if is_code else (value if isinstance(value, type) else type(value)).__mro__:
        module = each if isinstance(each, ModuleType) else sys.modules.get(each.__module__)
        if module is None or not is_users(vars(module)):
            continue
        if hasattr(module, "__file__"):
            yield module
            continue
        for member in vars(each).values() if isinstance(each, type) else [each]:
            if isinstance(member, property):
                member = member.fget
            elif isinstance(member, staticmethod | classmethod):
                member = member.__func__
            if isinstance(member, FunctionType):
                yield inspect.unwrap(member)


def _files_of(module: ModuleType) -> list[Path]:
    file = Path(str(module.__file__))
    return sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else with_imports(file)
