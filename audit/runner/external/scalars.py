"""Picking up the scalars that a program writes for TensorBoard."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

from audit.base.errors import InputError

Log = Callable[[Mapping[str, Any], int | None], None]

_MODULES = ("torch.utils.tensorboard.writer", "tensorboardX.writer")
_logs: list[Log] = []
"""Of the open runs. The newest gets the scalars."""
_originals: dict[tuple[type, str], Any] = {}


@contextmanager
def picking_up(log: Log) -> Iterator[None]:
    """From every writer, also one that is made later."""
    _logs.append(log)
    listen()
    try:
        yield
    finally:
        _logs.remove(log)
        while _originals and not _logs:
            (kind, name), original = _originals.popitem()
            setattr(kind, name, original)


def listen() -> None:
    """To each kind of writer that the program has imported by now."""
    for kind in _writers() if _logs else ():
        for name, read in (("add_scalar", _one), ("add_scalars", _several)):
            if (kind, name) not in _originals:
                _originals[kind, name] = getattr(kind, name)
                setattr(kind, name, _logging_too(getattr(kind, name), read))


def _writers() -> list[type]:
    return [sys.modules[name].SummaryWriter for name in _MODULES if name in sys.modules]


def _logging_too(method: Callable[..., Any], read: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def add(writer: Any, *arguments: Any, **options: Any) -> Any:
        result = method(writer, *arguments, **options)
        with suppress(InputError):  # what TensorBoard takes must not fail the program
            if _logs:
                _logs[-1](*read(*arguments, **options))
        return result

    return add


def _one(tag: str, scalar_value: Any, global_step: Any = None, *_: Any, **__: Any) -> Any:
    return {tag: scalar_value}, global_step


def _several(
    main_tag: str, tag_scalar_dict: Any, global_step: Any = None, *_: Any, **__: Any
) -> Any:
    return {f"{main_tag}/{tag}": value for tag, value in tag_scalar_dict.items()}, global_step
