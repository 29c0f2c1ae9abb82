"""What kind of thing a user's object is."""

import logging
import sys
import sysconfig
from collections.abc import Callable
from enum import Enum
from functools import cache, partial
from pathlib import Path, PurePath
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, TypeVar

import gymnasium
import numpy as np

from audit.base.classes import subclasses

T = TypeVar("T")

ATOMS = {type(None), bool, int, float, str}
VALUES = np.generic, np.dtype, bytes, complex, range, Enum, PurePath, frozenset
_CODE = FunctionType, BuiltinFunctionType, MethodType, ModuleType, type, partial, np.ufunc
_WRITTEN_IN_PYTHON, _IMMUTABLE = 1 << 9, 1 << 8  # of a type's flags
_DATA_MODULES = ("argparse", "collections", "fractions", "types")
STATE_METHODS = (("state_dict", "load_state_dict"), ("get_state", "set_state"))
_ENVIRONMENTS = gymnasium.Env, gymnasium.vector.VectorEnv
_RL_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib")
_CONSTANT_IN_ENVIRONMENTS = {
    *("spec", "_cached_spec", "metadata", "_metadata", "env_fns"),
    *("_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs", "step", "reset", "close"),
}
_GENERATORS_OF_SPACES = ("_np_random", "spaces", "feature_space")


def _for_each_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """`cache`, whose own signature takes no class."""
    return cache(function)


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_code(value: Any) -> bool:
    """A function, class or module, which the program makes again each time that it runs."""
    return isinstance(value, _CODE) or type(value).__name__ == "_ArrayFunctionDispatcher"


def is_output(value: Any) -> bool:
    """A logger or a TensorBoard writer, which holds nothing that training reads."""
    return isinstance(value, logging.Logger) or type(value).__name__ == "SummaryWriter"


def is_value(value: Any) -> bool:
    """Whether it cannot change, so that only what holds it can be restored."""
    return type(value) in ATOMS or isinstance(value, VALUES)


def is_environment(value: Any) -> bool:
    return isinstance(value, _ENVIRONMENTS) or hasattr(type(value), "step_wait")


def state_methods(value: Any) -> tuple[Any, Any] | None:
    """Those with which it gives and takes its own state."""
    if is_environment(value) and "processes" in vars(value):
        return partial(_generators_of_workers, value), partial(_give_workers, value)
    if not isinstance(value, _ENVIRONMENTS):
        for names in STATE_METHODS:
            if all(hasattr(type(value), name) for name in names):
                return getattr(value, names[0]), getattr(value, names[1])
    return None


def _generators_of_workers(vector: Any) -> tuple[Any, list[Any]]:
    """Of one that is not recorded. An evaluation resets it, so these are all of its state."""
    return vars(vector).get("_seeds"), [] if vector.closed else list(vector.get_attr("np_random"))


def _give_workers(vector: Any, state: tuple[Any, list[Any]]) -> None:
    seeds, generators = state
    if hasattr(vector, "remotes"):  # Stable-Baselines3's, which keeps the seeds of its next reset
        vector._seeds = seeds
        for index, each in enumerate(generators):
            vector.set_attr("np_random", each, index)
    elif generators:
        vector.set_attr("np_random", generators)


@_for_each_class
def is_plain(kind: type) -> bool:
    """Whether its attributes are all of an instance's state, and none is the system's."""
    library = kind.__module__.partition(".")[0]
    if kind is object or (library in sys.stdlib_module_names and library not in _DATA_MODULES):
        return False
    return all(
        base in (object, SimpleNamespace)
        or base.__module__ == "typing"
        or (
            base.__flags__ & (_WRITTEN_IN_PYTHON | _IMMUTABLE) == _WRITTEN_IN_PYTHON
            and not isinstance(vars(base).get("__new__"), BuiltinFunctionType)
        )
        for base in kind.__mro__
    )


@_for_each_class
def may_be_held_in_part(kind: type) -> bool:
    """Whether some of its attributes are worth restoring without the others, such as a file."""
    if issubclass(kind, _ENVIRONMENTS) or kind.__module__.partition(".")[0] in _RL_LIBRARIES:
        return True
    return is_users(vars(sys.modules.get(kind.__module__, sys.modules["__main__"])))


def attributes(value: Any) -> dict[str, Any]:
    """Of an instance, slots included."""
    found = dict(getattr(value, "__dict__", ()))
    found.update(
        (name, getattr(value, name)) for name in _slots(type(value)) if hasattr(value, name)
    )
    if isinstance(value, _ENVIRONMENTS):
        return {name: found[name] for name in found if name not in _CONSTANT_IN_ENVIRONMENTS}
    return found


def set_attribute(owner: Any, name: str, value: Any) -> None:
    """Past any `__setattr__`, so that a frozen dataclass or a torch module takes it as it is."""
    if name in _slots(type(owner)):
        object.__setattr__(owner, name, value)
    else:
        vars(owner)[name] = value


def changing_attributes(value: Any) -> dict[str, Any]:
    """Of an instance that the program makes again. A space's bounds can be as large as a screen."""
    if type(value).__module__.startswith("tqdm."):
        return {"n": getattr(value, "n", 0)}
    if isinstance(value, gymnasium.Space):
        return {name: each for name, each in vars(value).items() if name in _GENERATORS_OF_SPACES}
    return attributes(value)


def name_of(code: Any) -> str:
    return f"{code.__module__}:{code.__qualname__}"


def named(name: str) -> Any:
    """The class or function of this name among those that the program has. Nothing is imported."""
    module, _, qualified = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in qualified.split("."):
        found = getattr(found, part, None)
    if is_code(found):
        return found
    # A class that was made inside a function, or has another name than its variable.
    alike = [kind for kind in subclasses(object) if kind.__qualname__ == qualified]
    return next((kind for kind in reversed(alike) if kind.__module__ == module), None)


def is_users(module: dict[str, Any]) -> bool:
    """Whether the module with these globals is the user's own, and no installed library's."""
    name, file = str(module.get("__name__")), module.get("__file__")
    if name.partition(".")[0] == "audit":
        return False
    return not is_installed(file) if file else name == "__main__"


@cache
def is_installed(file: str) -> bool:
    path = Path(file).resolve()
    places = (Path(sysconfig.get_path(name)).resolve() for name in ("scripts", "stdlib"))
    return any(map(path.is_relative_to, places)) or any(
        part in ("site-packages", "dist-packages") for part in path.parts
    )


@_for_each_class
def _slots(kind: type) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, each in vars(base).items()
        if isinstance(each, MemberDescriptorType)
    ]
