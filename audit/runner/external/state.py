"""Storing a user's objects without pickle: arrays as safetensors, and the rest as JSON beside them.

`capture` reads an object into a tree of plain values and arrays, and `restore` puts such a tree
back into the same object. Torch is used only if the user has imported it.
"""

import json
import random
from collections import deque
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import safetensors.numpy

from audit.base.errors import InputError
from audit.runner.external.generators import is_generator

_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "deque": deque}


def capture(thing: Any) -> Any:
    if hasattr(thing, "state_dict"):
        return thing.state_dict()
    if isinstance(thing, np.random.Generator):
        return thing.bit_generator.state
    if isinstance(thing, random.Random):
        return thing.getstate()
    if hasattr(thing, "get_state"):  # torch.Generator, numpy.random.RandomState
        return thing.get_state()
    if isinstance(thing, dict):
        return {key: capture(each) for key, each in thing.items()}
    if type(thing) in (list, tuple):
        return type(thing)(map(capture, thing))
    return thing


def can_restore(thing: Any) -> bool:
    """Whether it can be changed in place, so that the user's own name for it sees the change."""
    if isinstance(thing, tuple):
        return bool(thing) and all(map(can_restore, thing))
    if isinstance(thing, np.ndarray):
        return thing.flags.writeable
    kinds = dict, list, deque, set, np.random.Generator, random.Random
    return isinstance(thing, kinds) or any(
        hasattr(thing, method) for method in ("load_state_dict", "set_state", "copy_")
    )


def restore(thing: Any, tree: Any) -> None:
    if hasattr(thing, "load_state_dict"):
        thing.load_state_dict(tree)
    elif isinstance(thing, np.random.Generator):
        thing.bit_generator.state = tree
    elif isinstance(thing, random.Random):
        thing.setstate(tree)
    elif hasattr(thing, "set_state"):
        thing.set_state(tree)
    elif isinstance(thing, dict):
        for key in thing.keys() - tree.keys():
            del thing[key]
        for key, value in tree.items():
            _restore_item(thing, key, thing.get(key), value)
    elif isinstance(thing, list | tuple) and len(thing) == len(tree):
        for index, value in enumerate(tree):
            _restore_item(thing, index, thing[index], value)
    elif isinstance(thing, np.ndarray):
        thing[...] = tree
    elif hasattr(thing, "copy_"):
        thing.detach().copy_(tree)
    else:
        thing.clear()
        (thing.update if isinstance(thing, set) else thing.extend)(tree)


def snapshot(thing: Any) -> Callable[[], object]:
    """A function that makes it again what it is now, with the very same objects inside."""
    if hasattr(thing, "state_dict") or not isinstance(thing, dict | list | tuple | deque | set):
        if not can_restore(thing):
            return lambda: None
        is_tensor = hasattr(thing, "detach")
        return partial(
            restore, thing, thing.detach().clone() if is_tensor else deepcopy(capture(thing))
        )
    items = list(thing.items() if isinstance(thing, dict) else thing)
    inner = list(map(snapshot, thing.values() if isinstance(thing, dict) else thing))

    def put_back() -> None:
        if isinstance(thing, dict):
            thing.clear()
            thing.update(dict(items))
        elif not isinstance(thing, tuple):
            thing.clear()
            (thing.update if isinstance(thing, set) else thing.extend)(items)
        for each in inner:
            each()

    return put_back


def matches(thing: Any, tree: Any) -> bool:
    """Whether it still holds this stored tree. Generators may have been drawn from."""
    if isinstance(thing, np.ndarray):
        return isinstance(tree, np.ndarray) and thing.tobytes() == tree.tobytes()
    if is_generator(thing):
        return True
    if hasattr(thing, "state_dict") or hasattr(thing, "get_state"):
        return matches(capture(thing), tree)
    if isinstance(thing, Mapping):
        grows_when_read = hasattr(thing, "__missing__")  # a defaultdict
        if not isinstance(tree, dict) or (len(thing) != len(tree) and not grows_when_read):
            return False
        return all(key in thing and matches(thing[key], value) for key, value in tree.items())
    if isinstance(thing, list | tuple | deque):
        same_length = isinstance(tree, list | tuple | deque) and len(thing) == len(tree)
        return same_length and all(map(matches, thing, tree))
    if hasattr(thing, "detach"):
        now = thing.detach().cpu()
        return _fits(now, tree) and bool(
            now.equal(tree) or now.nan_to_num().equal(tree.nan_to_num())
        )
    return bool(thing == tree or (thing != thing and tree != tree))  # the last is for NaN


def dump(tree: Any, name: str) -> bytes:
    """A safetensors file whose tensors have their usual names, such as `0.weight`."""
    arrays: dict[str, Any] = {}
    metadata = {"tree": json.dumps(_flatten(tree, "", arrays, name), separators=(",", ":"))}
    if all(isinstance(each, np.ndarray) for each in arrays.values()):
        return safetensors.numpy.save(arrays, metadata)
    import torch
    from safetensors.torch import save

    return save({key: torch.as_tensor(each) for key, each in arrays.items()}, metadata)


def load(data: bytes) -> Any:
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    text = header["__metadata__"]["tree"]
    if '{"tensor":' not in text:
        return _rebuild(json.loads(text), safetensors.numpy.load(data))
    from safetensors.torch import load as load_tensors

    return _rebuild(json.loads(text), load_tensors(data))


def _restore_item(container: Any, key: Any, old: Any, tree: Any) -> None:
    if can_restore(old) and _fits(old, tree):
        restore(old, tree)
    else:
        container[key] = tree


def _fits(old: Any, tree: Any) -> bool:
    """An array that has changed its shape, or a container that is now a number, is replaced."""
    if hasattr(old, "shape"):
        return bool(old.shape == getattr(tree, "shape", None) and old.dtype == tree.dtype)
    if isinstance(old, tuple):
        return isinstance(tree, tuple) and len(old) == len(tree) and all(map(_fits, old, tree))
    return not isinstance(old, dict | list | deque | set) or isinstance(old, type(tree))


def _flatten(value: Any, path: str, arrays: dict[str, Any], name: str) -> Any:
    """Every JSON object in the result is a tag, with one key that says what it stands for."""

    def inner(key: object, each: Any) -> Any:
        return _flatten(each, f"{path}.{key}" if path else str(key), arrays, name)

    def store(tag: str, array: Any) -> dict[str, str]:
        key = path or name
        while key in arrays:
            key += "_"
        arrays[key] = array
        return {tag: key}

    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return store(
            "array" if isinstance(value, np.ndarray) else "scalar", np.array(value, order="C")
        )
    if hasattr(value, "detach"):
        return store("tensor", value.detach().cpu().contiguous().clone())
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return store("bytes", np.frombuffer(value, np.uint8).copy())
    if isinstance(value, Mapping):
        return {"dict": [[inner("key", key), inner(key, each)] for key, each in value.items()]}
    if isinstance(value, list):
        return [inner(index, each) for index, each in enumerate(value)]
    for tag, kind in _CONTAINERS.items():
        if isinstance(value, kind):
            items = sorted(value, key=repr) if tag == "set" else value
            return {tag: [inner(index, each) for index, each in enumerate(items)]}
    place = f"{name}.{path}" if path else name
    raise InputError(
        f"cannot store {place}, which is a {type(value).__name__}",
        "nothing is pickled: give it state_dict() and load_state_dict(), or use plain values",
    )


def _rebuild(node: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(node, list):
        return [_rebuild(each, arrays) for each in node]
    if not isinstance(node, dict):
        return node
    ((tag, inner),) = node.items()
    if tag == "dict":
        return dict(_rebuild(inner, arrays))
    if tag in _CONTAINERS:
        return _CONTAINERS[tag](_rebuild(inner, arrays))
    if tag == "tensor":
        return arrays[inner].clone()
    array = np.asarray(arrays[inner]).copy()
    return array.tobytes() if tag == "bytes" else array[()] if tag == "scalar" else array
