"""Writing a declaration as a person would, where its runs will be."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from audit.base.document import parse_document, scalar
from audit.base.files import replace_file
from audit.declare.reader import FILE_NAMES
from audit.running.experiment import Experiment, load_variants, variants_of
from audit.running.study import study_folder

_HEADER = "# Written by `audit benchmark`. It is an ordinary declaration: `audit run` takes it.\n"
_PLAIN = re.compile(r"[A-Za-z][\w./-]*")
_WIDTH = 88


def as_yaml(values: Mapping[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _lines(values, ""))


def check_declaration(values: Mapping[str, Any]) -> list[Experiment]:
    """The variants that these values declare. Nothing is written."""
    document = parse_document(as_yaml(values), "the benchmark's declaration")
    return variants_of(document, Path(FILE_NAMES[0]))


def write_declaration(values: Mapping[str, Any], path: Path) -> list[Experiment]:
    """What is run is what reads back from the file."""
    replace_file(path, (_HEADER + as_yaml(values)).encode())
    return load_variants(path)


def declare_study(values: Mapping[str, Any], runs: Path) -> list[Experiment]:
    """Writes the declaration into the folder that `audit run` would give its runs."""
    folder = study_folder(check_declaration(values), runs)
    return write_declaration(values, folder / FILE_NAMES[0])


def _lines(values: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in values.items():
        line = f"{indent}{_inline(key)}: {_inline(value)}"
        nested = isinstance(value, dict) and any(isinstance(each, dict) for each in value.values())
        if nested or (isinstance(value, dict) and len(line) > _WIDTH):
            yield f"{indent}{_inline(key)}:"
            yield from _lines(value, indent + "  ")
        else:
            yield line


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and scalar(value) == value:
        return value
    if type(value) is int and value >= 10_000:
        return f"{value:_}"
    return json.dumps(value, ensure_ascii=False)
