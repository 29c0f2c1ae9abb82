"""Public keys, and an in-toto statement in a DSSE envelope. No file is touched here."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from audit.base.hashing import canonical, readable, sha256

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:playaudit:bundle:v1"
MAX_KEY_BYTES = 64 * 1024
UNREADABLE_KEY = (ValueError, TypeError, UnsupportedAlgorithm)


def parse_public_key(data: bytes) -> Ed25519PublicKey | None:
    for load in (serialization.load_pem_public_key, serialization.load_ssh_public_key):
        with suppress(*UNREADABLE_KEY):
            if isinstance(key := load(data), Ed25519PublicKey):
                return key
    return None


def public_pem(key: Ed25519PublicKey) -> bytes:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def fingerprint(key: Ed25519PublicKey) -> str:
    """What `openssl pkey -pubin -outform DER | sha256sum` prints."""
    return sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))


def statement(digests: Mapping[str, str], predicate: Mapping[str, object]) -> bytes:
    subject = [{"name": name, "digest": {"sha256": digests[name]}} for name in sorted(digests)]
    kinds = {"_type": STATEMENT_TYPE, "predicateType": PREDICATE_TYPE}
    return canonical({**kinds, "subject": subject, "predicate": predicate})


def sign(payload: bytes, key: Ed25519PrivateKey) -> bytes:
    return _envelope(payload, key.sign(_signed_bytes(payload)), key.public_key())


def unseal(data: bytes, key: Ed25519PublicKey) -> tuple[bytes, bytes] | None:
    """The payload, and the envelope as `sign` spells it. None unless the key signed it."""
    try:
        envelope = json.loads(data)
        (signed,) = envelope["signatures"]
        payload, signature = _decoded(envelope["payload"]), _decoded(signed["sig"])
        key.verify(signature, _signed_bytes(payload, envelope["payloadType"]))
    except (InvalidSignature, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    if envelope["payloadType"] != PAYLOAD_TYPE:
        return None
    return payload, _envelope(payload, signature, key)


def _envelope(payload: bytes, signature: bytes, key: Ed25519PublicKey) -> bytes:
    signed = {"keyid": fingerprint(key), "sig": b64encode(signature).decode()}
    body = b64encode(payload).decode()
    return readable({"payloadType": PAYLOAD_TYPE, "payload": body, "signatures": [signed]})


def _signed_bytes(payload: bytes, payload_type: str = PAYLOAD_TYPE) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _decoded(text: str) -> bytes:
    """DSSE allows both base64 alphabets."""
    return b64decode(text.replace("-", "+").replace("_", "/"), validate=True)
