"""An in-toto statement in a DSSE envelope. Bytes in, bytes out: no file is touched here."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from audit.base.hashing import canonical, readable
from audit.bundle.keys import fingerprint

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:playaudit:bundle:v1"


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
