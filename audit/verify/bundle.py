"""Verifying a bundle: its bytes, its signature, and then all that follows from its rows.

The parts that need Arrow, cryptography and matplotlib are imported only once there is a bundle, so
that verifying a run or a register does not wait for them.
"""

import os
from pathlib import Path

from audit.base.errors import EvidenceError
from audit.base.findings import Finding
from audit.base.wording import count
from audit.bundle.layout import CHECKSUMS, ENVELOPE, PUBLIC_KEY, TABLES, table_file
from audit.verify.levels import FAILED, NOT_CHECKED, Options, Verification

_MARKS = (CHECKSUMS, ENVELOPE, *map(table_file, TABLES))


def is_bundle(path: Path) -> bool:
    """Any three of its own files mark a bundle, so that the loss of the others can be named."""
    return sum(os.path.lexists(path / name) for name in _MARKS) >= 3


def verify_bundle(result: Verification, path: Path, options: Options) -> str | None:
    """Adds to `result`. Returns the bundle's hash if nothing at all was found."""
    from audit.bundle.keys import fingerprint, pinned_key
    from audit.bundle.manifest import check_seal
    from audit.verify.recompute import recompute

    pinned = fingerprint(pinned_key(options.key)) if options.key else None
    options.on_phase(f"reading {path}")
    before = len(result.findings)
    manifest, findings = check_seal(path)
    if not result.settle("intact", findings) or manifest is None:
        if pinned or os.path.lexists(path / ENVELOPE):
            result.record("signed", FAILED, "no signature covers the files as they are")
        return None
    _check_signer(result, path, manifest["signer"], pinned)
    if options.key and options.key.resolve().is_relative_to(path.resolve()):
        result.notes.append("the pinned key came with the bundle, so it proves nothing more")
    if (path / ".git").is_dir():
        result.notes.append(f"{path / '.git'} is no part of the bundle, and was not checked")
    if options.training:
        result.notes.append("a bundle holds no training actions, so training was not replayed")
    try:
        recompute(result, path, manifest, options)
    except EvidenceError as error:
        result.settle("intact", list(error.findings))
    if result.levels["intact"].standing != FAILED:
        files, runs = manifest["files"], len(manifest["runs"])
        size = sum((path / name).stat().st_size for name in files)
        counts = f"{count(runs, 'run')}, {len(files):,} files, {size:,} bytes"
        result.settle("intact", [], f"bundle {manifest['sha256'][:12]}: {counts}")
        result.settle("intact", [], "claims, tables, routes and report follow from the rows")
    return manifest["sha256"] if len(result.findings) == before else None


def _check_signer(result: Verification, path: Path, signer: str | None, pinned: str | None) -> None:
    """The envelope is known to be the signer's. What is left is who that is."""
    if signer is None:
        result.record("signed", NOT_CHECKED, "it was published unsigned")
        if pinned:
            result.settle("signed", [Finding(str(path), "unsigned", "it has no signature")])
    elif pinned is None:
        result.settle("signed", [], f"by key {signer}")
        result.notes.append(
            "the key is not pinned, which proves little: anyone can alter a bundle and sign it "
            "again. Get the publisher's public key by another way, and pass --key FILE"
        )
    elif pinned == signer:
        result.settle("signed", [], f"by the pinned key {signer}")
    else:
        message = f"signed by key {signer}, not by the pinned key {pinned}"
        result.settle("signed", [Finding(str(path / PUBLIC_KEY), "wrong-signer", message)])
