"""The safetensors file of one tracked object, with its tree in the header.

The library's writer would hold two more copies of every array. A test holds these bytes to its own.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DTYPES = {
    "uint64": "U64",
    "int64": "I64",
    "float64": "F64",
    "complex64": "C64",
    "float32": "F32",
    "uint32": "U32",
    "int32": "I32",
    "bfloat16": "BF16",
    "float16": "F16",
    "uint16": "U16",
    "int16": "I16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "int8": "I8",
    "uint8": "U8",
    "bool": "BOOL",
}
"""In the order in which a file has them."""
_TREE = "__tree__"
_MOST_IN_HEADER = 1 << 24  # readers refuse a header of 100 MB


class Array(NamedTuple):
    dtype: str
    shape: list[int]
    raw: NDArray[np.uint8]


class StateFile(NamedTuple):
    tree: Any
    arrays: Mapping[str, Array]

    def pieces(self) -> list[Any]:
        """Its bytes, as buffers that share their memory with the arrays."""
        arrays, text = dict(self.arrays), json.dumps(self.tree, separators=(",", ":"))
        header: dict[str, Any] = {"__metadata__": {"tree": text}}
        if len(text) > _MOST_IN_HEADER:
            raw = np.frombuffer(text.encode(), np.uint8)
            header, arrays[_TREE] = {}, Array("uint8", [len(raw)], raw)
        names = sorted(arrays, key=lambda name: (list(DTYPES).index(arrays[name].dtype), name))
        end = 0
        for name in names:
            dtype, shape, raw = arrays[name]
            offsets = [end, end := end + len(raw)]
            header[name] = {"dtype": DTYPES[dtype], "shape": shape, "data_offsets": offsets}
        head = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
        head += b" " * (-len(head) % 8)
        return [len(head).to_bytes(8, "little") + head, *(arrays[name].raw.data for name in names)]


def read_state_file(path: Path) -> StateFile:
    """Its arrays stay on disk until they are used."""
    data: NDArray[np.uint8] = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header, body = json.loads(data[8:start].tobytes()), data[start:]
    metadata, dtypes = header.pop("__metadata__", None), {v: k for k, v in DTYPES.items()}
    arrays = {
        name: Array(dtypes[each["dtype"]], each["shape"], body[slice(*each["data_offsets"])])
        for name, each in header.items()
    }
    text = metadata["tree"] if metadata else arrays.pop(_TREE).raw.tobytes()
    return StateFile(json.loads(text), arrays)
