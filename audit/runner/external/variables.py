"""Holding whatever training changes among named values: a loop's variables, a wrapper's attributes.

What it leaves alone stays as the program makes it.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from audit.base.hashing import sha256
from audit.runner.external.models import is_network
from audit.runner.external.state import objects
from audit.runner.external.state.encoding import AddPart, Encoder, Node, UnstorableError
from audit.runner.external.state.known import Known
from audit.runner.external.state.restoring import ReadPart, Restorer, Setting

Tree = dict[str, dict[str, Node]]

_CONSTANT = "constant"
_SMALL_BYTES = 2048


class Namespace(NamedTuple):
    read: Callable[[], Mapping[str, Any]]
    write: Callable[[str, Any], None]
    assigned: Collection[str] = ()
    """Those that the loop may assign. One may be back at its first value, and still be state."""
    items: Collection[str] = ()
    """Those that a `for` around the loop has set, which are the program's until they change."""


def attributes_of(owner: Any, but: Iterable[str] = ()) -> Namespace:
    def read() -> dict[str, Any]:
        return {name: each for name, each in objects.attributes(owner).items() if name not in but}

    return Namespace(read, partial(objects.set_attribute, owner))


class Variables:
    """Of several namespaces, each under a title that the same program gives it again.

    Args:
        constants: Whether to store networks and small arrays even if training leaves them alone,
            since a program that is not seeded makes them otherwise each time.
    """

    def __init__(self, constants: bool = False) -> None:
        self.lost: list[str] = []
        """Those that may have changed at the last `encode`, and could not be stored."""
        self._known, self._constants = Known(), constants
        self._namespaces: dict[str, Namespace] = {}
        self._first: dict[str, str] = {}
        """The digest of each one's first value, until it has changed."""
        self._kept_anyway: set[str] = set()
        self._after_loop: dict[str, Any] = {}
        self._loops = 0

    @property
    def first_values(self) -> dict[str, Any]:
        return dict(self._known.first_values)

    def objects(self) -> Mapping[str, Any]:
        """All that were there when they were first watched, by path."""
        return self._known.objects

    def leave(self, things: Mapping[str, Any]) -> None:
        """These are stored elsewhere, or not at all."""
        for name, thing in things.items():
            self._known.leave(thing, name)

    def watch(self, title: str, namespace: Namespace, from_now: bool = True) -> None:
        """The program has made its values. Unless training begins now, all count as changed."""
        seen_before, self._namespaces[title] = title in self._namespaces, namespace
        for name, value in namespace.read().items():
            path = f"{title}.{name}"
            if not seen_before:
                text = self._text(value, path, learning=True)
                if from_now and text:
                    self._note_first(value, path, text)
                    if name in namespace.assigned and isinstance(
                        value, int | float | np.generic | None
                    ):
                        self._kept_anyway.add(path)
            elif value is not self._after_loop.get(path):  # made between two loops
                self._text(value, f"{path}#{self._loops}", learning=True)
                if name in namespace.items:
                    self._note_first(value, path, self._text(value, path))

    def follow(self, title: str, namespace: Namespace) -> None:
        """Its values are training's, so a resumed program will not have made them."""
        self._namespaces[title] = namespace

    def end_loop(self) -> None:
        self._loops += 1
        self._after_loop = {path: value for _, _, path, value in self._each()}

    def encode(self, add_part: AddPart | None = None) -> Tree:
        encoder, tree, lost = Encoder(self._known, add_part, lenient=True), Tree(), []
        for title, name, path, value in self._each():
            changed = self._has_changed(value, path)
            if not changed and path not in self._kept_anyway:
                continue
            try:
                node = encoder.encode(value, path)
            except UnstorableError:
                lost.append(path)
            else:
                tree.setdefault(title, {})[name] = node if changed else {_CONSTANT: node}
        paths = (*lost, *encoder.dropped, *self._known.moved_on())
        self.lost = [path.removeprefix("__main__.") for path in paths]
        return tree

    def encode_small(self, titles: Iterable[str]) -> Tree:
        """Those of these namespaces that have changed, and take little room."""
        tree = Tree()
        for title, name, path, value in self._each(titles):
            with suppress(UnstorableError):
                if self._has_changed(value, path):
                    node = Encoder(self._known, _too_large).encode(value, path)
                    if len(json.dumps(node)) < _SMALL_BYTES:
                        tree.setdefault(title, {})[name] = node
        return tree

    def restore(
        self,
        tree: Tree,
        read_part: ReadPart | None = None,
        setting: Setting | None = None,
        constants_too: bool = False,
    ) -> list[str]:
        """Returns the titles that the tree has, and this program has not."""
        restorer = Restorer(self._known, read_part=read_part, resuming=True, setting=setting)
        for title in (title for title in tree if title in self._namespaces):
            for name, node in tree[title].items():
                path, constant = f"{title}.{name}", isinstance(node, dict) and _CONSTANT in node
                if constant and not constants_too:
                    continue
                first = self._known.objects.get(path)
                value = restorer.restore(node[_CONSTANT] if constant else node, first, path)
                self._namespaces[title].write(name, value)
                self._first.pop(path, None)
                if constant and (text := self._text(value, path)):
                    self._note_first(value, path, text)
        return [title for title in tree if title not in self._namespaces]

    def _each(self, titles: Iterable[str] | None = None) -> Iterable[tuple[str, str, str, Any]]:
        for title in self._namespaces if titles is None else titles:
            for name, value in self._namespaces[title].read().items():
                yield title, name, f"{title}.{name}", value

    def _note_first(self, value: Any, path: str, text: str) -> None:
        self._first[path] = sha256(text.encode())
        small_array = ('"array"' in text or '"tensor"' in text) and '"parts"' not in text
        if self._constants and (small_array or is_network(value)):
            self._kept_anyway.add(path)

    def _has_changed(self, value: Any, path: str) -> bool:
        if path in self._first and sha256(self._text(value, path).encode()) != self._first[path]:
            del self._first[path]
        return path not in self._first

    def _text(self, value: Any, path: str, learning: bool = False) -> str:
        """Empty if it cannot be stored."""
        encoder = Encoder(self._known, sha256, learning=learning, lenient=True)
        try:
            return json.dumps([encoder.encode(value, path), encoder.dropped])
        except UnstorableError:
            return ""


def changed_in(tree: Tree) -> list[str]:
    """The names of those among a script's and its functions' own."""
    own = (tree[title] for title in tree if title.endswith(("()", "__main__")))
    nodes = (pair for each in own for pair in each.items())
    return [name for name, node in nodes if not (isinstance(node, dict) and _CONSTANT in node)]


def _too_large(_: Any) -> NoReturn:
    raise UnstorableError("a variable", "too large")
