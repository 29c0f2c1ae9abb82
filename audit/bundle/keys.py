"""Ed25519 keys: the publisher's, which is made on first use, and the one that a verifier pins."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from audit.base.errors import InputError
from audit.base.files import replace_file, sync_folder
from audit.base.git import ask_git
from audit.base.hashing import sha256
from audit.base.text import read_bytes, read_text

_MAX_BYTES = 64 * 1024
_UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm)


def default_key_path() -> Path:
    configured = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    folder = configured if configured.is_absolute() else Path.home() / ".config"
    return folder / "playaudit" / "signing-key.pem"


def signing_key(path: Path | None, out: Path, runs: Iterable[Path]) -> Ed25519PrivateKey:
    """The key at `path`, or the user's own. One that could be shared by accident is refused."""
    chosen = path.expanduser() if path else default_key_path()
    places = [("the bundle", out), *(("a run", run) for run in runs)]
    for what, folder in (*places, *(("the workspace", each) for each in _workspaces(out))):
        if Path(os.path.realpath(chosen)).is_relative_to(os.path.realpath(folder)):
            raise InputError(
                f"the signing key {chosen} is inside {what}, {folder}",
                "keep it where it cannot be committed or shared, such as ~/.config/playaudit/",
            )
    if path is None and not chosen.exists():
        _create(chosen)
    data = read_bytes(chosen, _MAX_BYTES)
    for load in (serialization.load_pem_private_key, serialization.load_ssh_private_key):
        with suppress(*_UNREADABLE):
            if isinstance(key := load(data, None), Ed25519PrivateKey):
                return key
    raise InputError(
        f"{chosen} is not an Ed25519 private key without a passphrase",
        "make one with `openssl genpkey -algorithm ed25519 -out FILE`, or pass --unsigned",
    )


def pinned_key(path: Path) -> Ed25519PublicKey:
    text = read_text(path.expanduser(), _MAX_BYTES)
    if key := parse_public_key(text.strip().encode()):
        return key
    if "PRIVATE KEY" in text:
        hint = "give its public half: the .pub file beside it, or `openssl pkey -pubout -in FILE`"
        raise InputError(f"{path} is a private key", hint)
    hint = "ask the publisher for their public key, in PEM or OpenSSH form"
    raise InputError(f"{path} is not an Ed25519 public key", hint)


def parse_public_key(data: bytes) -> Ed25519PublicKey | None:
    for load in (serialization.load_pem_public_key, serialization.load_ssh_public_key):
        with suppress(*_UNREADABLE):
            if isinstance(key := load(data), Ed25519PublicKey):
                return key
    return None


def public_pem(key: Ed25519PublicKey) -> bytes:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def fingerprint(key: Ed25519PublicKey) -> str:
    """What `openssl pkey -pubin -outform DER | sha256sum` prints."""
    return sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))


def _workspaces(out: Path) -> list[Path]:
    """The git checkout here, or else this folder, and the checkout that the bundle goes into.

    A home folder is not a workspace, or no place would be left for a key.
    """
    here = ask_git(Path.cwd(), "rev-parse", "--show-toplevel") or Path.cwd()
    there = ask_git(next(filter(Path.is_dir, out.parents)), "rev-parse", "--show-toplevel")
    folders = (Path(each).resolve() for each in (here, there) if each)
    return [folder for folder in folders if not Path.home().resolve().is_relative_to(folder)]


def _create(path: Path) -> None:
    """Of two processes that get here together, one makes the key and both use it."""
    key = Ed25519PrivateKey.generate()
    data = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, buffering=0) as draft:  # its mode is 0600
            draft.write(data)
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
                replace_file(path.with_suffix(".pub"), public_pem(key.public_key()))
        sync_folder(path.parent)
    except OSError as error:
        hint = "set XDG_CONFIG_HOME to a folder of your own, or pass --key FILE or --unsigned"
        raise InputError(f"cannot make a signing key at {path}: {error.strerror}", hint) from None
