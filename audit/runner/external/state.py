"""Storing a user's objects without pickle: arrays as safetensors, and the rest as JSON beside them.

`capture` reads an object into a tree of plain values and arrays, and `restore` puts such a tree
back into the same object. Torch is used only if the user has imported it.
"""

import json
import random
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.numpy

from audit.base.errors import InputError

_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "deque": deque}


class GlobalGenerators:
    """Python's, NumPy's and torch's own generators, as one object to track."""

    def state_dict(self) -> dict[str, Any]:
        state = {"python": random.getstate(), "numpy": np.random.get_state(legacy=False)}
        if torch := sys.modules.get("torch"):
            state["torch"] = torch.get_rng_state()
            if torch.cuda.is_initialized():
                state["cuda"] = torch.cuda.get_rng_state_all()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        random.setstate(state["python"])
        np.random.set_state(state["numpy"])
        if "torch" in state:
            sys.modules["torch"].set_rng_state(state["torch"])
        if "cuda" in state:
            sys.modules["torch"].cuda.set_rng_state_all(state["cuda"])


@contextmanager
def isolated_rng(tracked: Mapping[str, Any], seed: int) -> Iterator[None]:
    """Seeds the global generators for a while, then puts them and the tracked ones back.

    So a policy may draw from any of them in an exam, and training never notices.
    """
    generators = [GlobalGenerators(), *_generators_in(tracked)]
    states = list(map(capture, generators))
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            restore(generator, state)


def _generators_in(things: Mapping[Any, Any]) -> Iterator[Any]:
    for thing in things.values():
        if isinstance(thing, dict):
            yield from _generators_in(thing)
        elif isinstance(thing, np.random.Generator | random.Random) or hasattr(thing, "set_state"):
            yield thing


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
    return thing


def can_restore(thing: Any) -> bool:
    """Whether it can be changed in place, so that the user's own name for it sees the change."""
    kinds = dict, list, deque, set, np.ndarray, np.random.Generator, random.Random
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
            if can_restore(old := thing.get(key)) and _fits(old, value):
                restore(old, value)
            else:
                thing[key] = value
    elif isinstance(thing, np.ndarray):
        thing[...] = tree
    elif hasattr(thing, "copy_"):
        thing.detach().copy_(tree)
    else:
        thing.clear()
        (thing.update if isinstance(thing, set) else thing.extend)(tree)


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


def _fits(old: Any, tree: Any) -> bool:
    """An array that has changed its shape, or a container that is now a number, is replaced."""
    if hasattr(old, "shape"):
        return bool(old.shape == getattr(tree, "shape", None) and old.dtype == tree.dtype)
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
    raise InputError(
        f"cannot store {name}{'.' * bool(path)}{path}, which is a {type(value).__name__}",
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
