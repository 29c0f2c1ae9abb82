"""YAML 1.2 and JSON files as plain values that remember their lines.

Values are built from the parser's events, so no tag constructs an object, dates stay text, and the
limits are enforced before anything large exists.
"""

import json
import math
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice, takewhile
from operator import getitem
from pathlib import Path
from typing import Any

from audit.base.errors import DocumentError
from audit.base.findings import Finding
from audit.base.text import read_text

MAX_BYTES = 128 * 1024
MAX_DEPTH = 20
MAX_VALUES = 10_000  # keys too, counted with aliases expanded
MAX_CHARACTERS = 8 * MAX_BYTES  # likewise

Key = tuple[str | int, ...]

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}")
_BASED = re.compile(r"0x[0-9a-f]+|0o[0-7]+")
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}\.?(?:{_DIGITS})?|\.{_DIGITS})(?:e[-+]?[0-9]{{1,3}})?")
# Text pasted from a page or a chat is often indented with no-break spaces.
_PASTED_SPACE = re.compile(r"(?m)^[ \xa0]+|(?<=[:,-])\xa0|(?<![\t\xa0 ])[\t\xa0 ]+$")
_INDENT_OR_TAB = re.compile(r"(?m)^([ \t]+)|\t")
_CORE_TAG = re.compile(r"!|tag:yaml\.org,2002:(?:str|int|float|bool|null|map|seq|timestamp)")

_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_EXTRAS = re.compile(rf"({_JSON_STRING})|//.*|/\*[\s\S]*?(?:\*/|\Z)|\t")
_JSON_LAST_COMMA = re.compile(rf"({_JSON_STRING})|,(?=\s*[]}}])")
_JSON_TEXT = re.compile(rf"({_JSON_STRING})(?:(\s*):)?")
_YAML_WOULD_CHANGE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass
class Document:
    """A parsed file. `findings` holds the mistakes that did not stop it being read."""

    name: str
    value: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    spellings: dict[Key, str] = field(default_factory=dict)  # each unquoted word, as it was typed
    overridden: dict[Key, str] = field(default_factory=dict)  # by what, such as `--set`

    def finding(self, key: Key, rule: str, message: str, hint: str) -> Finding:
        """A finding at `key`, on the line of the nearest part of it that the file has.

        A mistake in an overridden value, or in the spelling of its key, is not the file's.
        """
        for place, origin in self.overridden.items():
            if key[: len(place)] == place or (rule == "unknown-key" and place[: len(key)] == key):
                return Finding(origin, rule, message, None, dotted(key), hint)
        known = (key[:length] for length in range(len(key), -1, -1))
        line = next((self.lines[part] for part in known if part in self.lines), 1)
        return Finding(self.name, rule, message, line, dotted(key) or None, hint)

    def report(self, key: Key, rule: str, message: str, hint: str) -> None:
        self.findings.append(self.finding(key, rule, message, hint))

    def raise_findings(self) -> None:
        if self.findings:
            unique = dict.fromkeys(self.findings)
            raise DocumentError(sorted(unique, key=lambda finding: finding.line or 0))


def dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")


def value_at(value: Any, *key: str | int) -> Any:
    """The part of a JSON value at `key`. None if it has no such part, whatever its shape."""
    try:
        return reduce(getitem, key, value)
    except (LookupError, TypeError):
        return None


def read_document(path: Path) -> Document:
    return parse_document(read_text(path, MAX_BYTES), str(path))


def parse_document(text: str, name: str) -> Document:
    """Parses one document. Raises `DocumentError` if it cannot be read at all."""
    if len(text) > MAX_BYTES:
        message = f"longer than {MAX_BYTES:,} characters"
        raise DocumentError([Finding(name, "limit", message, 1, None, "make it smaller")])
    text = _json_as_yaml(text) or _PASTED_SPACE.sub(lambda space: " " * len(space[0]), text)
    try:
        return _parse(text, name)
    except DocumentError as error:
        if "'\\t'" not in error.findings[0].message:
            raise
    # YAML allows a tab between words, though not as indentation. The parser allows neither.
    return _parse(_INDENT_OR_TAB.sub(lambda match: match[1] or " ", text), name)


def scalar(text: str) -> Any:
    """What an unquoted word means: null, a truth value, a finite number, or else itself."""
    word = text.lower()
    if word in _WORDS:
        return _WORDS[word]
    if len(word) > 32:  # longer runs of digits are hashes, not numbers
        return text
    if _INTEGER.fullmatch(word):
        return int(word)
    if _BASED.fullmatch(word):
        return int(word, 0)
    return float(word) if _FLOAT.fullmatch(word) and math.isfinite(float(word)) else text


def _parse(text: str, name: str) -> Document:
    # Imported late: commands that only read stored runs need this module, but not the parser.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.reader import ReaderError

    yaml = YAML(typ="safe", pure=True)
    document = Document(name)
    try:
        return _Builder(document, yaml.parse(text)).build()
    except ReaderError as error:
        problem = f"the control character U+{error.character:04X} is not allowed"
        line = text.count("\n", 0, error.position) + 1
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        line = mark.line + 1 if mark else 1
    except (AssertionError, OverflowError, ValueError):  # which the parser lets through
        problem = "an escape names no character, or %YAML names no known version"
        line = max(document.lines.values(), default=1)
    raise DocumentError([Finding(name, "syntax", problem, line, None, _remedy(problem))])


def _json_as_yaml(text: str) -> str | None:
    """JSON, even with comments and last commas, as YAML of the same meaning on the same lines."""
    plain = _JSON_EXTRAS.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
    try:
        value = json.loads(_JSON_LAST_COMMA.sub(lambda match: match[1] or "", plain))
    except (ValueError, RecursionError):
        return None

    def respelled(match: re.Match[str]) -> str:
        string = _YAML_WOULD_CHANGE.sub(lambda odd: f"\\u{ord(odd[0]):04x}", match[1])
        return string if match[2] is None else f"{string}: {match[2]}"

    return _JSON_TEXT.sub(respelled, plain) if isinstance(value, dict | list) else None


def _remedy(problem: str) -> str:
    if "\\t" in problem:
        return "indent with spaces, not tabs"
    if "control character" in problem:
        return "delete it; it may be invisible in your editor"
    if "'`'" in problem:
        return "delete a Markdown fence, and put text that starts with ` in quotes"
    if "mapping values" in problem:
        return "put text that contains ': ' in quotes, and check the indentation"
    if "escape" in problem:
        return "put text that contains a backslash in single quotes"
    return "check the indentation, quotes and brackets on this line and the one before"


class _Builder:
    def __init__(self, document: Document, stream: Iterator[Any]) -> None:
        self._document = document
        self._stream = stream
        self._anchors: dict[str, tuple[Any, int, int, dict[Key, str]]] = {}
        self._values = 0
        self._characters = 0

    def build(self) -> Document:
        started = False
        for event in self._stream:
            if _kind(event) == "DocumentStartEvent":
                first = next(self._stream)
                if not started:
                    self._document.lines[()] = first.start_mark.line + 1
                    self._document.value = self._value(first, ())
                elif getattr(first, "value", None) != "":
                    raise self._refusal(event, "syntax", "a second document", "keep one a file")
                started = True
        return self._document

    def _value(self, event: Any, key: Key) -> Any:
        values, characters = self._values, self._characters
        spelled = len(self._document.spellings)
        if _kind(event) == "AliasEvent":
            return self._alias(event, key)
        self._count(event, 1, len(getattr(event, "value", "")), len(key))
        if event.tag and not _CORE_TAG.fullmatch(str(event.tag)):
            message = f"the tag {event.tag} means nothing here"
            self._document.report(key, "syntax", message, "put text that starts with ! in quotes")
        if _kind(event) == "MappingStartEvent":
            value: Any = self._mapping(key)
        elif _kind(event) == "SequenceStartEvent":
            value = self._sequence(key)
        elif event.style or str(event.tag).endswith(("!", ":str")):
            value = _joined(event.value)
        else:
            value = scalar(event.value)
            self._document.spellings[key] = event.value
        if event.anchor:
            sizes = self._values - values, self._characters - characters
            self._anchors[event.anchor] = (value, *sizes, self._spellings_since(spelled, key))
        return value

    def _alias(self, event: Any, key: Key) -> Any:
        if event.anchor not in self._anchors:
            message = f"the alias *{event.anchor} names nothing defined before it"
            raise self._refusal(event, "syntax", message, "put text that starts with * in quotes")
        value, values, characters, spellings = self._anchors[event.anchor]
        self._count(event, values, characters, len(key) + _depth(value))
        self._document.spellings |= {key + place: word for place, word in spellings.items()}
        return deepcopy(value)

    def _spellings_since(self, count: int, key: Key) -> dict[Key, str]:
        """Those that came after the first `count`, by their places inside `key`."""
        spellings = self._document.spellings
        newest = islice(reversed(spellings), len(spellings) - count)
        return {place[len(key) :]: spellings[place] for place in newest}

    def _sequence(self, key: Key) -> list[Any]:
        items: list[Any] = []
        for event in self._events_until("SequenceEndEvent"):
            self._document.lines[*key, len(items)] = event.start_mark.line + 1
            items.append(self._value(event, (*key, len(items))))
        return items

    def _mapping(self, key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        borrowed: dict[Key, str] = {}
        for event in self._events_until("MappingEndEvent"):
            if _kind(event) != "ScalarEvent":
                raise self._refusal(event, "syntax", "a key must be a word", "put it in quotes")
            name = _joined(event.value).strip()
            self._count(event, 1, len(name), len(key))
            first = self._document.lines.get((*key, name))
            self._document.lines[*key, name] = event.start_mark.line + 1
            if name in mapping:
                message = f"duplicate key, first given on line {first}"
                self._document.report((*key, name), "duplicate-key", message, "keep one of them")
            spelled = len(self._document.spellings)
            value = self._value(next(self._stream), (*key, name))
            sources = value if isinstance(value, list) else [value]
            merges = name == "<<" and not event.style
            if merges and all(isinstance(source, dict) for source in sources):
                for source in reversed(sources):
                    merged |= source
                # The newest come first, so here too the first source has the last word.
                for place, word in self._spellings_since(spelled, (*key, name)).items():
                    borrowed[place[1:] if isinstance(value, list) else place] = word
            else:
                mapping[name] = value
        for place, word in borrowed.items():
            if place[0] not in mapping:
                self._document.spellings[key + place] = word
        return merged | mapping

    def _events_until(self, end: str) -> Iterator[Any]:
        return takewhile(lambda event: _kind(event) != end, self._stream)

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            message = f"more than {MAX_CHARACTERS:,} characters, with aliases expanded"
            raise self._refusal(event, "limit", message, "make the file smaller")
        if self._values > MAX_VALUES:
            message = f"more than {MAX_VALUES:,} keys and values, with aliases expanded"
            raise self._refusal(event, "limit", message, "make the file smaller")
        if depth > MAX_DEPTH:
            message = f"nested more than {MAX_DEPTH} levels deep"
            raise self._refusal(event, "limit", message, "flatten the file")

    def _refusal(self, event: Any, rule: str, message: str, hint: str) -> DocumentError:
        line = event.start_mark.line + 1
        return DocumentError([Finding(self._document.name, rule, message, line, None, hint)])


def _kind(event: object) -> str:
    return type(event).__name__


def _joined(text: str) -> str:
    """Joins the surrogate pairs that JSON writes for characters such as emoji."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _depth(value: Any) -> int:
    children = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list):
        return 1 + max(map(_depth, children), default=-1)
    return 0
