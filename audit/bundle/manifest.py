"""What holds a bundle's files together.

The manifest lists every other file's hash, and its own. The envelope signs the manifest and those
files. SHA256SUMS repeats all of that, and the envelope's hash, for `sha256sum -c`.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.base.errors import EvidenceError
from audit.base.files import list_entries, write_durably
from audit.base.findings import Finding
from audit.base.hashing import files_sha256, readable, sha256
from audit.base.stored import compare_folder, damage, read_self_hashed, read_stored, self_hashed
from audit.bundle.layout import CHECKSUMS, ENVELOPE, MANIFEST, PUBLIC_KEY
from audit.bundle.signature import (
    fingerprint,
    parse_public_key,
    public_pem,
    sign,
    statement,
    unseal,
)

VERSION = 2

Manifest = dict[str, Any]

_LINE = re.compile(r"^([0-9a-f]{64})  (.+)$", re.MULTILINE)


def seal(folder: Path, facts: Mapping[str, Any], key: Ed25519PrivateKey | None) -> Manifest:
    """Adds the public key, manifest, envelope and checksums to a folder that has all the rest."""
    if key:
        write_durably(folder / PUBLIC_KEY, public_pem(key.public_key()))
    names = list_entries(folder)
    files = dict(zip(names, files_sha256([folder / name for name in names]), strict=True))
    signer = fingerprint(key.public_key()) if key else None
    manifest = {"version": VERSION, **facts, "kind": "bundle", "signer": signer, "files": files}
    manifest = self_hashed(manifest)
    write_durably(folder / MANIFEST, readable(manifest))
    digests = _digests(manifest)
    if key:
        envelope = sign(_statement(manifest), key)
        write_durably(folder / ENVELOPE, envelope)
        digests[ENVELOPE] = sha256(envelope)
    write_durably(folder / CHECKSUMS, _checksums(digests))
    return manifest


def read_manifest(folder: Path) -> Manifest:
    return read_self_hashed(folder / MANIFEST, "bundle")


def check_seal(folder: Path) -> tuple[Manifest | None, list[Finding]]:
    """The manifest, if it can be read, and each file that is not as it was sealed and signed."""
    listed = _listed(folder)
    try:
        manifest = read_manifest(folder)
    except EvidenceError as error:
        listed.pop(MANIFEST, None)  # it may be too large to hash
        others = _compare(folder, listed, MANIFEST, CHECKSUMS) if listed else []
        return None, [*error.findings, *others]
    unlisted = [MANIFEST, CHECKSUMS, ENVELOPE] if manifest["signer"] else [MANIFEST, CHECKSUMS]
    findings = _compare(folder, manifest["files"], *unlisted)
    if (
        findings
        and listed
        and _paths(_compare(folder, listed, CHECKSUMS)) == [f"{folder}/{MANIFEST}"]
    ):
        message = f"it is another bundle's: every other file agrees with {CHECKSUMS}"
        return None, [Finding(f"{folder}/{MANIFEST}", "swapped", message)]
    digests = _digests(manifest)
    if manifest["signer"]:
        digests[ENVELOPE] = listed.get(ENVELOPE, "")
        try:
            if f"{folder}/{PUBLIC_KEY}" not in _paths(findings):
                digests[ENVELOPE] = _check_envelope(folder, manifest, digests[ENVELOPE])
        except EvidenceError as error:
            findings += error.findings
    try:
        if read_stored(folder / CHECKSUMS) != _checksums(digests):
            raise damage(folder / CHECKSUMS, "altered", f"it does not match {MANIFEST}")
    except EvidenceError as error:
        findings += error.findings
    return manifest, findings


def _check_envelope(folder: Path, manifest: Manifest, listed: str) -> str:
    """The envelope's hash, if the bundle's own key signed this manifest with it."""
    key = parse_public_key(read_stored(folder / PUBLIC_KEY))
    if key is None or fingerprint(key) != manifest["signer"]:
        raise damage(folder / PUBLIC_KEY, "signature", f"not the key that {MANIFEST} names")
    data = read_stored(folder / ENVELOPE)
    opened = unseal(data, key)
    if opened is None:
        raise damage(folder / ENVELOPE, "signature", f"it holds no signature by {PUBLIC_KEY}")
    payload, as_written = opened
    if payload != _statement(manifest):
        raise damage(folder / ENVELOPE, "signature", f"it signs other files than {MANIFEST} lists")
    if data != as_written and sha256(data) != listed:
        raise damage(folder / ENVELOPE, "altered", "not the envelope that was written")
    return sha256(data)


def _compare(folder: Path, expected: Mapping[str, str], *others: str) -> list[Finding]:
    """A bundle may be a git repository of its own, whose .git is no part of it."""
    findings = compare_folder(folder, expected, others)
    inside_git = f"{folder}/.git/"
    return [f for f in findings if f.rule != "unexpected" or not f.path.startswith(inside_git)]


def _paths(findings: list[Finding]) -> list[str]:
    return [finding.path for finding in findings]


def _digests(manifest: Manifest) -> dict[str, str]:
    return {**manifest["files"], MANIFEST: sha256(readable(manifest))}


def _statement(manifest: Manifest) -> bytes:
    return statement(_digests(manifest), {"bundle": manifest["sha256"], "runs": manifest["runs"]})


def _checksums(digests: Mapping[str, str]) -> bytes:
    text = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))
    return text.encode(errors="backslashreplace")


def _listed(folder: Path) -> dict[str, str]:
    try:
        text = read_stored(folder / CHECKSUMS).decode(errors="replace")
    except EvidenceError:
        return {}
    return {name: digest for digest, name in _LINE.findall(text.replace("\r\n", "\n"))}
