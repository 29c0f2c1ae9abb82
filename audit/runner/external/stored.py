"""Reading the checkpoint that a loop goes on from, and choosing one that is sound."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from audit.base.errors import EvidenceError, InputError
from audit.base.files import is_plain_file, replace_file
from audit.base.findings import Finding
from audit.base.hashing import file_sha256
from audit.base.wording import count
from audit.record.checkpoint import MODEL, Files, WrittenFile, read_manifest
from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.integrity import check_declaration, check_sealed
from audit.record.writer import RunWriter
from audit.runner.external.state.files import StateFile, read_state_file

Tell = Callable[[str], None]


class Stored:
    """A checkpoint that has been checked. Its files are read as they are needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.digests: Mapping[str, str] = read_manifest(path)["files"]

    def read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def state(self, name: str) -> StateFile:
        return read_state_file(self.path / name)

    def files(self, prefix: str) -> dict[str, WrittenFile]:
        named = (name for name in self.digests if name.startswith(prefix))
        return {name: WrittenFile(self.path / name, self.digests[name]) for name in named}


def sound_checkpoints(folder: RunFolder, history: History) -> list[int]:
    """Their numbers, oldest first. Raises `EvidenceError` if the run cannot go on from any."""
    if findings := check_declaration(folder, history):
        raise _beyond_repair(folder, "its declaration is damaged", findings)
    faults = {number: _faults(folder, history, number) for number in history.checkpoints}
    sound = [number for number in faults if not faults[number]]
    if faults and (not sound or (history.finished and sound[-1] != max(faults))):
        raise _beyond_repair(folder, f"checkpoint {max(faults)} is damaged", faults[max(faults)])
    return sound


def go_back(writer: RunWriter, number: int | None, sound: list[int], tell: Tell) -> None:
    """Resumes the ledger there. Damaged checkpoints but the first are kept in `unsealed/`."""
    folder, held = writer.folder, writer.history.checkpoints
    damaged = [each for each in list(held)[1:] if each not in sound]
    lost = writer.history.sealed.actions - (held[number].work.actions if number is not None else 0)
    for each in damaged:
        aside = folder.unsealed / f"damaged-checkpoint-{each}"
        if folder.checkpoint(each).exists() and not aside.exists():
            folder.unsealed.mkdir(exist_ok=True)
            folder.checkpoint(each).rename(aside)
        tell(f"checkpoint {each} of {folder.path} is damaged, and is set aside in unsealed/")
    writer.go_back(number)
    if older := [each for each in damaged if each in writer.history.checkpoints]:
        writer.append({"type": "pruned", "checkpoints": older})
        writer.tidy()
    if damaged and number is not None and damaged[-1] > number:
        tell(f"going on from checkpoint {number}, which repeats {count(lost, 'action')}")


def first_is_damaged(writer: RunWriter) -> bool:
    return bool(_faults(writer.folder, writer.history, min(writer.history.checkpoints)))


def mend_first(writer: RunWriter, fresh: Files, tell: Tell) -> None:
    """A seeded program has just made the first checkpoint's files again, and they are `fresh`."""
    folder, history = writer.folder, writer.history
    first = history.checkpoints[min(history.checkpoints)].entry
    path = folder.checkpoint(first["number"])
    try:
        wanted = read_manifest(path)["files"]
    except EvidenceError:
        wanted = {MODEL: first["model_sha256"]}
    for name, file in fresh.items():
        same = isinstance(file, WrittenFile) and file.sha256 == wanted.get(name)
        if isinstance(file, WrittenFile) and same and not _has(path / name, file.sha256):
            replace_file(path / name, file.path.read_bytes(), folder.unsealed)
    if first["model_sha256"]:
        first_model(writer)
    fate = "it has been mended from what the program made again"
    if first_is_damaged(writer):
        fate = "the run goes on, but will not verify until that is restored from a copy"
    tell(f"the first checkpoint of {folder.path} was damaged: {fate}")


def first_model(writer: RunWriter) -> StateFile:
    """That of the untrained control."""
    first = writer.history.first_checkpoint
    assert first is not None, "track() wrote one"
    path = writer.folder.checkpoint(first["number"]) / MODEL
    if not _has(path, first["model_sha256"]):
        findings = [Finding(str(path), "altered", "it is not the model that the ledger records")]
        raise _beyond_repair(writer.folder, "its untrained model is lost", findings)
    return read_state_file(path)


def require_held(folder: RunFolder, sound: list[int], number: int) -> None:
    if number not in sound:
        raise InputError(f"{folder.path} has no sound checkpoint {number}", f"it has {sound}")


def _faults(folder: RunFolder, history: History, number: int) -> list[Finding]:
    """A file that someone has put beside the others harms none of them."""
    findings = check_sealed(folder.checkpoint(number), history.checkpoints[number])
    return [each for each in findings if each.rule != "unexpected"]


def _has(path: Path, sha256: str | None) -> bool:
    return is_plain_file(path) and file_sha256(path) == sha256


def _beyond_repair(folder: RunFolder, why: str, findings: list[Finding]) -> EvidenceError:
    hint = "restore that from a copy or, to start anew, move the run out of the folder of runs"
    return EvidenceError(f"{folder.path} cannot go on: {why}", hint, findings)
