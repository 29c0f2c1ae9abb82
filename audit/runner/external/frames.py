"""The variables of the user's functions that are running a training loop.

A loop keeps its last observation and its count of steps in plain variables, which no call of ours
could change. They are read and written through its frame, as a debugger does.
"""

import ctypes
import gc
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from inspect import CO_OPTIMIZED
from itertools import chain
from numbers import Integral
from traceback import walk_stack
from types import CodeType, FrameType, GeneratorType, ModuleType
from typing import Any

from audit.runner.external import bytecode
from audit.runner.external.state import objects
from audit.runner.external.variables import Namespace


class Frames:
    """Those of the user's own code that are on the stack now, outermost first."""

    def __init__(self) -> None:
        self._frames: list[FrameType] = []
        for frame, _ in walk_stack(sys._getframe()):
            if objects.is_users(frame.f_globals):
                self._frames.insert(0, frame)
                if (
                    frame.f_globals.get("__name__") == "__main__"
                    and frame.f_code.co_name == "<module>"
                ):
                    break  # beyond the script there is only what launched it, such as a debugger
        self.site = [(frame.f_code, frame.f_lineno) for frame in self._frames]
        """The lines that are calling us."""

    def namespaces(self) -> dict[str, Namespace]:
        """Of the variables that may be read from here on, before they are next assigned."""
        found, repeats = {}, Counter[str]()
        modules: dict[str, tuple[Any, set[str]]] = {}
        scripts: dict[str, tuple[set[str], set[str]]] = {}
        for frame in self._frames:
            code, module, loops = frame.f_code, frame.f_globals, dict(_loops_in(frame))
            counters = {name for name, value in loops.items() if value is not None}
            live = bytecode.live_names(code, frame.f_lasti) - counters
            roles, title = (bytecode.assigned_later(frame), {*loops}), module.get("__name__", "")
            names = modules.setdefault(title, (module, set()))[1]
            names.update(bytecode.globals_read_by(code), bytecode.globals_read_in(module))
            if not code.co_flags & CO_OPTIMIZED:
                names |= live
                scripts[title] = roles
                continue
            repeats[code.co_name] += 1
            live = (live & {*code.co_varnames}) | {*code.co_cellvars, *code.co_freevars}
            read = partial(_read_locals, frame, sorted(live))
            title = code.co_name + "'" * (repeats[code.co_name] - 1)
            found[f"{title}()"] = Namespace(read, partial(_write_local, frame), *roles)
        for title, (module, names) in modules.items():
            read = partial(_read, module, sorted(names))
            found[title] = Namespace(read, module.__setitem__, *scripts.get(title, ()))
        return found

    def everything(self) -> Iterator[tuple[str, Any]]:
        """Their variables and their modules', even those that will not be read again."""
        for frame in self._frames:
            yield from [*frame.f_globals.items(), *frame.f_locals.items()]

    def loops(self) -> set[tuple[FrameType, str]]:
        """The `for` loops that it is inside, each by its first variable."""
        return {(f, name) for f in self._frames for name, _ in _loops_in(f)}

    def loop_values(self) -> Iterator[tuple[CodeType, str, Any]]:
        """Of all the variables of those loops, each with its code and its name."""
        for frame in self._frames:
            for name in chain(*bytecode.loop_variables(frame.f_code, frame.f_lasti)):
                yield frame.f_code, name, frame.f_locals.get(name)

    def counters(self, but: set[tuple[FrameType, str]]) -> dict[str, Any]:
        """Of those loops. Only their own iterators can set them. None tells no place in a loop."""
        found = [each for f in self._frames for each in _loops_in(f) if (f, each[0]) not in but]
        uses = Counter(name for name, _ in found)
        return {name: value if uses[name] == 1 else None for name, value in found}

    def is_after_work(self, but: set[tuple[FrameType, str]]) -> bool:
        """Whether the calling line follows another call, in the body of the innermost `for`."""
        frame = self._frames[-1] if self._frames else None
        if frame is None or not any(each is frame for each, _ in self.loops() - but):
            return False
        return bytecode.follows_a_call(frame)


def _loops_in(frame: FrameType) -> Iterator[tuple[str, int | str | None]]:
    """The first variable of each `for` that it is inside, with its value if that could count."""
    for name, *_ in bytecode.loop_variables(frame.f_code, frame.f_lasti):
        first, *attributes = name.split(".")
        value = frame.f_locals.get(first, frame.f_globals.get(first))
        for each in attributes:
            value = getattr(value, each, None)
        value = int(value) if isinstance(value, Integral) else value
        yield name, value if type(value) in (int, str) else None
    if counting := bytecode.counting_loop(frame):  # over a generator that is calling us
        yield f"{counting}()", None


def variables_of_generator(items: object) -> Namespace:
    """The numbers and arrays that the user's generator carries from one item to the next.

    A resume runs it up to its item before the model is restored, so it may have computed others.
    """
    held = gc.get_referents(items) if type(items) is enumerate else [items]
    frames = (each.gi_frame for each in held if type(each) is GeneratorType)
    frame = next((each for each in frames if each and objects.is_users(each.f_globals)), None)
    if frame is None:
        return Namespace(dict, lambda *_: None)

    def read() -> dict[str, Any]:
        code = frame.f_code
        live = bytecode.live_names(code, frame.f_lasti) & {*code.co_varnames, *code.co_cellvars}
        values = _read_locals(frame, sorted(live & bytecode.assigned_in_loop(frame)))
        return {n: v for n, v in values.items() if objects.is_value(v) or hasattr(v, "dtype")}

    return Namespace(read, partial(_write_local, frame))


def outermost() -> FrameType | None:
    """Of the user's own code: a script, or a notebook's cell."""
    return next(iter(Frames()._frames), None)


def innermost() -> FrameType | None:
    """Of the user's own code, which may reach us through a progress bar."""
    return next(reversed(Frames()._frames), None)


def program_words() -> frozenset[str]:
    """The names and texts in the user's own code."""
    modules = (vars(each) for each in list(sys.modules.values()) if type(each) is ModuleType)
    functions = (
        code for each in modules if objects.is_users(each) for code in bytecode.code_in(each)
    )
    running = (frame.f_code for frame in Frames()._frames)
    return frozenset().union(*map(bytecode.words_in, chain(running, functions)))


def _read(values: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _read_locals(frame: FrameType, names: list[str]) -> dict[str, Any]:
    return _read(frame.f_locals, names)


def _write_local(frame: FrameType, name: str, value: Any) -> None:
    frame.f_locals[name] = value
    if sys.version_info < (3, 13):  # until then, `f_locals` is a copy
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))
