"""How an entry's file is named and hashed. The git hook loads this, so it imports nothing heavy."""

import re
import unicodedata

from audit.base.hashing import sha256

SHORT = 12  # the digits of an id that file names and listings show

_NAME = re.compile(rf"[0-9]{{4,}}-[a-z0-9-]+-[0-9a-f]{{{SHORT}}}\.md")


def is_entry_name(path: str) -> bool:
    return _NAME.fullmatch(path.rpartition("/")[2]) is not None


def entry_name(number: int, title: str, entry_id: str) -> str:
    """The number sorts the folder; the id keeps the names on two git branches apart."""
    letters = unicodedata.normalize("NFKD", title).casefold()
    words = re.findall(r"[a-z0-9]+", re.sub(r"[\u0300-\u036f]", "", letters))
    slug = "-".join(words)
    if len(slug) > 48:
        slug = slug[:49].rpartition("-")[0]
    return f"{number:04d}-{slug or 'decision'}-{entry_id[:SHORT]}.md"


def named_id(name: str) -> str:
    """The start of the id that an entry's name promises."""
    return name.removesuffix(".md")[-SHORT:]


def with_lf(data: bytes) -> bytes:
    """An entry as it was written, whatever a git checkout did to its line ends."""
    return data.replace(b"\r\n", b"\n")


def entry_id(data: bytes) -> str:
    return sha256(with_lf(data))


def fits_name(name: str, data: bytes) -> bool:
    return entry_id(data).startswith(named_id(name))


def is_rewrite(name: str, before: bytes, after: bytes) -> bool:
    """Whether an entry's text changed, other than to undo damage."""
    repaired = fits_name(name, after) and not fits_name(name, before)
    return with_lf(before) != with_lf(after) and not repaired
