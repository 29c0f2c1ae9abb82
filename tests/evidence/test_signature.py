"""Who signed, and where the key may be kept."""

import json
import stat
import subprocess
from base64 import b64decode, urlsafe_b64encode
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from audit.base.hashing import canonical, sha256
from audit.bundle.signature import fingerprint, public_pem, sign, unseal
from audit.publish.publish import publish
from audit.publish.signing_key import default_key_path
from audit.verify.bundle import pinned_key
from tests.evidence.bundles import FORGERS_KEY, files_of, found

PRIVATE_PEM = FORGERS_KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def test_securesystemslib_accepts_the_envelope(sealed_bundle):
    public = pinned_key(sealed_bundle / "signer.pub")
    key = SSlibKey.from_crypto(public, fingerprint(public))
    files = files_of(sealed_bundle)
    envelope = Envelope.from_dict(json.loads(files.pop("signature.dsse.json")))
    assert list(envelope.verify([key], 1)) == [key.keyid]
    statement = json.loads(envelope.payload)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert envelope.payload_type == "application/vnd.in-toto+json"
    signed = {each["name"]: each["digest"]["sha256"] for each in statement["subject"]}
    assert signed == {name: sha256(data) for name, data in files.items() if name != "SHA256SUMS"}
    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


def test_both_base64_alphabets_are_accepted():
    payload = b"\xfb\xff\xfe" * 9
    written = sign(payload, FORGERS_KEY)
    envelope = json.loads(written)
    envelope["payload"] = urlsafe_b64encode(b64decode(envelope["payload"])).decode()
    assert "-" in envelope["payload"]
    assert unseal(canonical(envelope), FORGERS_KEY.public_key()) == (payload, written)


def test_the_key_is_made_on_first_use_for_its_owner_alone(own_run, audit, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)  # a home folder is no workspace
    made = audit("publish", own_run.path, "--out", "out")
    key = tmp_path / ".config" / "playaudit" / "signing-key.pem"
    assert (made.code, str(key) in made.err) == (0, True)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert key.with_suffix(".pub").read_bytes() == Path("out/signer.pub").read_bytes()
    assert len(list(key.parent.iterdir())) == 2


def test_pinning_tells_the_publisher_from_a_forger(sealed_bundle, resigned_bundle, audit):
    ours = default_key_path().with_suffix(".pub")
    unpinned = audit("verify", resigned_bundle)
    assert (unpinned.code, "proves little" in unpinned.out) == (0, True)
    assert fingerprint(FORGERS_KEY.public_key()) in unpinned.out
    pinned = audit("verify", sealed_bundle, "--key", ours)
    assert (pinned.code, "proves little" in pinned.out) == (0, False)
    assert [rule for _, rule, _ in found(resigned_bundle, key=ours)] == ["wrong-signer"]


def test_an_unsigned_bundle_verifies_unless_a_key_is_pinned(own_run, sealed_bundle, audit):
    out = publish([own_run.path], Path("out"), unsigned=True).path
    checked = audit("verify", out, "--json").json
    assert (checked["ok"], checked["levels"]["signed"]["standing"]) == (True, "not checked")
    assert [rule for _, rule, _ in found(out, key=sealed_bundle / "signer.pub")] == ["unsigned"]


def test_keys_in_openssh_form_and_with_windows_line_ends_work(own_run, tmp_path):
    public = FORGERS_KEY.public_key()
    private = FORGERS_KEY.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    (tmp_path / "id").write_bytes(private)
    assert publish([own_run.path], Path("out"), key=tmp_path / "id").signer == fingerprint(public)
    openssh = public.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b" a comment\n"
    for data in (openssh, public_pem(public).decode().replace("\n", "\r\n").encode("utf-16")):
        (tmp_path / "id.pub").write_bytes(data)
        assert pinned_key(tmp_path / "id.pub") == public


@pytest.mark.parametrize("place", ["key.pem", "../key.pem", "../../link.pem", "../../out/key.pem"])
def test_a_key_in_the_workspace_or_the_bundle_is_refused(
    own_run, audit, workspace, monkeypatch, place
):
    subprocess.run(["git", "init", "-q"], check=True)
    monkeypatch.chdir("runs")
    for name in ("key.pem", "../key.pem"):
        Path(name).write_bytes(PRIVATE_PEM)
    Path("../../link.pem").symlink_to(workspace / "key.pem")
    refused = audit("publish", own_run.path, "--out", "../../out", "--key", place)
    assert (refused.code, "is inside the" in refused.err) == (2, True)


def test_the_wrong_file_as_a_key_gets_a_hint(own_run, sealed_bundle, audit, tmp_path):
    (tmp_path / "private.pem").write_bytes(PRIVATE_PEM)
    for cause, arguments in {
        "is a private key": ["verify", sealed_bundle, "--key", tmp_path / "private.pem"],
        "not an Ed25519 public": ["verify", sealed_bundle, "--key", sealed_bundle / "report.md"],
        "not an Ed25519 private": [
            "publish",
            "runs",
            "--out",
            "o",
            "--key",
            sealed_bundle / "signer.pub",
        ],
        "cannot read": ["publish", "runs", "--out", "o", "--key", tmp_path / "absent.pem"],
    }.items():
        refused = audit(*arguments)
        assert (refused.code, cause in refused.err, "hint:" in refused.err) == (2, True, True)
