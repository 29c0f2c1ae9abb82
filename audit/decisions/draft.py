"""From what an author typed to the content of an entry, with every mistake reported at once."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from audit.base.document import Document, Key
from audit.base.errors import AuditError, InputError
from audit.base.findings import Finding
from audit.base.schema import conform
from audit.decisions.dates import parse_date
from audit.decisions.entry import RELATIONS, Citation, Decision, Record
from audit.decisions.query import find

Cite = Callable[[Path], tuple[str, str]]  # the kind and the hash of the run or bundle at a path
Flags = Mapping[str, str | list[str]]  # by the keys of a draft

_COMMAND_LINE = "the command line"
_HASH = re.compile(r"(?:sha256:)?([0-9a-f]{64})", re.IGNORECASE)
_T = TypeVar("_T")


def read_draft(
    document: Document | None,
    flags: Flags,
    decisions: Sequence[Decision],
    project: Path,
    cite: Cite,
) -> Record:
    """The author's part of a record. Flags take the place of the same keys in the document."""
    draft = _Draft(document or Document(_COMMAND_LINE, {}), flags)
    beside = Path(document.name).parent if document else Path()
    value = draft.value
    day = draft.attempt(("date",), parse_date, value.get("date")) or date.today().isoformat()
    search = [Path()] if "evidence" in flags else [beside, Path()]
    evidence = draft.attempt_each("evidence", partial(_citation, search, project, cite))
    references = [
        {"relation": relation, "id": target.id, "file": target.file}
        for relation in RELATIONS
        for target in draft.attempt_each(relation, partial(find, decisions))
    ]
    superseded = {link["id"] for link in references if link["relation"] == "supersedes"}
    if any(link["relation"] == "updates" and link["id"] in superseded for link in references):
        message = "an entry cannot be both superseded and updated"
        draft.document.report(("updates",), "wrong-value", message, "keep one of the two")
    draft.raise_findings()
    return {
        "title": " ".join(value["title"].split()),
        "date": day,
        **{key: value[key] for key in ("status", "choice", "alternatives", "observed", "inferred")},
        "consequence": value.get("consequence") or None,
        "revisit": value.get("revisit") or None,
        "evidence": [asdict(citation) for citation in evidence],
        "refers_to": references,
    }


class _Draft:
    """A document held to the schema, in which further mistakes can be noted."""

    def __init__(self, document: Document, flags: Flags) -> None:
        self.document = document
        self._flags = flags
        typed = {} if document.value is None else document.value
        document.value = self._normalised(typed) | dict(flags) if isinstance(typed, dict) else typed
        conform(document, "decision-draft")
        self.value: dict[str, Any] = document.value if isinstance(document.value, dict) else {}

    def attempt(self, key: Key, read: Callable[[str], _T], text: object) -> _T | None:
        try:
            return read(text) if text and isinstance(text, str) else None
        except AuditError as error:
            self.document.report(key, "wrong-value", error.message, error.hint)
            return None

    def attempt_each(self, name: str, read: Callable[[str], _T]) -> list[_T]:
        """What the items of a list stand for, each once."""
        texts = self.value.get(name)
        items = enumerate(texts) if isinstance(texts, list) else ()
        results = (self.attempt((name, place), read, text) for place, text in items)
        return list(dict.fromkeys(result for result in results if result is not None))

    def raise_findings(self) -> None:
        self.document.findings = list(map(self._placed, self.document.findings))
        self.document.raise_findings()

    def _placed(self, finding: Finding) -> Finding:
        """Names the flag, not a line, where the mistake was made on the command line."""
        name = (finding.key or "").partition("[")[0]
        if self.document.name != _COMMAND_LINE and name not in self._flags:
            return finding
        flag = "--alternative" if name == "alternatives" else f"--{name.replace('_', '-')}"
        hint = (finding.hint or "").replace(f"add '{name}'", f"add {flag}")
        return replace(finding, path=_COMMAND_LINE, line=None, key=flag, hint=hint)

    def _normalised(self, typed: dict[str, Any]) -> dict[str, Any]:
        """Keys in any letter case, values as text, and nothing that was left blank."""
        lines, meant = self.document.lines, {}
        for name, item in typed.items():
            key = re.sub(r"[- ]", "_", name.lower())
            if key in meant:
                self.document.report((name,), "duplicate-key", "given twice", "keep one of them")
            if (name,) in lines:
                lines[key,] = lines[name,]
            if isinstance(item, list):
                texts = (self._text(part, (name, place)) for place, part in enumerate(item))
                meant[key] = [text for text in texts if text is not None]
            else:
                meant[key] = self._text(item, (name,))
        return {key: item for key, item in meant.items() if item is not None}

    def _text(self, item: Any, key: Key) -> Any:
        """Undoes YAML's reading of the id `0123e4` as a number, and of `DQN: slow` as a mapping."""
        if isinstance(item, dict) and len(item) == 1:
            [(name, rest)] = item.items()
            if isinstance(rest := self._text(rest, (*key, name)), str):
                return f"{name}: {rest}"
        if item is None or (isinstance(item, str) and not item.strip()):
            return None
        return self.document.spellings.get(key, item)


def _citation(search: list[Path], project: Path, cite: Cite, text: str) -> Citation:
    if digest := _HASH.fullmatch(text):
        return Citation(digest[1].lower())
    spellings = (os.path.expanduser(form) for form in (text, text.replace("\\", "/")))  # noqa: PTH111
    candidates = (folder / spelling for spelling in spellings for folder in search)
    path = next(filter(os.path.exists, candidates), None)
    if path is None:
        hint = "give the folder of a run or a bundle, or all 64 digits of its SHA-256"
        raise InputError(f"there is nothing at '{text}'", hint)
    kind, sha256 = cite(path)
    return Citation(sha256, kind, _below(path, project))


def _below(path: Path, project: Path) -> str | None:
    """The path from the project, as spelled if that will do, since runs/ is often a link."""
    for absolute in (os.path.abspath, os.path.realpath):
        full, root = Path(absolute(path)), absolute(project)
        if full.is_relative_to(root):
            return full.relative_to(root).as_posix()
    return None
