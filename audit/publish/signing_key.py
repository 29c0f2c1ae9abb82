"""The publisher's Ed25519 key, which is made on first use."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat

from audit.base.errors import InputError
from audit.base.files import config_folder, create_file, replace_file
from audit.base.git import ask_git
from audit.base.text import read_bytes
from audit.bundle.signature import MAX_KEY_BYTES, UNREADABLE_KEY, public_pem


def default_key_path() -> Path:
    return config_folder() / "signing-key.pem"


def signing_key(path: Path | None, out: Path, runs: Iterable[Path]) -> Ed25519PrivateKey:
    """The key at `path`, or the user's own. One that could be shared by accident is refused."""
    chosen = path.expanduser() if path else default_key_path()
    places = [("the bundle", out), *(("a run", run) for run in runs)]
    places += [("the workspace", folder) for folder in _workspaces(out)]
    for what, folder in places:
        if Path(os.path.realpath(chosen)).is_relative_to(os.path.realpath(folder)):
            raise InputError(
                f"the signing key {chosen} is inside {what}, {folder}",
                "keep it where it cannot be committed or shared, such as ~/.config/playaudit/",
            )
    if path is None and not chosen.exists():
        _create(chosen)
    data = read_bytes(chosen, MAX_KEY_BYTES)
    for load in (serialization.load_pem_private_key, serialization.load_ssh_private_key):
        with suppress(*UNREADABLE_KEY):
            if isinstance(key := load(data, None), Ed25519PrivateKey):
                return key
    raise InputError(
        f"{chosen} is not an Ed25519 private key without a passphrase",
        "make one with `openssl genpkey -algorithm ed25519 -out FILE`, or pass --unsigned",
    )


def _workspaces(out: Path) -> list[Path]:
    """The git checkout here, or else this folder, and the checkout that the bundle goes into.

    A home folder is not a workspace, or no place would be left for a key.
    """
    here = ask_git(Path.cwd(), "rev-parse", "--show-toplevel") or Path.cwd()
    there = ask_git(next(filter(Path.is_dir, out.parents)), "rev-parse", "--show-toplevel")
    folders = (Path(found).resolve() for found in (here, there) if found)
    return [folder for folder in folders if not Path.home().resolve().is_relative_to(folder)]


def _create(path: Path) -> None:
    """Of two processes that get here together, one makes the key and both use it."""
    key = Ed25519PrivateKey.generate()
    data = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if create_file(path, data, mode=0o600):
            replace_file(path.with_suffix(".pub"), public_pem(key.public_key()))
    except OSError as error:
        hint = "set XDG_CONFIG_HOME to a folder of your own, or pass --key FILE or --unsigned"
        raise InputError(f"cannot make a signing key at {path}: {error.strerror}", hint) from None
