"""State that a program keeps beside its variables: in closures, classes and its other modules."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

from audit.runner.external.bytecode import globals_read_in, words_in
from audit.runner.external.frames import program_words
from audit.runner.external.models import is_equipment, is_network
from audit.runner.external.state import objects
from audit.runner.external.state.generators import family_of
from audit.runner.external.variables import Namespace, Variables

BESIDE_STATE = " beside its state_dict"
"""A class's own methods may leave much out. What cannot be stored is taken to be in them."""


def watch_reachable(variables: Variables, watched: set[str]) -> None:
    """All that is the user's own, and that the variables lead to. `watched` has the titles."""
    looked_at, words = 0, program_words()
    while found := list(variables.objects().items())[looked_at:]:
        looked_at += len(found)
        for path, value in found:
            for title, namespace in _behind(path, value, words):
                if title not in watched:
                    watched.add(title)
                    variables.watch(title, namespace)


def _behind(path: str, value: Any, words: frozenset[str]) -> Iterator[tuple[str, Namespace]]:
    if held := _held_by(value):
        yield f"{path} holds", Namespace(held.copy, lambda *_: None)
    value = value.__func__ if type(value) is MethodType else value
    if type(value) is FunctionType:
        module = value.__globals__
    elif type(value) is ModuleType:
        module = vars(value)
    else:
        kind = value if isinstance(value, type) else type(value)
        module = _module_of(kind)
    if not objects.is_users(module):
        return
    yield module["__name__"], Namespace(partial(_read_module, module, words), module.__setitem__)
    if type(value) is FunctionType and value.__closure__:
        cells = dict(zip(value.__code__.co_freevars, value.__closure__, strict=True))
        yield f"{path}()", Namespace(partial(_read_cells, cells), partial(_write_cell, cells))
    elif not isinstance(value, FunctionType | ModuleType) and not issubclass(kind, Enum | tuple):
        yield objects.name_of(kind), Namespace(partial(_read_class, kind), partial(setattr, kind))
        if objects.state_methods(value) and not (is_network(value) or is_equipment(value)):
            yield f"{path}{BESIDE_STATE}", _beside_state(value)


def _beside_state(owner: Any) -> Namespace:
    """The attributes that its methods of state do not name. An optimizer is tied to its model."""
    names = [name for pair in objects.STATE_METHODS for name in pair]
    methods = (vars(kind).get(name) for kind in type(owner).__mro__ for name in names)
    named = frozenset().union(*(words_in(e.__code__) for e in methods if type(e) is FunctionType))

    def read() -> dict[str, Any]:
        held = {} if named & {"__dict__", "vars"} else objects.attributes(owner)
        return {n: each for n, each in held.items() if not (n in named or is_remade(n, each))}

    def is_remade(name: str, each: Any) -> bool:
        return each is not first.get(name) and is_equipment(each) and not family_of(each)

    first = objects.attributes(owner)
    return Namespace(read, partial(objects.set_attribute, owner))


def _held_by(code: Any) -> dict[str, Any]:
    """What a method, a partial or a decorated function has taken along. It changes in place."""
    if isinstance(code, MethodType | BuiltinFunctionType):
        owner = code.__self__
        is_state = family_of(owner) or objects.is_users(_module_of(type(owner)))
        return {"self": owner} if is_state else {}
    if type(code) is partial and objects.is_users(getattr(code.func, "__globals__", {})):
        return {"function": code.func, "args": code.args, "keywords": code.keywords}
    if type(code) is not FunctionType:
        return {}
    held = {"function": vars(code).get("__wrapped__")}
    if objects.is_users(code.__globals__):
        held |= {"defaults": code.__defaults__, "keywords": code.__kwdefaults__}
    return {name: each for name, each in held.items() if each is not None}


def _module_of(kind: type) -> dict[str, Any]:
    return getattr(sys.modules.get(kind.__module__), "__dict__", {"__name__": "builtins"})


def _read_module(module: dict[str, Any], words: frozenset[str]) -> dict[str, Any]:
    read = globals_read_in(module) | words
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
