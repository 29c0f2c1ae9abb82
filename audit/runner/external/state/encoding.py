"""From a user's object to a JSON tree and its arrays.

A JSON object in the tree is a node, whose first key says what it stands for:

- `dict`, `list`, `tuple`, `set`, `frozenset`, `deque`: a container, with its `class`, `maxlen`,
  `factory` and `attributes` if it has any.
- `array`, `scalar`, `tensor`, `objects`, `bytes`, `bytearray`: data, as a name in the file, or as a
  type, a shape and base64 or parts. `axes` is its order in memory, and `view` its place in another.
- `object`: an instance of a class of the program's, by its `attributes`.
- `generator`, `enum`, `path`, `complex`, `range`, `dtype`, `torch.dtype`, `torch.device`: a value.
- `code`: a function or a class, by its name.
- `kept`: something that the program makes itself, or that another file holds.
- `new`: an object that was made during training. `same` is a second reference to one.
- `at`: an object that the program had made, at this path.
- `constant`: a variable that training has not changed, which a fork leaves as the program makes it.
"""

import json
import sys
import zlib
from base64 import b64encode
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from io import IOBase
from itertools import islice
from pathlib import PurePath
from queue import Queue
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from audit.base.errors import InputError
from audit.runner.external.state import generators, objects
from audit.runner.external.state.files import DTYPES, Array
from audit.runner.external.state.known import Known

Node = Any
AddPart = Callable[[Any], str]
"""Stores bytes in a file that later checkpoints can share, and returns their hash."""
_Place = Literal["known", "new", "copied"]
"""What holds a value: an object that the program makes again, a new one, or a `state_dict()`."""

LONG = 1000
"""A container with more items than this is stored in parts."""
CONTAINERS: dict[str, Any] = {
    "dict": dict,
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": deque,
}
_PART_BYTES, _MOST_PARTS, _SMALL_BYTES = 1 << 20, 1024, 1 << 10
_write_json = json.JSONEncoder(separators=(",", ":")).encode


class UnstorableError(InputError):
    def __init__(self, path: str, what: str, hint: str = "") -> None:
        usual = (
            "nothing is pickled: leave it out, or give the object that holds it state_dict() and "
            "load_state_dict()"
        )
        super().__init__(f"cannot store {path}, which is {what}", hint or usual)


class Encoder:
    """Encodes the contents of one file.

    Args:
        known: What the program made before training.
        add_part: Takes large arrays and long containers, a part at a time.
        named_arrays: Whether arrays go in `arrays`, by their usual names, and not in the tree.
        learning: Whether all that it meets becomes known.
        lenient: Whether to pass over what cannot be stored, in containers and the user's objects.
    """

    def __init__(
        self,
        known: Known,
        add_part: AddPart | None = None,
        *,
        named_arrays: bool = False,
        learning: bool = False,
        lenient: bool = False,
    ) -> None:
        self.arrays: dict[str, Array] = {}
        self.dropped: list[str] = []
        """The paths of attributes that were made during training, and cannot be stored."""
        self._known, self._add_part, self._named_arrays = known, add_part, named_arrays
        self._learning, self._lenient = learning, lenient
        self._seen: dict[int, tuple[Any, Node]] = {}
        self._root = ""
        self._in_long = False
        self._factory: tuple[str, Any] = "", None

    def encode(self, value: Any, path: str) -> Node:
        """Raises `UnstorableError`, after which other values can still be encoded."""
        self._root = path
        try:
            with self._undone_if_refused():
                return self._node(value, path, "known")
        except RecursionError:
            raise UnstorableError(path, "nested too deeply") from None

    def _node(self, value: Any, path: str, place: _Place) -> Node:
        if not self._learning:
            return self._storable(value, path, place)
        if not self._in_long:
            self._known.note_if_setting(value, path)
        try:
            with self._undone_if_refused():
                return self._storable(value, path, place)
        except UnstorableError:
            if not self._lenient or place == "copied":
                raise
        self._known.leave(value, path)
        if isinstance(value, Iterator | Queue) and not isinstance(value, IOBase):
            self._known.iterators.append(path)
        return {"kept": self._known.paths[id(value)]}

    def _storable(self, value: Any, path: str, place: _Place) -> Node:
        known = self._known
        if type(value) in objects.ATOMS:
            return value
        if id(value) in known.left:
            return {"kept": known.paths[id(value)]}
        if objects.is_code(value) or (self._learning and objects.is_output(value)):
            return self._code(value, path, place)
        if place == "copied" or isinstance(value, objects.VALUES):
            return self._content(value, path, "copied")
        if again := self._seen.get(id(value)):
            return again[1]
        if self._learning:
            known.learn(value, path)
        if (first := known.paths.get(id(value))) is not None:
            self._seen[id(value)] = value, {"at": first}
            node = self._content(value, path, "known")
            return node if (first, place) == (path, "known") else {"at": first, "value": node}
        if is_shared(value, self._in_long):
            self._seen[id(value)] = value, {"same": path}
        node = self._content(value, path, "new")
        if view := self._view(value):
            node |= {"view": view}
        return node if place == "new" else {"new": node}

    def _view(self, value: Any) -> Node:
        """Where an array or tensor lies in one that the program has made, if it does."""
        if type(value) is np.ndarray and (first := self._known.paths.get(id(base := value.base))):
            if type(base) is np.ndarray and base.flags.c_contiguous and base.dtype == value.dtype:
                return [first, value.ctypes.data - base.ctypes.data, list(value.strides)]
        elif objects.is_tensor(value) and (first := self._known.paths.get(id(value._base))):
            return [first, value.storage_offset(), list(value.stride())]
        return None

    def _code(self, code: Any, path: str, place: _Place) -> Node:
        if self._learning:
            self._known.leave(code, path)
            return {"kept": path}
        if hasattr(code, "__qualname__") and objects.named(name := objects.name_of(code)) is code:
            return {"code": name}
        if place == "copied" and path in self._known.objects:  # each `state_dict()` binds it anew
            return {"kept": path}
        hint = "define it with `def` at the top of a module, or put it there before track()"
        raise UnstorableError(path, "a function that was made during training", hint)

    def _content(self, value: Any, path: str, place: _Place) -> Node:
        kind = type(value)
        if kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            return self._numpy(value, path)
        if objects.is_tensor(value):
            return self._tensor(value, path)
        if family := generators.family_of(value):
            state = Encoder(Known())._node(generators.get_state(value), path, "copied")
            return {"generator": family, "state": state}
        if place == "known" and (methods := objects.state_methods(value)):
            state = methods[0]()
            if hasattr(value, "named_parameters"):  # each tensor keeps its name, however many
                return {"dict": list(self._pairs(state, path, "copied"))}
            return self._node(state, path, "copied")
        for tag, base in CONTAINERS.items():
            if isinstance(value, base):
                return self._container(tag, value, path, place)
        if kind in (bytes, bytearray):
            raw = np.frombuffer(value, np.uint8)
            return {kind.__name__: self._data("uint8", raw.shape, raw, path)}
        if node := _small_value(value):
            return node
        if not objects.is_plain(kind):
            raise UnstorableError(path, f"a {kind.__name__}")
        return {"object": objects.name_of(kind), "attributes": self._attributes(value, path, place)}

    def _attributes(self, value: Any, path: str, place: _Place) -> dict[str, Node]:
        read = objects.changing_attributes if place == "known" else objects.attributes
        # What is left out stays as the program makes it, so a new object must be whole.
        in_part = self._lenient and place == "known" and objects.may_be_held_in_part(type(value))
        nodes, lenient, self._lenient = {}, self._lenient, in_part
        try:
            for name, each in read(value).items():
                try:
                    with self._undone_if_refused():
                        nodes[name] = self._node(each, f"{path}.{name}", place)
                except UnstorableError:
                    if not in_part:
                        raise
                    self.dropped.append(f"{path}.{name}")
        finally:
            self._lenient = lenient
        return nodes

    def _container(self, tag: str, value: Any, path: str, place: _Place) -> Node:
        more: dict[str, Node] = {}
        if type(value) is not CONTAINERS[tag]:
            more["class"] = objects.name_of(type(value))
            if getattr(value, "__dict__", None) and type(value) is not OrderedDict:
                more["attributes"] = self._attributes(value, path, place)
        if tag == "deque" and value.maxlen is not None:
            more["maxlen"] = value.maxlen
        if isinstance(value, defaultdict):
            more["factory"] = self._factory_of(value, path, place)
        if tag == "dict":
            nodes = self._pairs(value, path, place)
        else:
            items = sorted(value, key=repr) if tag.endswith("set") else value
            nodes = (self._node(each, f"{path}.{n}", place) for n, each in enumerate(items))
        content = self._long(nodes) if len(value) > LONG else list(nodes)
        return (
            content if tag == "list" and not more and len(value) <= LONG else {tag: content} | more
        )

    def _pairs(self, mapping: Any, path: str, place: _Place) -> Iterator[Node]:
        for key, each in mapping.items():
            key_node = self._node(key, f"{path}.key", "copied")
            self._factory = f"{path}.{key}", getattr(mapping, "default_factory", None)
            yield [key_node, self._node(each, self._factory[0], place)]

    def _factory_of(self, table: defaultdict[Any, Any], path: str, place: _Place) -> Node:
        """A row of a table often has a `lambda` of its own, which the table's factory makes."""
        (row, outer), factory = self._factory, table.default_factory
        made_within = getattr(getattr(outer, "__code__", None), "co_consts", ())
        if row == path and getattr(factory, "__code__", path) in made_within:
            return {"inherited": True}
        return self._node(factory, f"{path}.default_factory", place)

    def _long(self, nodes: Iterable[Node]) -> Node:
        """A part ends where an item's content says, so a queue that has moved shares the rest."""
        outer, self._in_long = self._in_long, True
        try:
            if self._add_part is None:
                return {"items": list(nodes)}
            digests, lines, size = [], [], 0
            for node in nodes:
                lines.append(line := _write_json(node).encode())
                size += len(line)
                if zlib.crc32(line) % _PART_BYTES < len(line) or size > 8 * _PART_BYTES:
                    digests.append(self._add_part(b"\n".join(lines)))
                    lines, size = [], 0
            return {"parts": [*digests, self._add_part(b"\n".join(lines))]}
        finally:
            self._in_long = outer

    def _numpy(self, value: Any, path: str) -> Node:
        array = np.asarray(value, order="C")
        if array.dtype == object:
            items = self._node(array.ravel().tolist(), path, "copied")
            return {"objects": items, "shape": list(array.shape)}
        if array.dtype.hasobject:
            raise UnstorableError(path, f"an array of {array.dtype}")
        dtype = _dtype(array.dtype)
        data = self._data(dtype, array.shape, array.reshape(-1).view(np.uint8), path)
        if not isinstance(value, np.ndarray):
            return {"scalar": data}
        return {"array": data} | ({} if value.flags.c_contiguous else _layout(value.strides))

    def _tensor(self, tensor: Any, path: str) -> Node:
        torch = sys.modules["torch"]
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            raise UnstorableError(path, "not initialised", "run the module once before track()")
        if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
            raise UnstorableError(path, "no dense tensor", "track a dense one, of ordinary numbers")
        flat = tensor.detach().cpu().resolve_conj().resolve_neg().reshape(-1)
        flat = flat.contiguous() if len(flat) > 1 else torch.tensor(flat.tolist(), dtype=flat.dtype)
        dtype = str(tensor.dtype).removeprefix("torch.")
        node = {"tensor": self._data(dtype, tensor.shape, flat.view(torch.uint8).numpy(), path)}
        if not tensor.is_contiguous():
            node |= _layout(tensor.stride())
        if isinstance(tensor, torch.nn.Parameter):
            node["parameter"] = True
        if tensor.requires_grad and tensor.is_leaf:
            node["requires_grad"] = True
        if tensor.device.type != "cpu":
            node["device"] = str(tensor.device)
        return node

    def _data(self, dtype: Any, shape: Iterable[int], raw: NDArray[np.uint8], path: str) -> Node:
        """A name in `arrays`, or the type, the shape and the bytes."""
        if self._add_part and len(raw) >= _PART_BYTES:
            size = _PART_BYTES * -(-len(raw) // (_PART_BYTES * _MOST_PARTS))
            parts = (raw[start : start + size] for start in range(0, len(raw), size))
            digests = [self._add_part(part) if part.max() else None for part in parts]
            return [dtype, list(shape), {"parts": digests, "size": size}]
        in_tree = self._in_long and (self._add_part or len(raw) < _SMALL_BYTES)
        if in_tree or not self._named_arrays or str(dtype) not in DTYPES:
            return [dtype, list(shape), b64encode(raw.data).decode()]
        key = path.removeprefix(f"{self._root}.")
        while key in self.arrays:
            key += "_"
        self.arrays[key] = Array(dtype, list(shape), raw)
        return key

    @contextmanager
    def _undone_if_refused(self) -> Iterator[None]:
        """Nothing may refer to a node that is then left out."""
        before, dropped = len(self._seen), len(self.dropped)
        try:
            yield
        except (UnstorableError, RecursionError):
            for key in list(islice(reversed(self._seen), len(self._seen) - before)):
                del self._seen[key]
            del self.dropped[dropped:]
            raise


def is_shared(value: Any, in_long: bool) -> bool:
    """Whether two names for this new object will name one object again."""
    return not isinstance(value, tuple) and not (in_long and hasattr(value, "dtype"))


def _layout(strides: Iterable[int]) -> dict[str, Node]:
    """The order of its axes in memory, which decides the last bits of a convolution."""
    return {"axes": np.argsort([-abs(each) for each in strides], kind="stable").tolist()}


def _dtype(dtype: np.dtype[Any]) -> Any:
    usual = dtype.kind in "biufc" and dtype.isnative
    return dtype.name if usual else repr(np.lib.format.dtype_to_descr(dtype))


def _small_value(value: Any) -> Node | None:
    if isinstance(value, Enum):
        return {"enum": objects.name_of(type(value)), "name": value.name}
    if isinstance(value, PurePath):
        return {"path": str(value), "class": objects.name_of(type(value))}
    if isinstance(value, np.dtype):
        return {"dtype": _dtype(value)}
    if type(value) is complex:
        return {"complex": [value.real, value.imag]}
    if type(value) is range:
        return {"range": [value.start, value.stop, value.step]}
    if objects.name_of(type(value)) in ("torch:dtype", "torch:device"):
        return {f"torch.{type(value).__name__}": str(value).removeprefix("torch.")}
    return None
