"""Reading text as people's editors really save it."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from audit.base.errors import InputError

BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
# UTF-8's mark, accented letters and punctuation, which Windows-1252 text does not spell by chance.
_SURELY_UTF8 = re.compile(rb"\xef\xbb\xbf|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
_FENCED = re.compile(r"(\s*+)```[\w ]*+(\n(?:.*+\n)*?)```\s*+")


def read_bytes(path: Path, limit: int) -> bytes:
    """The bytes of a file that the user named, or a refusal that says what is wrong with it."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "check the path") from None
    except ValueError:
        raise InputError(f"{str(path)!r} cannot be a file's name", "check the path") from None
    if len(data) > limit:
        raise InputError(
            f"{path} is larger than the limit of {limit:,} bytes", "check that it is the right file"
        )
    return data


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), str(path))


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a mark; line ends become LF."""
    try:
        text = _decoded(data)
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{name} is not a text file", "save it as UTF-8")
    # A mark can be doubled by a second save, and old editors end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes) -> str | None:
    for mark, encoding in BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data:
        return _unmarked(data)
    text = data.decode("utf-8", "surrogateescape")
    if _STRAY_BYTE.search(text) and not _SURELY_UTF8.search(data):
        return data.decode("cp1252")
    # Two editors in turn can leave both encodings in one file.
    return _STRAY_BYTE.sub(lambda stray: bytes([ord(stray[0]) & 0xFF]).decode("cp1252"), text)


def _unmarked(data: bytes) -> str | None:
    """The wide reading with the most ASCII, if a quarter of it is. Binary data has less."""

    def ascii_share(text: str) -> float:
        return len(re.findall(r"[\t\n\r -~]", text)) / len(text)

    readings = []
    for encoding in _UNMARKED:
        with suppress(UnicodeError):
            readings.append(data.decode(encoding))
    best = max(readings, key=ascii_share, default=None)
    return best if best and ascii_share(best) >= 0.25 else None


def unfenced(text: str) -> str:
    """Without the Markdown fence in which it was copied from a page, and on the same lines."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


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
