"""The variables of the user's functions that are running a training loop.

A loop keeps its last observation and its count of steps in plain variables, which no call of ours
could change. They are read and written through its frame, as a debugger does.
"""

import ctypes
import dis
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from inspect import CO_OPTIMIZED
from itertools import chain, takewhile
from operator import itemgetter
from traceback import walk_stack
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from audit.runner.external.state import objects
from audit.runner.external.variables import Namespace

_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_NO_NEXT = ("RETURN_", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")
_VARIABLES = ("FAST", "NAME", "GLOBAL", "DEREF")
_COUNTING = ("enumerate", "zip")
_REMEMBERED = 1024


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
        self.site = [(frame.f_code, frame.f_lineno) for frame in self._frames[-1:]]
        """The line that is calling us."""

    def namespaces(self) -> dict[str, Namespace]:
        """Of the variables that may be read from here on, before they are next assigned."""
        found, repeats, modules = {}, Counter[str](), dict[str, tuple[Any, set[str]]]()
        for frame in self._frames:
            code, module = frame.f_code, frame.f_globals
            live = _live(code, frame.f_lasti) - {*_loop_targets(code, frame.f_lasti)}
            names = modules.setdefault(module.get("__name__", ""), (module, set()))[1]
            names.update(globals_read_by(code), globals_read_in(module))
            if not code.co_flags & CO_OPTIMIZED:
                names |= live
                continue
            repeats[code.co_name] += 1
            live = (live & {*code.co_varnames}) | {*code.co_cellvars, *code.co_freevars}
            read = partial(_read_locals, frame, sorted(live))
            title = code.co_name + "'" * (repeats[code.co_name] - 1)
            found[f"{title}()"] = Namespace(read, partial(_write_local, frame))
        for title, (module, names) in modules.items():
            found[title] = Namespace(partial(_read, module, sorted(names)), module.__setitem__)
        return found

    def everything(self) -> Iterator[tuple[str, Any]]:
        """Their variables and their modules', even those that will not be read again."""
        for frame in self._frames:
            yield from [*frame.f_globals.items(), *frame.f_locals.items()]

    def loops(self) -> set[tuple[FrameType, str]]:
        """The `for` loops that it is inside, each by its first variable."""
        return {(f, name) for f in self._frames for name in _loop_targets(f.f_code, f.f_lasti)}

    def loop_values(self) -> Iterator[tuple[CodeType, str, Any]]:
        """Of all the variables of those loops, each with its code and its name."""
        for frame in self._frames:
            for name in chain(*_loop_variables(frame.f_code, frame.f_lasti)):
                yield frame.f_code, name, frame.f_locals.get(name)

    def counters(self, but: set[tuple[FrameType, str]]) -> dict[str, Any]:
        """Of those loops. Only their own iterators can set them."""
        values = {name: frame.f_locals.get(name) for frame, name in self.loops() - but}
        return {name: values[name] for name in sorted(values) if type(values[name]) in (int, str)}

    def is_after_work(self, but: set[tuple[FrameType, str]]) -> bool:
        """Whether the calling line follows another call, in the body of the innermost `for`."""
        frame = self._frames[-1] if self._frames else None
        if frame is None or not any(each is frame for each, _ in self.loops() - but):
            return False
        before = [each for each in _instructions(frame.f_code) if each.offset < frame.f_lasti]
        start = max(e.offset for e in before if e.opname == "FOR_ITER" and e.argval > frame.f_lasti)
        calls = (each for each in before if each.offset > start and each.opname.startswith("CALL"))
        return any(_line(each) != frame.f_lineno for each in calls)


def outermost() -> FrameType | None:
    """Of the user's own code: a script, or a notebook's cell."""
    return next(iter(Frames()._frames), None)


def innermost() -> FrameType | None:
    """Of the user's own code, which may reach us through a progress bar."""
    return next(reversed(Frames()._frames), None)


def program_mentions(*words: str) -> bool:
    """Whether one of them is a name or a text in the user's own code."""
    modules = (vars(each) for each in list(sys.modules.values()) if type(each) is ModuleType)
    functions = (code for each in modules if objects.is_users(each) for code in _code_in(each))
    running = (frame.f_code for frame in Frames()._frames)
    return any(_words_in(code).intersection(words) for code in chain(running, functions))


@lru_cache(_REMEMBERED)
def _words_in(code: CodeType) -> frozenset[str]:
    constants = chain(code.co_consts, *(each for each in code.co_consts if type(each) is tuple))
    inner = (_words_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(code.co_names).union((e for e in constants if type(e) is str), *inner)


def counted_outside(frame: FrameType) -> str | None:
    """The name of `enumerate` or `zip`, if a `for` hands it what this frame is calling."""
    instructions = _instructions(frame.f_code)
    call = [each for each in instructions if each.offset <= frame.f_lasti][-1]
    following = next(each for each in instructions if each.offset > frame.f_lasti)
    line = (
        each.argval
        for each in instructions
        if _line(each) == _line(call) and each.offset < call.offset
    )
    named = next((name for name in line if name in _COUNTING), None)
    return None if following.opname in ("GET_ITER", "STORE_FAST", "STORE_NAME") else named


def counting_loop(frame: FrameType) -> str | None:
    """The name of `enumerate` or `zip`, if this frame is at a `for` over a call of it."""
    before = [each for each in _instructions(frame.f_code) if each.offset <= frame.f_lasti]
    if [each.opname for each in before[-3:]] not in (
        ["CALL", "GET_ITER", "FOR_ITER"],
        ["CALL_KW", "GET_ITER", "FOR_ITER"],
    ):
        return None
    starts = [
        each.positions and (each.positions.lineno, each.positions.col_offset) for each in before
    ]
    called = (
        each.argval for each, start in zip(before, starts, strict=True) if start == starts[-3]
    )
    return next((name for name in called if name in _COUNTING), None)


@lru_cache(_REMEMBERED)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def _line(instruction: dis.Instruction) -> int | None:
    return instruction.positions.lineno if instruction.positions else None


def is_breaking(frame: FrameType) -> bool:
    """Whether `break` or `return` is dropping a loop's iterator now, and not an exception."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("POP_TOP", "POP_ITER")


def _read(values: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _read_locals(frame: FrameType, names: list[str]) -> dict[str, Any]:
    return _read(frame.f_locals, names)


def _write_local(frame: FrameType, name: str, value: Any) -> None:
    frame.f_locals[name] = value
    if sys.version_info < (3, 13):  # until then, `f_locals` is a copy
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))


def _accesses(instruction: dis.Instruction) -> list[tuple[bool, str]]:
    """Whether it stores, and which variable. One instruction may do so twice."""
    words = instruction.opname.split("_")
    verbs = [word for word in words if word in ("LOAD", "STORE", "DELETE")]
    if not any(word in _VARIABLES for word in words):
        return []
    names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
    return [(verb == "STORE", name) for verb, name in zip(verbs, names, strict=False)]


@lru_cache(_REMEMBERED)
def _live(code: CodeType, offset: int) -> frozenset[str]:
    """The names that some path from this instruction reads before it assigns them."""
    instructions = list(dis.get_instructions(code))
    index = {each.offset: number for number, each in enumerate(instructions)}
    accesses = [_accesses(each)[::-1] for each in instructions]
    table = vars(dis.Bytecode(code))["exception_entries"]
    handlers = [
        [index[e.target] for e in table if e.start <= each.offset < e.end] for each in instructions
    ]
    live: list[frozenset[str]] = [frozenset()] * (len(instructions) + 1)
    changed = True
    while changed:
        changed = False
        for number, each in reversed(list(enumerate(instructions))):
            names = frozenset() if each.opname.startswith(_NO_NEXT) else live[number + 1]
            if each.opcode in _JUMPS:
                names |= live[index[each.argval]]
            for stores, name in accesses[number]:
                names = names - {name} if stores else names | {name}
            names = names.union(*(live[handler] for handler in handlers[number]))
            changed |= names != live[number]
            live[number] = names
    return live[index[max(each for each in index if each <= offset)]]


def _loop_variables(code: CodeType, offset: int) -> Iterator[list[str]]:
    """Those of each `for` whose body this instruction is in."""
    instructions = _instructions(code)
    for number, each in enumerate(instructions):
        if each.opname == "FOR_ITER" and each.offset + 4 < offset < each.argval:
            rest = (later for later in instructions[number + 1 :] if "UNPACK" not in later.opname)
            head = takewhile(lambda later: later.opname.startswith("STORE"), rest)
            accesses = (access for later in head for access in _accesses(later))
            yield [name for _, name in takewhile(itemgetter(0), accesses)]


@lru_cache(_REMEMBERED)
def _loop_targets(code: CodeType, offset: int) -> list[str]:
    """The first variable of each `for` whose body this instruction is in."""
    instructions, targets = _instructions(code), []
    for number, each in enumerate(instructions):
        if each.opname == "FOR_ITER" and each.offset + 4 < offset < each.argval:
            accesses = (access for later in instructions[number:] for access in _accesses(later))
            targets.append(next(name for stores, name in accesses if stores))
    return targets


@lru_cache(_REMEMBERED)
def globals_read_by(code: CodeType) -> frozenset[str]:
    own = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    inner = (globals_read_by(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(own).union(*inner)


def globals_read_in(module: dict[str, Any]) -> frozenset[str]:
    return frozenset().union(*map(globals_read_by, _code_in(module)))


def _code_in(module: dict[str, Any]) -> Iterator[CodeType]:
    """Of its functions and methods. In a notebook, each cell is code of its own."""
    for value in list(module.values()):
        for each in vars(value).values() if isinstance(value, type) else [value]:
            if type(each) is FunctionType and each.__globals__ is module:
                yield each.__code__
