"""Reading text as people's editors really save it."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from audit.base.errors import InputError

_BINARY = re.compile(r"[\x00-\x06]")  # no editor or terminal puts these in text
_LINE_END = re.compile(r"\r\r\n|\r\n|\r")


def read_bytes(path: Path, limit: int) -> bytes:
    """The bytes of a file that the user named, or a refusal that says what is wrong with it."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = file.read(limit + 1) if size <= limit else b""
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "check the path") from None
    except ValueError:
        raise InputError(f"{str(path)!r} cannot be a file's name", "check the path") from None
    if max(size, len(data)) > limit:
        raise InputError(
            f"{path} is larger than the limit of {limit:,} bytes", "check that it is the right file"
        )
    return data


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), str(path))


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. Line ends become LF."""
    hint = "save it as UTF-8"
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        message = f"{name} is not {error.encoding.upper()} text: line {line} has the byte {byte:#x}"
        raise InputError(message, hint) from None
    if _BINARY.search(text):
        raise InputError(f"{name} is not a text file", hint)
    return _LINE_END.sub("\n", text.lstrip("\ufeff"))


@lru_cache(4096)
def loose(word: str) -> str:
    """What is left of a choice without its letter case and width, separators and full stop."""
    plain = unicodedata.normalize("NFKC", word).lower().removesuffix(".")
    return re.sub(r"(?<=.)[-_\s]", "", plain)  # a leading - is a sign


def chosen(word: str, choices: Iterable[str]) -> str:
    """The one choice that a word loosely spells, or else the word itself."""
    plain = loose(word)
    alike = {choice for choice in choices if loose(choice) == plain}
    return alike.pop() if len(alike) == 1 else word


def suggest(word: object, choices: Iterable[str]) -> str:
    """A hint for a word that is not among the choices."""
    names = list(choices)
    by_lower = {name.lower(): name for name in names}
    close = get_close_matches(str(word)[:100].strip().lower(), by_lower, n=1)
    if close:
        return f"did you mean '{by_lower[close[0]]}'?"
    return "choose from: " + ", ".join(names) if names else "remove it"
