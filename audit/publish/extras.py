"""What a bundle has only if it is asked for: weights and policy files, and logged media."""

from collections.abc import Sequence
from pathlib import Path

from audit.base.errors import InputError
from audit.base.files import copy_durably, write_durably
from audit.base.hashing import readable
from audit.bundle.layout import MEDIA, policy_file, weights_file
from audit.bundle.run_files import run_slug
from audit.exams.run_record import RunRecord
from audit.privacy.weights import WEIGHTS, holds_private_text
from audit.publish.reading import Run
from audit.tracker import media
from audit.verify.run import stored_in


def write_weights(draft: Path, runs: Sequence[Run]) -> list[str]:
    """Copies the policy files and the models of each final sitting. Returns the models' hashes."""
    written = set()
    for folder, history, _, redaction in runs:
        record, stored = RunRecord.from_history(history, brief=True), stored_in(folder, history)
        for digest in record.policy_files:
            write_durably(draft / policy_file(digest), stored.policy_file(digest) or b"")
        for digest in record.models:
            if not (model := stored.model(digest)):
                continue
            if record.declaration.kind.own_loop and holds_private_text(model, redaction.allowed):
                hint = f"drop --weights or, if that text may be public, add --public {WEIGHTS}"
                raise InputError(f"the model of {folder.path} holds text beside its numbers", hint)
            write_durably(draft / weights_file(digest), model)
            written.add(digest)
    return sorted(written)


def write_media(draft: Path, runs: Sequence[Run]) -> None:
    for folder, history, _, redaction in runs:
        if items := media.read_items(folder.path):
            place = draft / MEDIA / run_slug(RunRecord.from_history(history, brief=True))
            index = [each._replace(name=redaction.name(each.name))._asdict() for each in items]
            write_durably(place / "index.json", readable(index))
            for name in {each.file for each in items}:
                copy_durably(folder.path / media.MEDIA / name, place / name)
