"""Is a run's folder exactly what its writer left? This is the level called *intact*."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from audit.base.errors import MALFORMED, EvidenceError
from audit.base.files import children, is_plain_file
from audit.base.findings import Finding
from audit.base.hashing import file_sha256, readable
from audit.base.stored import compare_folder, read_stored
from audit.record.checkpoint import MANIFEST, MODEL, OPTIMIZER, check_checkpoint, read_manifest
from audit.record.folder import (
    CHECKPOINTS,
    DECLARATION,
    LEDGER,
    POLICIES,
    SEAL,
    STOP,
    UNSEALED,
    RunFolder,
)
from audit.record.history import History, Sealed
from audit.record.index import INDEX, to_index
from audit.record.writer import manifest_facts

_FOLDERS = CHECKPOINTS, POLICIES, UNSEALED


@dataclass
class Integrity:
    history: History | None = None
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Housekeeping, which is no damage: what an interrupted writer left for the next to sweep."""


def check_run(folder: RunFolder) -> Integrity:
    result = Integrity()
    try:
        history = result.history = folder.read_history(validate=True, lean=True)
    except EvidenceError as error:
        result.findings += error.findings
        # With no ledger to hold them to, the checkpoints can still be held to their manifests.
        for path in _children(folder.path / CHECKPOINTS):
            result.findings += check_checkpoint(path)
        return result
    result.findings += check_declaration(folder, history) + _check_index(folder, history)
    torn = (folder.path / LEDGER).stat().st_size > history.position.bytes
    if history.finished:
        late = _check_view(folder.path / SEAL, history.seal())
        message = f"line {history.position.entries + 1} is not part of the chain"
        if torn:
            late.append(Finding(str(folder.path / LEDGER), "altered", message))
        hint = "if a writer was killed, `audit resume` mends this"
        result.findings += (replace(finding, hint=hint) for finding in late)
    elif torn:
        result.notes.append("the ledger's last line is torn; resuming sets it aside")
    for number, sealed in history.checkpoints.items():
        result.findings += check_sealed(folder.checkpoint(number), sealed)
    _check_policy_files(folder, history, result)
    _check_strays(folder, history, result)
    return result


def check_declaration(folder: RunFolder, history: History) -> list[Finding]:
    return _check_view(folder.path / DECLARATION, history.start["declaration"])


def check_sealed(path: Path, sealed: Sealed) -> list[Finding]:
    """Checks a checkpoint's bytes, and that its manifest and the ledger tell the same story."""
    entry = sealed.entry
    if findings := check_checkpoint(path, entry["sha256"]):
        return findings
    manifest = read_manifest(path)
    facts = manifest_facts(
        manifest["run"], entry["number"], sealed.work.actions, sealed.before, sealed.start
    )
    differing = [key for key, value in facts.items() if manifest[key] != value]
    if manifest["files"].get(MODEL) != entry["model_sha256"]:
        differing.append("model_sha256")
    if manifest["files"].get(OPTIMIZER) != entry["optimizer_sha256"]:
        differing.append("optimizer_sha256")
    if not differing:
        return []
    message = f"it disagrees with the ledger on {', '.join(differing)}"
    return [Finding(str(path / MANIFEST), "altered", message)]


def _check_index(folder: RunFolder, history: History) -> list[Finding]:
    """No hash covers it, but `audit show` would repeat what it says."""
    indexed = folder.indexed_history()
    if indexed is None or indexed.position != history.position:  # a writer has gone on
        return []
    with suppress(*MALFORMED):
        if to_index(indexed) == to_index(history):
            return []
    message, hint = f"it does not match {LEDGER}", "remove it: it is only a cache"
    return [Finding(str(folder.unsealed / INDEX), "altered", message, hint=hint)]


def _check_view(path: Path, value: object) -> list[Finding]:
    try:
        same = read_stored(path) == readable(value)
    except EvidenceError as error:
        return list(error.findings)
    return [] if same else [Finding(str(path), "altered", f"it does not match {LEDGER}")]


def _check_policy_files(folder: RunFolder, history: History, result: Integrity) -> None:
    """Each is written before its sitting is, which may then never be recorded."""
    sittings, path = history.work.sittings, folder.path / POLICIES
    named = {digest for each in sittings for digest in each.get("policy_files", {}).values()}
    expected = {folder.policy_file(digest).name: digest for digest in named}
    for file in _children(path):
        spare = file.name not in expected and is_plain_file(file)
        if spare and file == folder.policy_file(file_sha256(file)):
            result.notes.append(f"{file} is of a sitting that was not recorded")
            expected[file.name] = file.stem
    if _is_folder(path):
        result.findings += compare_folder(path, expected)
    elif named:
        result.findings.append(Finding(str(path), "missing", "recorded, but not there"))


def _check_strays(folder: RunFolder, history: History, result: Integrity) -> None:
    known = {folder.path / name for name in (LEDGER, SEAL, DECLARATION)}
    known.update(map(folder.checkpoint, history.checkpoints))
    known.update(filter(_is_folder, (folder.path / name for name in _FOLDERS)))
    passing = {folder.path / STOP, *map(folder.checkpoint, range(history.checkpoints_written + 1))}
    for path in (*_children(folder.path), *_children(folder.path / CHECKPOINTS)):
        if path in known:
            continue
        if path in passing and not history.finished:
            result.notes.append(f"{path} is not sealed; resuming removes it")
        else:
            hint = f"move it to {folder.unsealed}"
            result.findings.append(
                Finding(str(path), "unexpected", "not part of the run", hint=hint)
            )


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _children(folder: Path) -> list[Path]:
    is_link = folder.name in _FOLDERS and folder.is_symlink()
    return children(folder) if folder.is_dir() and not is_link else []
