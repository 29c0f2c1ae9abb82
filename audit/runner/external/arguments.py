"""Telling apart what a program does not: runs that share a declaration, settings and a seed.

Otherwise a second configuration would go on with the first one's run, or be given its weights.
"""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from enum import Enum
from pathlib import Path
from types import CodeType
from typing import Any

from audit.base.errors import InputError
from audit.declare.design import is_incidental
from audit.runner.external.first_values import OtherSettingsError, changed_paths, in_words, is_date
from audit.runner.external.frames import Frames, outermost
from audit.runner.external.settings import SEED, describe
from audit.runner.external.state import objects

COMMAND_LINE = "the command line"

_SETTINGS = ("args", "arguments", "cfg", "config", "hparams", "options", "opts", "settings")
_NO_SETTINGS = ("out", "output", "quiet", "resume", "verbose")
_PLAIN = int, float, str, Enum, os.PathLike, type(None)
_FOLDERS = re.compile(r"(?:ckpt|model|tb|work)s?_?(?:dir|folder)")
_MOST_NESTED, _MOST_ITEMS = 4, 256

_turns: dict[Path, dict[tuple[CodeType, str], str]] = {}
"""For each run that this process has started, the variables of the loops around that call."""


def program_arguments() -> dict[str, Any]:
    """Its parsed arguments as numbers and text, and the command line if it is a script."""
    found = {
        path: plain if isinstance(plain := describe(each), int | float) else repr(plain)
        for name, value in Frames().everything()
        if issubclass(type(value), Namespace)
        or (str(name).lower() in _SETTINGS and is_dataclass(type(value)))
        for path, each in _leaves(name, value, _MOST_NESTED)
    }
    script = frame.f_globals if (frame := outermost()) else {}
    if script.get("__name__") == "__main__" and "__file__" in script:
        found[COMMAND_LINE] = repr(" ".join(sys.argv[1:]))
    return found


def refuse_other_arguments(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Where arguments are parsed, they decide, and not how they were typed."""
    changed = changed_paths(before, now)
    if now.keys() != {COMMAND_LINE}:
        changed = [
            path
            for path in changed
            if _may_change_training(path)
            and not (_seems_generated(path, before) and _seems_generated(path, now))
        ]
    if changed:
        raise OtherSettingsError(in_words(changed, before, now))


def refuse_second_turn(run: Path, is_finished: bool) -> None:
    """A loop may come back to a run to finish it, and not to take it for another."""
    now = {(code, name): _in_brief(value) for code, name, value in Frames().loop_values()}
    before = _turns.get(run, {})
    if is_finished and (changed := [key for key in now if before.get(key, now[key]) != now[key]]):
        key = min(changed, key=lambda each: each[1])
        raise InputError(
            f"{run} was trained when {key[1]} was {before[key]}, and now that is {now[key]}",
            "tell runs apart: give audit.start or AuditCallback another seed=, or other settings=",
        )
    _turns[run] = now


def _leaves(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Namespace) or is_dataclass(type(value)):
        value = objects.attributes(value)
    if type(value) is dict and depth and len(value) <= _MOST_ITEMS:
        for key, each in value.items():
            yield from _leaves(f"{path}.{key}", each, depth - 1)
    items = value if type(value) in (list, tuple) else [value]
    if len(items) <= _MOST_ITEMS and all(isinstance(each, _PLAIN) for each in items):
        yield path, value


def _in_brief(value: Any) -> str:
    """The same each time that the program runs, so with no address in it."""
    plain = [describe(each) for _, each in _leaves("", value, _MOST_NESTED)]
    return ", ".join(map(repr, plain)) or getattr(value, "__name__", type(value).__name__)


def _may_change_training(path: str) -> bool:
    key = path.rpartition(".")[2]
    is_output = key in _NO_SETTINGS or _FOLDERS.fullmatch(key)
    return key == SEED or not (path == COMMAND_LINE or is_output or is_incidental(path))


def _seems_generated(path: str, arguments: Mapping[str, Any]) -> bool:
    """As a time, an id or a host's name is, which a program may put among its arguments."""
    value = arguments[path]
    if str(value).strip("'") in arguments.get(COMMAND_LINE, ""):
        return False
    if not isinstance(value, str):
        return is_date(value)
    return not value.startswith("[") and sum(map(str.isdigit, value)) > 1
