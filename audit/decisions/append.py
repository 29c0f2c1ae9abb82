"""Adding a decision to a register."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from audit.base.document import Document
from audit.base.errors import InputError
from audit.base.files import replace_file
from audit.decisions import page
from audit.decisions.draft import Cite, Flags, read_draft
from audit.decisions.entry import Decision, Record
from audit.decisions.names import entry_id, entry_name
from audit.decisions.register import MAX_ENTRY_BYTES, project_of, read_register


def append_decision(folder: Path, document: Document | None, flags: Flags, cite: Cite) -> Decision:
    """Records the draft that a document and flags make up, or raises and writes nothing."""
    with _turn(folder):
        known = read_register(folder)
    content = read_draft(document, flags, known, project_of(folder), cite)
    folder.mkdir(parents=True, exist_ok=True)
    with _turn(folder):
        decisions = read_register(folder)  # others may have written while the evidence was hashed
        followed = {parent for decision in decisions for parent in decision.follows}
        newest = [decision for decision in decisions if decision.id not in followed]
        record: Record = content | {
            "version": page.VERSION,
            "number": max((decision.number for decision in newest), default=0) + 1,
            "recorded": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "follows": [{"id": decision.id, "file": decision.file} for decision in newest],
        }
        data = page.render(record)
        if len(data) > MAX_ENTRY_BYTES:
            message = f"the entry would be larger than {MAX_ENTRY_BYTES:,} bytes"
            raise InputError(message, "shorten it, and cite a bundle for the details")
        name = entry_name(record["number"], record["title"], entry_id(data))
        replace_file(folder / name, data)
    return Decision.from_record(record, entry_id(data), name)


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Lets writers take turns, where the file system can. Elsewhere they fork the chain."""
    if not folder.is_dir():
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
