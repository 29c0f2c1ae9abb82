"""From a tree that `Encoder` made, back to the user's objects."""

import json
import sys
from ast import literal_eval
from base64 import b64decode
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from math import prod
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.base.errors import InputError
from audit.runner.external.state import generators, objects
from audit.runner.external.state.encoding import CONTAINERS, Node, is_shared
from audit.runner.external.state.files import Array
from audit.runner.external.state.known import Known, as_setting

ReadPart = Callable[[str], bytes]
Setting = Callable[[str, Any], bool]
"""Whether the program's own value at a path stands against this one, as `as_setting` gives it."""

_SMALL_VALUES: dict[str, Callable[[Any], Any]] = {
    "complex": lambda parts: complex(*parts),
    "range": lambda parts: range(*parts),
    "dtype": lambda name: _dtype(name),
    "torch.dtype": lambda name: getattr(sys.modules["torch"], name),
    "torch.device": lambda name: sys.modules["torch"].device(name),
}


class MismatchError(InputError):
    """The program has not made what the checkpoint holds."""


class Restorer:
    """Restores the contents of one file.

    Args:
        known: What the program has made this time.
        arrays: The file's.
        read_part: Gives a part by its hash.
        resuming: Whether an array of another shape is a mistake, and not one that has grown.
        setting: For a program whose settings have changed.
    """

    def __init__(
        self,
        known: Known,
        arrays: Mapping[str, Array] = {},
        read_part: ReadPart | None = None,
        *,
        resuming: bool = False,
        setting: Setting | None = None,
    ) -> None:
        self._known, self._arrays, self._read_part = known, arrays, read_part
        self._resuming, self._setting = resuming, setting
        self._made: dict[str, Any] = {}
        self._in_long = False
        self._outer_factory: Any = None

    def restore(self, node: Node, old: Any, path: str) -> Any:
        """Returns `old` itself, changed in place, unless that cannot hold the node."""
        if self._setting and not self._in_long and _is_small(node):
            stored = Restorer(self._known, self._arrays).restore(node, None, path)
            if self._setting(path, as_setting(stored)):
                return self._known.settings[path]
        return self._restore(node, old, path)

    def _restore(self, node: Node, old: Any, path: str) -> Any:
        if not isinstance(node, list | dict):
            return node
        if isinstance(node, list):
            node = {"list": node}
        tag, inner = next(iter(node.items()))
        match tag:
            case "new":
                return self.restore(inner, None, path)
            case "same":
                return self._made[inner]
            case "at" | "kept":
                found = self._find(self._known.objects.get(inner), inner)
                return self.restore(node["value"], found, path) if "value" in node else found
            case "code":
                return self._named(inner)
            case "generator":
                state = self.restore(node["state"], None, f"{path}.state")
                return self._remember(generators.with_state(inner, state, old), path)
        if generators.family_of(old):  # as release 0.1.0 stored it
            state = self.restore(node, None, path)
            return generators.with_state(generators.family_of(old), state, old)
        if tag != "object" and (methods := objects.state_methods(old)):
            groups = getattr(old, "__dict__", {}).get("param_groups", [])
            try:
                methods[1](self.restore(node, None, path))
            except (RuntimeError, ValueError, KeyError) as error:
                raise MismatchError(f"{path} cannot take its stored state: {error}") from error
            for number, group in enumerate(groups):  # an optimizer has made its groups anew
                group.update(old.param_groups[number])
                old.param_groups[number] = group
            return old
        return self._content(tag, node, old, path)

    def _content(self, tag: str, node: Node, old: Any, path: str) -> Any:
        inner = node[tag]
        if tag in CONTAINERS:
            return self._container(tag, node, old, path)
        if tag in _SMALL_VALUES:
            return _SMALL_VALUES[tag](inner)
        match tag:
            case "object":
                if old is None or objects.name_of(type(old)) != inner:
                    kind = self._class(inner, object)
                    base = SimpleNamespace if issubclass(kind, SimpleNamespace) else object
                    old = self._remember(base.__new__(kind), path)
                return self._set_attributes(old, node["attributes"], path)
            case "array":
                old = self._view(node) if "view" in node else old
                return self._remember(self._array(inner, old, path, node.get("axes")), path)
            case "scalar":
                return self._array(inner, None, path)[()]
            case "tensor":
                old = self._view(node) if "view" in node else old
                return self._remember(self._tensor(node, old, path), path)
            case "objects":
                return self._remember(self._object_array(node, old, path), path)
            case "bytes" | "bytearray":
                data = self._array(inner, None, path).tobytes()
                if tag == "bytes":
                    return data
                found = old if isinstance(old, bytearray) else bytearray()
                found[:] = data
                return self._remember(found, path)
            case "enum":
                return self._class(inner, Enum)[node["name"]]
        return self._class(node["class"], PurePath)(node["path"])

    def _container(self, tag: str, node: Node, old: Any, path: str) -> Any:
        base = CONTAINERS[tag]
        fits = isinstance(old, base) and node.get("class") in (None, objects.name_of(type(old)))
        kind: Any = (
            type(old) if fits else self._class(node["class"], base) if "class" in node else base
        )
        if tag in ("tuple", "frozenset"):
            with self._items(node[tag]) as nodes:
                items = self._sequence(nodes, list(old) if fits else [], path)
            if fits and tag == "tuple" and list(map(id, old)) == list(map(id, items)):
                return old
            return kind._make(items) if hasattr(kind, "_make") else kind(items)
        found = old if fits else self._remember(kind.__new__(kind), path)
        if tag == "deque" and not fits:
            deque.__init__(found, (), node.get("maxlen"))
        if "factory" in node:
            found.default_factory = self._factory(node["factory"], path)
        with self._items(node[tag]) as nodes:
            if tag == "dict":
                self._fill_mapping(found, nodes, path)
            else:
                items = self._sequence(nodes, [] if tag == "set" else list(found), path)
                base.clear(found)
                (base.update if tag == "set" else base.extend)(found, items)
        return self._set_attributes(found, node.get("attributes", {}), path)

    def _sequence(self, nodes: Iterator[Node], olds: list[Any], path: str) -> list[Any]:
        return [
            self.restore(each, olds[n] if n < len(olds) else None, f"{path}.{n}")
            for n, each in enumerate(nodes)
        ]

    def _fill_mapping(self, mapping: dict[Any, Any], nodes: Iterator[Node], path: str) -> None:
        olds, pairs = dict(mapping), []
        for key_node, node in nodes:
            key = self.restore(key_node, None, f"{path}.key")
            self._outer_factory = getattr(mapping, "default_factory", None)
            pairs.append((key, self.restore(node, olds.get(key), f"{path}.{key}")))
        if self._setting:  # a setting that the program has gained
            stored = {key for key, _ in pairs}
            pairs += (
                p
                for p in olds.items()
                if p[0] not in stored and self._setting(f"{path}.{p[0]}", None)
            )
        mapping.clear()
        for key, value in pairs:
            mapping[key] = value

    def _factory(self, node: Node, path: str) -> Any:
        if node == {"inherited": True}:
            return self._outer_factory().default_factory
        return self.restore(node, None, f"{path}.default_factory")

    @contextmanager
    def _items(self, content: Node) -> Iterator[Iterator[Node]]:
        outer, self._in_long = self._in_long, self._in_long or isinstance(content, dict)
        if isinstance(content, list) or "items" in content:
            yield iter(content if isinstance(content, list) else content["items"])
        else:
            lines = (line for part in content["parts"] for line in self._part(part).splitlines())
            yield map(json.loads, lines)
        self._in_long = outer

    def _set_attributes(self, owner: Any, nodes: Mapping[str, Node], path: str) -> Any:
        olds = objects.attributes(owner) if nodes else {}
        for name, node in nodes.items():
            objects.set_attribute(owner, name, self.restore(node, olds.get(name), f"{path}.{name}"))
        return owner

    def _array(
        self, data: Node, old: Any, path: str, axes: list[int] | None = None
    ) -> NDArray[Any]:
        name, shape, source = self._arrays[data] if isinstance(data, str) else data
        dtype = _dtype(name)
        fits = isinstance(old, np.ndarray) and self._fits(old, shape, dtype, path)
        direct = fits and old.flags.writeable and old.flags.c_contiguous
        array = old if direct else np.zeros(shape, dtype)
        self._fill(np.asarray(array).reshape(-1).view(np.uint8), source)
        if fits and not direct and old.flags.writeable:
            old[...] = array
        unchanged = fits and not old.flags.writeable and old.tobytes() == array.tobytes()
        if unchanged or (fits and old.flags.writeable):
            return old  # type: ignore[no-any-return]
        return array.transpose(axes).copy().transpose(np.argsort(axes)) if axes else array

    def _view(self, node: Node) -> Any:
        (path, offset, strides), data = node["view"], node.get("array") or node["tensor"]
        shape = (self._arrays[data] if isinstance(data, str) else data)[1]
        base = self._find(self._known.objects.get(path), path)
        if isinstance(base, np.ndarray):
            return np.ndarray(shape, base.dtype, base, offset, strides)
        return base.detach().as_strided(shape, strides, offset)

    def _object_array(self, node: Node, old: Any, path: str) -> NDArray[Any]:
        items = self.restore(node["objects"], None, path)
        array = np.fromiter(items, object, len(items)).reshape(node["shape"])
        if isinstance(old, np.ndarray) and self._fits(old, node["shape"], array.dtype, path):
            old[...] = array
            return old
        return array

    def _tensor(self, node: Node, old: Any, path: str) -> Any:
        torch, data = self._find(sys.modules.get("torch"), "torch"), node["tensor"]
        name, shape, source = self._arrays[data] if isinstance(data, str) else data
        tensor = torch.empty(prod(shape), dtype=getattr(torch, name))
        self._fill(tensor.view(torch.uint8).numpy(), source)
        tensor = tensor.reshape(shape)
        if objects.is_tensor(old) and self._fits(old, shape, tensor.dtype, path):
            old.detach().copy_(tensor)
            return old
        if axes := node.get("axes"):
            tensor = tensor.permute(axes).contiguous().permute(np.argsort(axes).tolist())
        tensor, learned = tensor.to(node.get("device", "cpu")), "requires_grad" in node
        if "parameter" in node:
            return torch.nn.Parameter(tensor, learned)
        return tensor.requires_grad_(learned)

    def _fits(self, old: Any, shape: list[int], dtype: Any, path: str) -> bool:
        fits = bool(list(old.shape) == shape and old.dtype == dtype)
        if self._resuming and not fits:
            here, stored = f"{old.dtype} {tuple(old.shape)}", f"{dtype} {tuple(shape)}"
            raise MismatchError(f"{path} is {here}, and the checkpoint has {stored}")
        return fits

    def _fill(self, raw: NDArray[np.uint8], source: Any) -> None:
        if not isinstance(source, dict):
            raw[:] = np.frombuffer(b64decode(source), np.uint8) if type(source) is str else source
            return
        for number, digest in enumerate(source["parts"]):
            part = raw[number * source["size"] :][: source["size"]]
            if digest:
                part[:] = np.frombuffer(self._part(digest), np.uint8)
            elif part.max():  # the unused end of a buffer takes no memory until it is written to
                part[:] = 0

    def _part(self, digest: str) -> bytes:
        assert self._read_part is not None, "it was encoded with parts"
        return self._read_part(digest)

    def _remember(self, value: Any, path: str) -> Any:
        if is_shared(value, self._in_long):
            self._made[path] = value
        return value

    def _named(self, name: str) -> Any:
        if name not in self._made:
            self._made[name] = self._find(objects.named(name), name.partition(":")[2])
        return self._made[name]

    def _class(self, name: str, base: type) -> Any:
        """A checkpoint may have come from elsewhere, and must not have just anything called."""
        kind = self._named(name)
        return self._find(kind if isinstance(kind, type) and issubclass(kind, base) else None, name)

    def _find(self, found: Any, name: str) -> Any:
        if found is None:
            raise MismatchError(f"the checkpoint needs {name}, which this program has not made yet")
        return found


def _is_small(node: Node) -> bool:
    """Whether it could be a setting, and refers to nothing else."""
    if isinstance(node, dict):
        tag, inner = next(iter(node.items()))
        if tag in ("array", "scalar"):
            return "view" not in node and (isinstance(inner, str) or isinstance(inner[2], str))
        return (
            tag == "tuple" and "class" not in node and isinstance(inner, list) and _is_small(inner)
        )
    return not isinstance(node, list) or not any(isinstance(each, list | dict) for each in node)


def _dtype(name: str) -> np.dtype[Any]:
    dtype: np.dtype[Any] = (
        np.dtype(name) if name.isalnum() else np.lib.format.descr_to_dtype(literal_eval(name))
    )
    return dtype
