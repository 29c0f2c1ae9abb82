"""An agent's memory in the ledger, each version compressed against the one before.

A conversation grows a little at each turn, so storing it whole would cost the square of the turns.
"""

import base64
from collections.abc import Mapping
from typing import Any

import zstandard

MAX_MEMORY = 4 * 1024 * 1024
MAX_CHAIN = 64
"""Versions that rest on one another before one is stored whole."""


def pack(memory: bytes, base: int, before: bytes) -> dict[str, Any]:
    """The `memory` of an event. `before` is that of event `base`, or empty."""
    packed = zstandard.ZstdCompressor(dict_data=_dictionary(before)).compress(memory)
    return {"base": base, "zstd": base64.b64encode(packed).decode()}


def unpack(stored: Mapping[str, Any], before: bytes) -> bytes:
    unpacker = zstandard.ZstdDecompressor(dict_data=_dictionary(before))
    with unpacker.stream_reader(base64.b64decode(stored["zstd"])) as reader:
        return reader.read(2 * MAX_MEMORY)  # withholding a short secret lengthens it


def _dictionary(before: bytes) -> zstandard.ZstdCompressionDict | None:
    if not before:
        return None
    return zstandard.ZstdCompressionDict(before, zstandard.DICT_TYPE_RAWCONTENT)
