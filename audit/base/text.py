"""Reading text as people's editors really save it."""

import codecs
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from audit.base.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, limit: int) -> bytes:
    """The bytes of a file that the user named, or a refusal that says what is wrong with it."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "check the path") from None
    if len(data) > limit:
        raise InputError(
            f"{path} is larger than the limit of {limit:,} bytes", "check that it is the right file"
        )
    return data


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), str(path))


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a mark; line ends become LF."""
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            # A mark can be doubled by a second save, and old editors end a file with Ctrl-Z.
            text = text.lstrip("\ufeff").rstrip("\x1a")
            return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{name} is not a text file", "save it as UTF-8")


def _encodings(data: bytes) -> list[str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return [encoding]
    if b"\0" in data[:2]:
        return ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    return ["utf-8", "cp1252"]


def suggest(word: object, choices: Iterable[str]) -> str:
    """A hint for a word that is not among the choices."""
    names = list(choices)
    close = get_close_matches(str(word)[:100].strip().lower(), names, n=1)
    if close:
        return f"did you mean '{close[0]}'?"
    return "choose from: " + ", ".join(names) if names else "remove it"
