"""Tags and notes. They lie where no hash covers them, so they change no evidence."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypedDict, cast

from audit.base.errors import InputError
from audit.base.files import replace_file
from audit.base.hashing import readable
from audit.base.locks import locked_folder
from audit.base.stored import read_stored_json
from audit.record.folder import UNSEALED

ANNOTATIONS = f"{UNSEALED}/annotations.json"
MAX_TAGS, MAX_NOTES, MAX_NOTE = 100, 200, 5000

_TAG = re.compile(r"[^\s,]{1,64}")


class Note(TypedDict):
    time: str
    text: str


class Annotations(TypedDict):
    tags: list[str]
    notes: list[Note]


def read_annotations(run: Path) -> Annotations:
    if not (run / ANNOTATIONS).exists():
        return Annotations(tags=[], notes=[])
    stored = read_stored_json(run / ANNOTATIONS, "annotations")
    del stored["version"]
    return cast(Annotations, stored)


def change_tags(run: Path, add: Iterable[str] = (), remove: Iterable[str] = ()) -> Annotations:
    with _changing(run) as held:
        for tag in add:
            if not (_TAG.fullmatch(tag) and tag.isprintable()):
                hint = "give up to 64 characters, with no space or comma"
                raise InputError(f"{tag!r:.80} cannot be a tag", hint)
            held["tags"].append(tag)
        held["tags"] = sorted(set(held["tags"]).difference(remove))
        if len(held["tags"]) > MAX_TAGS:
            raise InputError(f"a run can have at most {MAX_TAGS} tags", "remove some")
    return held


def add_note(run: Path, text: str) -> Annotations:
    text = text.strip().encode(errors="backslashreplace").decode()
    if not 0 < len(text) <= MAX_NOTE:
        raise InputError(f"the note has {len(text):,} characters", f"give 1 to {MAX_NOTE:,}")
    with _changing(run) as held:
        if any(note["text"] == text for note in held["notes"]):
            return held
        if len(held["notes"]) >= MAX_NOTES:
            raise InputError(f"a run can have at most {MAX_NOTES} notes", "remove some")
        held["notes"].append(Note(time=datetime.now(UTC).isoformat(timespec="seconds"), text=text))
    return held


def remove_note(run: Path, text: str) -> Annotations:
    with _changing(run) as held:
        held["notes"] = [note for note in held["notes"] if note["text"] != text]
    return held


@contextmanager
def _changing(run: Path) -> Iterator[Annotations]:
    with locked_folder(run):
        held = read_annotations(run)
        yield held
        replace_file(run / ANNOTATIONS, readable({"version": 1, **held}))
