"""What the compiled code of a user's program says of its loops and variables."""

import dis
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from inspect import unwrap
from itertools import chain, dropwhile, takewhile
from operator import itemgetter
from types import CodeType, FrameType, FunctionType
from typing import Any

_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_NO_NEXT = ("RETURN_", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")
_VARIABLES = ("FAST", "NAME", "GLOBAL", "DEREF")
_COUNTING = ("enumerate", "zip")
_UNPACKING = re.compile("UNPACK_|POP_TOP")
_REMEMBERED = 1024


@lru_cache(_REMEMBERED)
def live_names(code: CodeType, offset: int) -> frozenset[str]:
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


@lru_cache(_REMEMBERED)
def loop_variables(code: CodeType, offset: int) -> list[list[str]]:
    """Those of each `for` whose body this instruction is in."""
    instructions, found = _instructions(code), []
    for number, each in enumerate(instructions):
        rest = (later for later in instructions[number + 1 :] if not _UNPACKING.match(later.opname))
        if each.opname == "FOR_ITER" and each.offset + 4 < offset < each.argval:
            found.append(_assigned(list(rest)))
        elif each.opname == "GET_ANEXT" and each.offset < offset:
            stores = list(dropwhile(lambda later: not later.opname.startswith("STORE"), rest))
            if any(later.opname == "END_ASYNC_FOR" and later.offset > offset for later in stores):
                found.append(_assigned(stores))
    return found


def assigned_later(frame: FrameType) -> set[str]:
    return _stored_by(each for each in _instructions(frame.f_code) if each.offset > frame.f_lasti)


def assigned_in_loop(frame: FrameType) -> set[str]:
    """By any loop that it is inside."""
    instructions = _instructions(frame.f_code)
    jumps = (each for each in instructions if each.opcode in _JUMPS)
    spans = [(j.argval, j.offset) for j in jumps if j.argval <= frame.f_lasti <= j.offset]
    return _stored_by(e for e in instructions if any(a <= e.offset <= z for a, z in spans))


def follows_a_call(frame: FrameType) -> bool:
    """Whether its line does, in the body of the innermost `for`."""
    before = [each for each in _instructions(frame.f_code) if each.offset < frame.f_lasti]
    loops = (each for each in before if each.opname == "FOR_ITER" and each.argval > frame.f_lasti)
    start = max((each.offset for each in loops), default=frame.f_lasti)
    calls = (each for each in before if each.offset > start and each.opname.startswith("CALL"))
    return any(_line(each) != frame.f_lineno for each in calls)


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


def is_breaking(frame: FrameType) -> bool:
    """Whether `break` or `return` is dropping a loop's iterator now, and not an exception."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("POP_TOP", "POP_ITER")


@lru_cache(_REMEMBERED)
def globals_read_by(code: CodeType) -> frozenset[str]:
    own = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    inner = (globals_read_by(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(own).union(*inner)


def globals_read_in(module: dict[str, Any]) -> frozenset[str]:
    return frozenset().union(*map(globals_read_by, code_in(module)))


@lru_cache(_REMEMBERED)
def words_in(code: CodeType) -> frozenset[str]:
    constants = chain(code.co_consts, *(each for each in code.co_consts if type(each) is tuple))
    inner = (words_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(code.co_names).union((e for e in constants if type(e) is str), *inner)


def code_in(module: dict[str, Any]) -> Iterator[CodeType]:
    """Of its functions and methods. In a notebook, each cell is code of its own."""
    for value in list(module.values()):
        for each in vars(value).values() if isinstance(value, type) else [value]:
            may_wrap = type(each) in (FunctionType, staticmethod, classmethod)
            for function in (each, may_wrap and unwrap(each)):
                if type(function) is FunctionType and function.__globals__ is module:
                    yield function.__code__


def _stored_by(instructions: Iterable[dis.Instruction]) -> set[str]:
    return {name for stores, name in chain(*map(_accesses, instructions)) if stores}


def _assigned(instructions: list[dis.Instruction]) -> list[str]:
    """The variables that these begin by assigning, or else an attribute, as `self.step`."""
    stores = takewhile(lambda each: each.opname.startswith("STORE"), instructions)
    accesses = chain(*map(_accesses, stores))
    if names := [name for _, name in takewhile(itemgetter(0), accesses)]:
        return names
    last = next(n for n, each in enumerate(instructions) if each.opname.startswith("STORE"))
    return [".".join(str(each.argval) for each in instructions[: last + 1] if each.argval)]


@lru_cache(_REMEMBERED)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def _line(instruction: dis.Instruction) -> int | None:
    return instruction.positions.lineno if instruction.positions else None


def _accesses(instruction: dis.Instruction) -> list[tuple[bool, str]]:
    """Whether it stores, and which variable. One instruction may do so twice."""
    words = instruction.opname.split("_")
    verbs = [word for word in words if word in ("LOAD", "STORE", "DELETE")]
    if not any(word in _VARIABLES for word in words):
        return []
    names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
    return [(verb == "STORE", name) for verb, name in zip(verbs, names, strict=False)]
