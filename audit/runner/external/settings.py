"""A program's own settings, as a declaration holds them."""

import math
import os
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from enum import Enum
from functools import partial
from types import FunctionType
from typing import Any

from audit.base.errors import InputError
from audit.base.hashing import canonical
from audit.declare.declaration import Declaration
from audit.declare.reader import Deviation
from audit.runner.experiment import Experiment
from audit.runner.external.state import objects

SEED = "seed"
_MOST_NESTED, _MOST_BYTES = 8, 1 << 16


class ModelSettings(dict[str, Any]):
    """Those that we read from a model. Its program may have more."""


def read_settings(given: Any) -> dict[str, Any]:
    """Of parsed arguments, a dataclass, a named tuple or a mapping."""
    if given is None:
        return {}
    if hasattr(given, "_asdict"):
        given = given._asdict()
    elif not isinstance(given, Mapping):
        if objects.is_code(given) or not (is_dataclass(given) or hasattr(given, "__dict__")):
            hint = "give parsed arguments, an instance of a dataclass, or a mapping"
            raise InputError(f"a {type(given).__name__} holds no settings", hint)
        given = _public(objects.attributes(given))
    settings: dict[str, Any] = describe(given)
    if len(canonical(settings)) > _MOST_BYTES:
        largest = max(settings, key=lambda name: len(canonical(settings[name])))
        raise InputError(f"the settings take over {_MOST_BYTES:,} bytes", f"leave out {largest}")
    return settings


def with_settings(experiment: Experiment, settings: Mapping[str, Any]) -> Experiment:
    """They join its `agent`. One that was declared with another value is a deviation."""
    values = experiment.declaration.as_json()
    declared = values["agent"]
    own = {f"{name}_" if name == "kind" else name: value for name, value in settings.items()}
    deviations = [
        Deviation(f"agent.{name}", declared[name], value)
        for name, value in own.items()
        if declared.get(name, value) != value
    ]
    declaration = Declaration.from_json(values | {"agent": declared | own})
    return replace(
        experiment, declaration=declaration, deviations=(*experiment.deviations, *deviations)
    )


def describe(value: Any, depth: int = 0) -> Any:
    """As JSON that is the same each time the program runs, so with no address in it."""
    inner = partial(describe, depth=depth + 1)
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, bool | int | str | None):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, type) or depth > _MOST_NESTED:
        return (value if isinstance(value, type) else type(value)).__name__
    if isinstance(value, Mapping):
        return {str(key): inner(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(inner, value))
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=repr)
    if hasattr(value, "tolist"):  # NumPy and torch
        return inner(value.tolist())
    if isinstance(value, partial):
        return inner([value.func, *value.args, value.keywords])
    if objects.is_code(value):
        numbers = _numbers_of(value) if isinstance(value, FunctionType) else ""
        return getattr(value, "__name__", type(value).__name__) + numbers
    if objects.is_plain(type(value)) and not hasattr(value, "named_parameters"):
        held = {name.lstrip("_"): each for name, each in objects.attributes(value).items()}
        return {"class": type(value).__name__} | inner(held)
    return type(value).__name__ if " at 0x" in str(value) else str(value)


def _numbers_of(function: FunctionType) -> str:
    """Those that a schedule was made with."""
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    numbers = [n for n in (*cells, *(function.__defaults__ or ())) if type(n) in (int, float)]
    return f"({', '.join(map(str, numbers))})" if numbers else ""


def _public(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not name.startswith("_")}
