"""State that a program keeps beside its variables: in closures, classes and its other modules."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from audit.runner.external.frames import globals_read_in
from audit.runner.external.state import objects
from audit.runner.external.variables import Namespace, Variables


def watch_reachable(variables: Variables, watched: set[str]) -> None:
    """All that is the user's own, and that the variables lead to. `watched` has the titles."""
    looked_at = 0
    while found := list(variables.objects().items())[looked_at:]:
        looked_at += len(found)
        for path, value in found:
            for title, namespace in _behind(path, value):
                if title not in watched:
                    watched.add(title)
                    variables.watch(title, namespace)


def _behind(path: str, value: Any) -> Iterator[tuple[str, Namespace]]:
    value = value.__func__ if type(value) is MethodType else value
    if type(value) is FunctionType:
        module = value.__globals__
    elif type(value) is ModuleType:
        module = vars(value)
    else:
        kind = value if isinstance(value, type) else type(value)
        module = getattr(sys.modules.get(kind.__module__), "__dict__", {"__name__": "builtins"})
    if not objects.is_users(module):
        return
    yield module["__name__"], Namespace(partial(_read_module, module), module.__setitem__)
    if type(value) is FunctionType and value.__closure__:
        cells = dict(zip(value.__code__.co_freevars, value.__closure__, strict=True))
        yield f"{path}()", Namespace(partial(_read_cells, cells), partial(_write_cell, cells))
    elif not isinstance(value, FunctionType | ModuleType) and not issubclass(kind, Enum | tuple):
        yield objects.name_of(kind), Namespace(partial(_read_class, kind), partial(setattr, kind))


def _read_module(module: dict[str, Any]) -> dict[str, Any]:
    read = globals_read_in(module)
    return {
        name: value
        for name, value in module.items()
        if not name.startswith("__") and (name in read or type(value) in (int, float))
    }


def _read_class(kind: type) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(kind).items()
        if not name.startswith(("__", "_abc_")) and not hasattr(type(value), "__get__")
    }


def _read_cells(cells: dict[str, CellType]) -> dict[str, Any]:
    found = {}
    for name, cell in cells.items():
        with suppress(ValueError):  # it is not assigned yet
            found[name] = cell.cell_contents
    return found


def _write_cell(cells: dict[str, CellType], name: str, value: Any) -> None:
    cells[name].cell_contents = value
