"""Recognising what training leaves behind: weights, pickles, arrays and trackers' logs."""

import re
from collections.abc import Collection, Iterator

from audit.guard.blob import Blob
from audit.guard.rules import Hit, Rule

_SIGNATURES = (
    (rb"\x93NUMPY[\x01-\x03]", Rule.TRAINING_DATA, "a NumPy array"),
    (rb"\x89HDF\r\n\x1a\n", Rule.TRAINING_DATA, "an HDF5 file of weights or arrays"),
    (rb":W&B\xe1\xbe", Rule.TRACKING_DATABASE, "a Weights & Biases run log"),
    (rb'\{"op_code": ?0, ?"worker_id"', Rule.TRACKING_DATABASE, "an Optuna journal"),
    (rb"GGUF[\x01-\x09]\0\0\0", Rule.CHECKPOINT, "GGUF weights"),
    (rb"...\0TFL3", Rule.CHECKPOINT, "a TensorFlow Lite model"),
    (rb'....\0\0\0\0\{\s*"(?=.*?"data_offsets")', Rule.CHECKPOINT, "safetensors weights"),
    (rb"\x80[\x02-\x05].{0,9}\x8a\x0a\x6c\xfc\x9c\x46", Rule.CHECKPOINT, "a torch checkpoint"),
)
_SIGNATURE = re.compile(b"|".join(b"(%s)" % entry[0] for entry in _SIGNATURES), re.DOTALL)
_TRACKERS = {
    "an MLflow": {"experiments", "runs", "metrics"},
    "an Optuna": {"studies", "trials"},
    "an Aim": {"run", "experiment", "run_tag"},
    "a Trackio": {"metrics", "configs"},
}
_BINARY_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_OLD_PICKLE = re.compile(
    rb"\(+[dl]p[01]\n|\(*[\]}]q[\x00\x01]|\(*c[\w.]+\n[\w.]+\n[pq]|\(+(?:I\d+\n|[SV].*\np0\n)"
)
# The fields of ONNX's ModelProto that come before its graph, and the graph.
_ONNX_PREAMBLE = {0x08, 0x12, 0x1A, 0x22, 0x28, 0x32, 0x42}
_ONNX_GRAPH = 0x3A


def recognise(blob: Blob) -> Hit | None:
    head = blob.head
    if match := _SIGNATURE.match(head):
        _, rule, message = _SIGNATURES[(match.lastindex or 1) - 1]
        return Hit(rule, message)
    if _is_record_file(head):
        what = "TensorBoard events" if b"brain.Event:" in head[:100] else "TensorFlow records"
        return Hit(Rule.TRAINING_DATA, what)
    if _is_onnx(blob):
        return Hit(Rule.CHECKPOINT, "an ONNX model")
    if _is_pickle(blob):
        return Hit(Rule.PICKLE, "a Python pickle")
    return None


def recognise_zip(names: Collection[str]) -> Hit | None:
    if "_stable_baselines3_version" in names or ("data" in names and "policy.pth" in names):
        return Hit(Rule.CHECKPOINT, "a Stable-Baselines3 model")
    if any(name.endswith("/data.pkl") and f"{name[:-8]}version" in names for name in names):
        return Hit(Rule.CHECKPOINT, "a torch checkpoint")
    if names and all(name.endswith(".npy") for name in names):
        return Hit(Rule.TRAINING_DATA, "an archive of NumPy arrays")
    return None


def recognise_database(tables: Collection[str]) -> Hit | None:
    for tracker, needed in _TRACKERS.items():
        if needed.issubset(tables):
            return Hit(Rule.TRACKING_DATABASE, f"{tracker} tracking database")
    return None


def _is_record_file(head: bytes) -> bool:
    """A TFRecord starts with a length and that length's masked CRC-32C."""
    if len(head) < 16 or head[4:8] != bytes(4):
        return False
    crc = 0xFFFFFFFF
    for byte in head[:8]:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    masked = ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
    return head[8:12] == masked.to_bytes(4, "little") or head[21:40].find(b"brain.Event:") >= 0


def _is_onnx(blob: Blob) -> bool:
    head = blob.head
    if len(head) < 16 or head[0] != 0x08 or not 1 <= head[1] < 32:
        return False
    for tag, start, end in _protobuf_fields(head):
        if tag == _ONNX_GRAPH:
            # A graph starts with a node, which starts with the name of an input or an output.
            node = re.match(rb"\x0a[\x80-\xff]{0,4}[\0-\x7f][\x0a\x12].[ -~]", head[start:], re.S)
            return bool(node) and (end <= len(head) or not blob.whole)
        if tag not in _ONNX_PREAMBLE:
            break
    return False


def _protobuf_fields(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The tag of each field that is a number or has a length, and where its content lies."""
    position = 0
    while match := re.match(rb"(?s).([\x80-\xff]{0,9}[\0-\x7f])", data[position : position + 11]):
        tag, start = data[position], position + match.end()
        number = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(match[1]))
        position = start + number if tag & 7 == 2 else start
        yield tag, start, position


def _is_pickle(blob: Blob) -> bool:
    """Follows the opcodes. Nothing is unpickled."""
    head = blob.head
    binary = _BINARY_PICKLE.match(head)
    if not binary and not _OLD_PICKLE.match(head):
        return False
    if binary and head[1] >= 4 and head[2:3] == b"\x95" and head[8:11] == bytes(3):
        return True  # the first frame's length
    import pickletools
    import warnings

    count, end = 0, 0
    with warnings.catch_warnings(action="ignore"):
        try:
            for _, _, position in pickletools.genops(head):
                count, end = count + 1, (position or 0) + 1
        except (ValueError, OverflowError):
            # The head ends in the middle, or joblib has put an array between two opcodes.
            opens_well = not binary or head[2] in b"(]})c"
            return count >= 16 or (not blob.whole and count >= 3 and opens_well)
    return count >= 16 or (count >= 3 and not head[end:].strip())
