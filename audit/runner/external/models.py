"""Which of the objects that a loop tracks are its model, and so what its claims are about."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from audit.base.errors import InputError
from audit.runner.external.state import generators, objects

MODEL = "model"


def models_among(things: Mapping[str, Any]) -> dict[str, Any]:
    """By name. Of an agent's own object that has networks, it is those: `agent.actor`."""
    if MODEL in things and things[MODEL] is None:
        return {}
    candidates = {name: thing for name, thing in things.items() if not is_equipment(thing)}
    found = {name: thing for name, thing in candidates.items() if _holds(thing, is_network)}
    agents = {name: dict(_networks_of(thing, name)) for name, thing in candidates.items()}
    for networks in agents.values():
        found |= networks
    if MODEL not in things:
        arrays = {name: thing for name, thing in candidates.items() if _is_weights(thing)}
        tables = [name for name, thing in candidates.items() if _is_table(thing)]
        if arrays and tables and not found and all(each.ndim < 2 for each in arrays.values()):
            message = f"the model may be the table {tables[0]}, or the array {next(iter(arrays))}"
            raise InputError(message, "name what the policy reads: track(model=...)")
        found |= arrays
        found = found or {name: each for name, each in candidates.items() if _may_be_model(each)}
    elif not agents.get(MODEL):
        found[MODEL] = things[MODEL]
    if not found:
        names = ", ".join(things) or "nothing"
        raise InputError(
            f"none of what is tracked can be told apart as the model: {names}",
            "name what training changes and the policy reads: track(model=...). For a fixed "
            "policy, write track(model=None)",
        )
    return dict(sorted(found.items()))


def is_equipment(thing: Any) -> bool:
    """Whether it is a generator, or an optimizer or its scheduler or scaler."""
    marks = ("param_groups", "get_last_lr", "get_scale")
    return generators.is_generator(thing) or any(hasattr(thing, mark) for mark in marks)


def is_network(thing: Any) -> bool:
    return hasattr(type(thing), "named_parameters") and any(True for _ in thing.named_parameters())


def _is_own_object(thing: Any) -> bool:
    if objects.is_code(thing) or objects.is_environment(thing) or objects.state_methods(thing):
        return False
    return objects.is_plain(type(thing))


def _networks_of(owner: Any, path: str, above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    if not _is_own_object(owner) or id(owner) in above:
        return
    for name, each in objects.attributes(owner).items():
        if _holds(each, is_network) or (objects.is_tensor(each) and each.requires_grad):
            yield f"{path}.{name}", each
        else:
            yield from _networks_of(each, f"{path}.{name}", (*above, id(owner)))


def _is_weights(thing: Any) -> bool:
    if isinstance(thing, np.ndarray):
        return bool(thing.dtype.kind == "f")
    return hasattr(thing, "is_floating_point") and thing.is_floating_point()


def _is_table(thing: Any) -> bool:
    return isinstance(thing, defaultdict) and thing.default_factory is not int


def _may_be_model(thing: Any) -> bool:
    """A table or an agent's own object, and not counters by name, a log or a buffer."""
    if isinstance(thing, dict) and not (thing and all(isinstance(key, str) for key in thing)):
        return True
    if isinstance(thing, list) and thing:
        return True
    shaped = _holds(thing, lambda each: hasattr(each, "shape") or hasattr(each, "state_dict"))
    return shaped and not isinstance(thing, deque)


def _holds(thing: Any, test: Callable[[Any], bool], above: tuple[int, ...] = ()) -> bool:
    if isinstance(thing, dict | list | tuple) and not hasattr(thing, "state_dict"):
        inner = () if id(thing) in above else thing.values() if isinstance(thing, dict) else thing
        return any(_holds(each, test, (*above, id(thing))) for each in inner)
    return test(thing)
