"""Verifying a bundle: its bytes, its signature, all that follows from its rows, and its views."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from audit.base.errors import AuditError, EvidenceError, InputError
from audit.base.findings import Finding
from audit.base.stored import damage, read_stored
from audit.base.text import read_text
from audit.base.wording import count, listed
from audit.bundle.accounting import ONE_SEED, lone_seeds
from audit.bundle.layout import (
    ENVELOPE,
    MEDIA,
    PUBLIC_KEY,
    TABLES,
    Tables,
    policy_file,
    table_file,
    weights_file,
)
from audit.bundle.manifest import Manifest, check_seal
from audit.bundle.rows import to_records, withheld_keys
from audit.bundle.run_files import route_files
from audit.bundle.signature import MAX_KEY_BYTES, fingerprint, parse_public_key
from audit.bundle.tables import read_metrics, read_tables
from audit.exams.run_record import RunRecord
from audit.policies.actors import MAX_FILE_BYTES
from audit.verify import claims
from audit.verify.levels import FAILED, NOT_CHECKED, Options, Stored, Verification
from audit.verify.record import add_claims, check_record

_MAX_MODEL_BYTES = 8 << 30


def verify_bundle(result: Verification, path: Path, options: Options) -> str | None:
    """Adds to `result`. Returns the bundle's hash if nothing at all was found."""
    before = len(result.findings)
    checked = check_bundle(result, path, options)
    if checked is None:
        return None
    from audit.verify.views import check_views  # late, so that a refusal does not wait for it

    manifest, tables = checked
    try:
        with blaming_the_runs(path):
            check_views(result, path, manifest, tables)
    except EvidenceError as error:
        result.settle("intact", list(error.findings))
    if result.levels["intact"].standing != FAILED:
        files, runs = manifest["files"], len(manifest["runs"])
        size = sum((path / name).stat().st_size for name in files)
        counts = f"{count(runs, 'run')}, {len(files):,} files, {size:,} bytes"
        result.settle("intact", [], f"bundle {manifest['sha256'][:12]}: {counts}")
        result.settle("intact", [], "claims, tables and routes follow from the rows")
    return manifest["sha256"] if len(result.findings) == before else None


def check_bundle(
    result: Verification, path: Path, options: Options
) -> tuple[Manifest, Tables] | None:
    """Checks all but the views, and adds to `result`. Returns None unless the bundle is intact."""
    pinned = fingerprint(pinned_key(options.key)) if options.key else None
    options.on_phase(f"reading {path}")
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
        result.skip("replayed", "a bundle holds no training to replay", asked=True)
    try:
        for name in map(table_file, TABLES):
            if name not in manifest["files"]:
                raise damage(path / name, "missing", "every bundle has this table")
        tables = read_tables(path)
        with blaming_the_runs(path):
            intact = _check_claims(result, path, manifest, tables, options)
    except EvidenceError as error:
        result.settle("intact", list(error.findings))
        return None
    return (manifest, tables) if intact else None


@contextmanager
def blaming_the_runs(bundle: Path) -> Iterator[None]:
    """A forged profile or model can fit its schema and still make the judge raise anything."""
    try:
        yield
    except (AuditError, OSError):
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        message = f"it describes no possible run ({reason})"
        raise damage(bundle / table_file("runs"), "malformed", message) from error


def stored_in(path: Path, manifest: Manifest) -> Stored:
    """Of a bundle whose files are known to have their listed hashes."""

    def read(name_of: Callable[[str], str], limit: int, digest: str) -> bytes | None:
        held = manifest["files"].get(name_of(digest)) == digest
        return read_stored(path / name_of(digest), limit) if held else None

    return Stored(
        partial(read, weights_file, _MAX_MODEL_BYTES), partial(read, policy_file, MAX_FILE_BYTES)
    )


def pinned_key(path: Path) -> Ed25519PublicKey:
    """The public key in a file that the user names."""
    text = read_text(path.expanduser(), MAX_KEY_BYTES)
    if key := parse_public_key(text.strip().encode()):
        return key
    if "PRIVATE KEY" in text:
        hint = "give its public half: the .pub file beside it, or `openssl pkey -pubout -in FILE`"
        raise InputError(f"{path} is a private key", hint)
    hint = "ask the publisher for their public key, in PEM or OpenSSH form"
    raise InputError(f"{path} is not an Ed25519 public key", hint)


def _check_claims(
    result: Verification, path: Path, manifest: Manifest, tables: Tables, options: Options
) -> bool:
    """Every file that the manifest lists is known to be a plain file, with its listed hash."""

    def holds(findings: Iterable[Finding]) -> bool:
        placed = [replace(finding, path=f"{path}/{finding.path}") for finding in findings]
        return result.settle("intact", placed)

    if not holds(claims.check_runs(manifest, tables)):
        return False
    for _ in read_metrics(path, manifest["runs"]):
        pass  # reading them is the check
    records = to_records(tables)
    for record in records:
        check_record(result, str(path), record)
    if result.levels["intact"].standing == FAILED:
        return False  # nothing can be computed from rows that break the rules
    options.on_phase("computing the claims and routes again")
    result.notes += _notes(tables, records)
    if any(name.startswith(f"{MEDIA}/") for name in manifest["files"]):
        result.notes.append("its media are what training logged, on the publisher's word")
    findings = [*claims.check_tables(tables, records), *claims.check_listing(manifest, records)]
    for record in records:
        for file in route_files(record):
            if file.name in manifest["files"]:
                data = read_stored(path / file.name, len(file.body) + claims.MAX_COMMENT_BYTES)
                findings += claims.check_route(file, data)
    if not holds(findings):
        return False
    for record in records:
        if options.plays:
            from audit.verify.replay import replay_record  # late, since it needs the emulator

            replay_record(result, str(path), record, options, stored_in(path, manifest))
        else:
            add_claims(result, record, "nothing was played", None)
    return True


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


def _notes(tables: Tables, records: Sequence[RunRecord]) -> Iterator[str]:
    if keys := dict.fromkeys(key for each in records for key in withheld_keys(each.declaration)):
        yield f"withheld as private from its declarations: {listed(keys, most=20)}"
    yield from (f"{name}: {ONE_SEED}" for name in lone_seeds(records))
    if absent := sum(not row["published"] for row in tables["accounting"]):
        total = len(tables["accounting"])
        verb = "is" if absent == 1 else "are"
        yield f"{absent} of {total} runs and declared seeds {verb} not published; see the report"
