"""Picking decisions out of a register."""

import unicodedata
from collections.abc import Sequence
from pathlib import PurePath

from audit.base.errors import InputError
from audit.base.text import chosen, suggest
from audit.decisions.dates import parse_date
from audit.decisions.entry import STATUSES, Decision


def find(decisions: Sequence[Decision], name: str) -> Decision:
    """The one decision with this number or file name, or whose id starts with these 4+ digits."""
    wanted = PurePath(name.strip().lower()).name.removesuffix(".md")
    found = [
        decision
        for decision in decisions
        if (len(wanted) >= 4 and decision.id.startswith(wanted))
        or wanted == decision.file.removesuffix(".md")
        or wanted.lstrip("0") == str(decision.number)
    ]
    if not found:
        hint = "give four or more digits of an id that `audit decisions` lists"
        raise InputError(f"no decision is called '{name}'", hint)
    if len(found) > 1:
        choices = ", ".join(f"{decision.short_id} ({decision.title})" for decision in found)
        raise InputError(f"'{name}' fits {len(found)} decisions", f"choose from: {choices}")
    return found[0]


def select(
    decisions: Sequence[Decision],
    statuses: Sequence[str] = (),
    search: str | None = None,
    since: str | None = None,
    until: str | None = None,
    citing: str | None = None,
) -> list[Decision]:
    """The decisions that pass every filter that is given. Statuses are the current ones."""
    wanted = {_status(word) for words in statuses for word in words.split(",")} or STATUSES
    first = "" if since is None else parse_date(since)
    last = "9999-12-31" if until is None else parse_date(until)
    return [
        decision
        for decision in decisions
        if decision.current_status in wanted
        and first <= decision.date <= last
        and (search is None or _mentions(decision, search))
        and (citing is None or _cites(decision, citing))
    ]


def _status(word: str) -> str:
    status = chosen(word.strip(), STATUSES)
    if status not in STATUSES:
        raise InputError(f"'{word}' is not a status", suggest(word, STATUSES))
    return status


def _mentions(decision: Decision, search: str) -> bool:
    texts = [decision.title, *(text for texts in decision.sections.values() for text in texts)]
    everything = _folded(" ".join(texts))
    return all(word in everything for word in _folded(search).split())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _cites(decision: Decision, wanted: str) -> bool:
    return any(
        citation.sha256.startswith(wanted.lower()) or citation.path == PurePath(wanted).as_posix()
        for citation in decision.evidence
    )
