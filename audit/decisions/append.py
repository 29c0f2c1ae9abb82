"""Adding a decision to a register."""

from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

from audit.base.document import Document
from audit.base.errors import InputError
from audit.base.files import replace_file
from audit.base.locks import locked_folder
from audit.decisions import page
from audit.decisions.draft import Cite, Flags, read_draft
from audit.decisions.entry import Decision, Record
from audit.decisions.names import entry_id, entry_name
from audit.decisions.register import MAX_ENTRY_BYTES, project_of, read_register


def append_decision(folder: Path, document: Document | None, flags: Flags, cite: Cite) -> Decision:
    """Records the draft that a document and flags make up, or raises and writes nothing."""
    with locked_folder(folder) if folder.is_dir() else nullcontext():
        known = read_register(folder)
    content = read_draft(document, flags, known, project_of(folder), cite)
    folder.mkdir(parents=True, exist_ok=True)
    with locked_folder(folder):  # where the file system has no locks, writers fork the chain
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
