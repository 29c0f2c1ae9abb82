"""Checking a register's files against each other, without I/O.

- An entry's id is the SHA-256 of its file, and its name follows from its number, title and id.
- Its page is the rendering of its record, and the record fits the schema.
- Every entry that it follows or refers to is there, under the name and the id that it gives.
- Its number is one more than the highest of those that it follows.

An entry follows all that nothing followed yet. So two git branches fork the chain without touching
a common file, and the first entry after their merge joins it again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from audit.base.findings import Finding
from audit.base.schema import first_violation
from audit.decisions import page
from audit.decisions.entry import Decision, Link, Record
from audit.decisions.names import (
    SHORT,
    entry_id,
    entry_name,
    is_entry_name,
    is_rewrite,
    named_id,
    with_lf,
)

_RESTORE = "restore the file from git; a change of mind or a correction is a new entry"


def check_chain(
    folder: Path, files: Mapping[str, bytes], committed: Mapping[str, Mapping[str, bytes]]
) -> tuple[list[Decision], list[Finding]]:
    """The entries that can be read, oldest first, and at most one finding for each file.

    `committed` gives, for each git revision to compare with, the entries that must still be here.
    """
    chain = _Chain(folder, files)
    for name, data in files.items():
        chain.read(name, data)
    for decision, record in chain.entries.values():
        chain.check_links(decision, record)
    for revision, entries in committed.items():
        chain.check_kept(revision, entries)
    decisions = [decision for decision, _ in chain.entries.values()]
    decisions.sort(key=lambda decision: (decision.number, decision.recorded, decision.id))
    findings = [finding for _, finding in sorted(chain.findings.items())]
    return list(_with_hindsight(decisions))[::-1], findings


class _Chain:
    def __init__(self, folder: Path, files: Mapping[str, bytes]) -> None:
        self._folder = folder
        self._files = files
        self._named = {named_id(name): name for name in files if is_entry_name(name)}
        self.entries: dict[str, tuple[Decision, Record]] = {}
        self.findings: dict[str, Finding] = {}

    def read(self, name: str, data: bytes) -> None:
        found = entry_id(data)
        if is_entry_name(name) and not found.startswith(named_id(name)):
            if owner := self._named.get(found[:SHORT]):
                self._report(name, "reordered-entry", f"holds the text of {owner}")
            else:
                message = f"edited: its hash starts {found[:SHORT]}, not {named_id(name)}"
                self._report(name, "edited-entry", message)
            return
        record = page.stored_record(with_lf(data))
        if not self._is_well_formed(name, with_lf(data), record):
            return
        proper = entry_name(int(record["number"]), record["title"], found)
        if name != proper:
            renumbered = is_entry_name(name) and name.split("-")[0] != proper.split("-")[0]
            rule = "reordered-entry" if renumbered else "renamed-entry"
            hint = "give it that name back, or delete it if it is a copy"
            self._report(name, rule, f"its content belongs under the name {proper}", hint)
        self.entries[found] = Decision.from_record(record, found, proper), record

    def check_links(self, decision: Decision, record: Record) -> None:
        for link in record["follows"] + record["refers_to"]:
            if link["id"] in self.entries:
                target, _ = self.entries[link["id"]]
                if target.file != link["file"] or target.number >= decision.number:
                    message = f"its link to {link['file']} does not name an earlier entry"
                    self._report(decision.file, "reordered-entry", message)
            elif link["file"] in self._files:
                self._report(link["file"], "edited-entry", f"not the text {decision.file} links to")
            else:
                message = f"removed or replaced: {decision.file} links to it"
                self._report(link["file"], "removed-entry", message)
        if all(parent in self.entries for parent in decision.follows):
            numbers = (self.entries[parent][0].number for parent in decision.follows)
            if decision.number != (place := max(numbers, default=0) + 1):
                message = f"numbered {decision.number}, but its place in the chain is {place}"
                self._report(decision.file, "reordered-entry", message)

    def check_kept(self, revision: str, entries: Mapping[str, bytes]) -> None:
        for name, before in entries.items():
            if name in self._files:
                if is_rewrite(name, before, self._files[name]):
                    self._report(name, "edited-entry", f"edited since {revision}")
            elif entry_id(before) not in self.entries:  # a misnamed one is reported already
                hint = f"restore it with `git checkout {revision} -- FILE`"
                if revision != "HEAD":
                    hint += f", or merge {revision} if this branch is behind it"
                self._report(name, "removed-entry", f"removed or replaced: {revision} has it", hint)

    def _is_well_formed(self, name: str, data: bytes, record: Record | None) -> bool:
        if not isinstance(record, dict):
            self._report(name, "invalid-entry", "has no readable record")
        elif type(version := record.get("version")) is int and version > page.VERSION:
            message = f"has format version {version}; this playaudit reads {page.VERSION}"
            self._report(name, "unknown-format", message, "upgrade playaudit")
        elif violation := first_violation(record, "decision"):
            self._report(name, "invalid-entry", violation)
        elif page.render(record) != data:
            self._report(name, "edited-entry", "edited: its page and its record differ")
        return name not in self.findings

    def _report(self, name: str, rule: str, message: str, hint: str = _RESTORE) -> None:
        self.findings.setdefault(name, Finding(str(self._folder / name), rule, message, hint=hint))


def _with_hindsight(decisions: list[Decision]) -> Iterator[Decision]:
    """Yields the decisions newest first, each with what the later ones say of it."""
    links: dict[str, list[Link]] = {}
    statuses: dict[str, str] = {}
    for decision in reversed(decisions):
        status = statuses.get(decision.id, decision.status)
        for link in decision.refers_to:
            links.setdefault(link.id, []).insert(0, Link(link.relation, decision.id))
            if link.changes_status:
                given = "superseded" if link.relation == "supersedes" else status
                statuses.setdefault(link.id, given)
        later = tuple(links.get(decision.id, ()))
        yield replace(decision, current_status=status, referred_by=later)
