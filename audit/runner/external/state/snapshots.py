"""Keeping in memory what an object is now, while an exam borrows it."""

from collections import deque
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from audit.runner.external.state import generators, objects


def snapshot(thing: Any, seen: set[int] | None = None) -> Callable[[], object]:
    """A function that makes it again what it is now, with the very same objects inside."""
    seen = set() if seen is None else seen
    if id(thing) in seen or objects.is_code(thing):
        return _nothing
    seen.add(id(thing))
    if family := generators.family_of(thing):
        return partial(generators.with_state, family, generators.get_state(thing), thing)
    if isinstance(thing, np.ndarray):
        return partial(np.copyto, thing, thing.copy()) if thing.flags.writeable else _nothing
    if objects.is_tensor(thing):
        return partial(thing.detach().copy_, thing.detach().clone())
    if methods := objects.state_methods(thing):
        return partial(methods[1], deepcopy(methods[0]()))
    if (parts := _parts(thing)) is None:
        return _nothing
    inner = [snapshot(each, seen) for each in parts.values()]

    def put_back() -> None:
        if isinstance(thing, dict | list | deque | set):
            thing.clear()
        if isinstance(thing, list | deque | set):
            (thing.update if isinstance(thing, set) else thing.extend)(parts.values())
        elif not isinstance(thing, tuple):
            put = thing.__setitem__ if isinstance(thing, dict) else _setter(thing)
            for key, each in parts.items():
                put(key, each)
        for each in inner:
            each()

    return put_back


def contents(thing: Any, above: tuple[int, ...] = ()) -> Any:
    """A copy of its values, for `still_has`."""
    if id(thing) in above or generators.family_of(thing) or objects.is_code(thing):
        return _nothing
    if isinstance(thing, np.ndarray) or objects.is_tensor(thing):
        return _raw(thing)
    if methods := objects.state_methods(thing):
        return contents(methods[0]())
    if (parts := _parts(thing)) is None:
        return thing
    return {key: contents(each, (*above, id(thing))) for key, each in parts.items()}


def still_has(thing: Any, before: Any) -> bool:
    """Generators may have been drawn from, and a `defaultdict` may have grown by being read."""
    if before is _nothing:
        return True
    if isinstance(thing, np.ndarray) or objects.is_tensor(thing):
        return bool(_raw(thing) == before)
    if methods := objects.state_methods(thing):
        return still_has(methods[0](), before)
    if not isinstance(before, dict):
        return bool(thing == before or (thing != thing and before != before))  # the last is for NaN
    parts = _parts(thing)
    if parts is None or (len(parts) != len(before) and not hasattr(thing, "__missing__")):
        return False
    return all(key in parts and still_has(parts[key], each) for key, each in before.items())


def _parts(thing: Any) -> Mapping[Any, Any] | None:
    if isinstance(thing, dict):
        return dict(thing)
    if isinstance(thing, list | tuple | deque | set):
        return dict(enumerate(thing))
    return objects.changing_attributes(thing) if objects.is_plain(type(thing)) else None


def _raw(array: Any) -> bytes:
    if objects.is_tensor(array):
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() and array.itemsize < 4 else array
    return np.asarray(array).tobytes()


def _setter(owner: Any) -> Callable[[str, Any], None]:
    return partial(objects.set_attribute, owner)


def _nothing() -> None:
    pass
