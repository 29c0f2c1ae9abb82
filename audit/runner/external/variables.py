"""Holding whatever training changes among named values: a loop's variables, a wrapper's attributes.

What it leaves alone is not stored, and stays as the program makes it.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from io import IOBase
from typing import Any, NamedTuple

from audit.base.hashing import sha256
from audit.runner.external.models import is_network
from audit.runner.external.state import objects
from audit.runner.external.state.encoding import AddPart, Encoder, Node, UnstorableError
from audit.runner.external.state.known import Known
from audit.runner.external.state.restoring import ReadPart, Restorer, Setting

_CONSTANT = "constant"


class Namespace(NamedTuple):
    read: Callable[[], Mapping[str, Any]]
    write: Callable[[str, Any], None]


def attributes_of(owner: Any, but: Iterable[str] = ()) -> Namespace:
    def read() -> dict[str, Any]:
        return {name: each for name, each in objects.attributes(owner).items() if name not in but}

    return Namespace(read, partial(objects.set_attribute, owner))


class Variables:
    def __init__(self, constants: bool = False) -> None:
        self._constants = constants
        self.lost: list[str] = []
        """Those that had changed at the last `encode`, and could not be stored."""
        self._known = Known()
        self._namespaces: dict[str, Namespace] = {}
        self._first: dict[str, tuple[Any, str | None]] = {}
        """Each one's first value and its digest, until it has changed."""
        self._made: set[str] = set()
        """Networks and small arrays. A program may not make them the same again, so they are stored
        even as constants."""

    @property
    def numbers(self) -> dict[str, float]:
        return dict(self._known.numbers)

    def objects(self) -> Iterable[Any]:
        """All that were there when they were first watched."""
        return self._known.objects.values()

    def leave(self, things: Mapping[str, Any]) -> None:
        """These are stored elsewhere, or not at all."""
        for name, thing in things.items():
            self._known.leave(thing, name)

    def watch(self, title: str, namespace: Namespace, from_now: bool = True) -> None:
        """If training may have begun already, all of it is taken to have changed."""
        seen_before, self._namespaces[title] = title in self._namespaces, namespace
        for name, value in namespace.read().items():
            path = f"{title}.{name}"
            if from_now and not seen_before:
                self._first[path] = value, self._digest(value, path, learning=True)
            elif id(value) not in self._known.paths:
                self._digest(value, path, learning=True)

    def encode(self, add_part: AddPart | None = None) -> dict[str, dict[str, Node]]:
        encoder, self.lost = Encoder(self._known, add_part, lenient=True), []
        tree: dict[str, dict[str, Node]] = {}
        for title, namespace in self._namespaces.items():
            for name, value in namespace.read().items():
                path = f"{title}.{name}"
                if isinstance(value, Iterator) and not isinstance(value, IOBase):
                    self.lost += [name] * (id(value) not in self._known.left)
                elif (changed := self._has_changed(value, path)) or path in self._made:
                    try:
                        node = encoder.encode(value, path)
                    except UnstorableError:
                        self.lost += [name] * (path in self._first and not callable(value))
                    else:
                        tree.setdefault(title, {})[name] = node if changed else {_CONSTANT: node}
                        if changed:
                            self._first.pop(path, None)
        return tree

    def restore(
        self,
        tree: Mapping[str, Any],
        read_part: ReadPart | None = None,
        setting: Setting | None = None,
        constants_too: bool = False,
    ) -> list[str]:
        """Returns the titles that the tree has, and this program has not."""
        restorer = Restorer(self._known, read_part=read_part, resuming=True, setting=setting)
        for title, nodes in tree.items():
            if namespace := self._namespaces.get(title):
                olds = namespace.read()
                for name, node in nodes.items():
                    path = f"{title}.{name}"
                    constant = isinstance(node, dict) and _CONSTANT in node
                    if constant and not constants_too:
                        continue
                    first = self._known.objects.get(path, olds.get(name))
                    value = restorer.restore(node[_CONSTANT] if constant else node, first, path)
                    namespace.write(name, value)
                    self._first.pop(path, None)
                    if constant:
                        self._first[path] = value, self._digest(value, path)
        return [title for title in tree if title not in self._namespaces]

    def _has_changed(self, value: Any, path: str) -> bool:
        if path not in self._first:
            return True
        first, before = self._first[path]
        if before is None and value is first:  # it could not be stored then either
            return False
        return before is None or self._digest(value, path) != before

    def _digest(self, value: Any, path: str, learning: bool = False) -> str | None:
        try:
            node = Encoder(self._known, sha256, learning=learning, lenient=True).encode(value, path)
        except UnstorableError:
            return None
        text = json.dumps(node)
        small = '"array"' in text or '"tensor"' in text
        if (
            learning
            and self._constants
            and (is_network(value) or (small and '"parts"' not in text))
        ):
            self._made.add(path)
        return sha256(text.encode())
