"""Hashes of what is withheld. A plain one would let anyone test guesses at a short password."""

import hmac
import secrets
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

from audit.base.errors import InputError
from audit.base.files import config_folder, create_file
from audit.bundle.accounting import Account


def disguised(digest: str) -> str:
    """Equal for equal digests of one user, so that their bundles can be compared."""
    return hmac.digest(_key(config_folder() / "privacy-key"), digest.encode(), "sha256").hex()


def disguised_account(account: Account, shown: Collection[str]) -> Account:
    """Of a run that was not read, so it may have anything withheld, unless its hashes are shown."""
    declaration, design, source = (
        digest if digest is None or digest in shown else disguised(digest)
        for digest in (account.declaration_sha256, account.design_sha256, account.own_source_sha256)
    )
    return replace(
        account, declaration_sha256=declaration, design_sha256=design, own_source_sha256=source
    )


@cache
def _key(path: Path) -> bytes:
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            create_file(path, secrets.token_hex(32).encode(), mode=0o600)
        key = path.read_bytes().strip()
    except OSError as error:
        hint = "set XDG_CONFIG_HOME to a folder of your own"
        raise InputError(f"cannot use {path}: {error.strerror}", hint) from None
    if len(key) < 32:
        raise InputError(f"{path} is too short to be a key", "delete it, and a new one is made")
    return key
