"""An entry's file: a Markdown page for people, which ends in the JSON record that it was made from.

Verification renders the record again and compares, so the page cannot say what the record does
not. Every byte that `render` writes therefore belongs to the format: changing one needs a new
version.
"""

import json
import re
from typing import Any
from urllib.parse import quote

from audit.base.hashing import readable
from audit.decisions.entry import Record

VERSION = 1

_OPENING = "<details><summary>Record</summary>\n\n```json\n"
_CLOSING = "```\n\n</details>\n"
_NOTICE = "<!-- Written by `audit decide`. Never edit it: record a new decision instead. -->"
_NONE = "*None recorded.*"

# Control characters, and those that change the direction of what follows.
_OBEYED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(
    r"""(?x)
      (?P<late> \$ | :(?=[A-Za-z0-9_+-]+:) )  # formulas and emoji, which ignore backslashes
    | [\\`*\[\]<>&|~\#]
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])
    | ^[-+=:] | ^[0-9]+[.)](?![0-9])          # lists, underlines and tables
    | :(?=//) | (?<=[Ww]{3})\.                # bare links
    """
)


def render(record: Record) -> bytes:
    facts = [f"**Status when recorded:** {record['status']}", f"**Date:** {record['date']}"]
    for link in record["refers_to"]:
        facts.append(f"**{link['relation'].replace('_', ' ').capitalize()}:** {_link(link)}")
    facts += [f"**Follows:** {_link(link)}" for link in record["follows"]]
    sections = {
        "Choice": escaped(record["choice"]),
        "Alternatives": _list([escaped(text) for text in record["alternatives"]]),
        "Observed": _list([escaped(text) for text in record["observed"]]),
        "Inferred": _list([escaped(text) for text in record["inferred"]]),
        "Consequence": escaped(record["consequence"] or ""),
        "Revisit": escaped(record["revisit"] or ""),
        "Evidence": _list([_citation(citation) for citation in record["evidence"]]),
    }
    blocks = [_NOTICE, f"# {escaped(record['title'])}", _list(facts)]
    blocks += [f"## {heading}\n\n{text or _NONE}" for heading, text in sections.items()]
    return "\n\n".join([*blocks, _OPENING]).encode() + readable(record) + _CLOSING.encode()


def stored_record(data: bytes) -> Any:
    """The JSON value at the end of a page, not yet checked. None if there is none."""
    _, opening, rest = data.rpartition(_OPENING.encode())
    try:
        return json.loads(rest.partition(_CLOSING.encode())[0]) if opening else None
    except (ValueError, RecursionError):
        return None


def visible(text: str) -> str:
    """Spells out the characters that a browser or a terminal would obey rather than show."""
    return _OBEYED.sub(lambda match: ascii(match[0])[1:-1], text)


def escaped(text: str) -> str:
    """Markdown that shows as `text`, with its paragraphs and line breaks."""
    lines = "\n".join(_MARKUP.sub(_disarmed, line.strip()) for line in visible(text).split("\n"))
    paragraphs = re.split(r"\n{2,}", lines.strip())
    return "\n\n".join(paragraph.replace("\n", "\\\n") for paragraph in paragraphs)


def _disarmed(markup: re.Match[str]) -> str:
    text = markup[0]
    return f"<span>{text}</span>" if markup["late"] else f"{text[:-1]}\\{text[-1]}"


def _list(items: list[str]) -> str:
    return "\n".join("- " + re.sub(r"\n(?!\n)", "\n  ", item) for item in items)


def _link(link: Record) -> str:
    return f"[{link['file'].removesuffix('.md')}]({link['file']})"


def _citation(citation: Record) -> str:
    kind, path = citation["kind"], citation["path"]
    text = f"{kind or 'run or bundle'} `{citation['sha256']}`"
    if path is None:
        return text
    shown = escaped(path.replace("\n", " "))
    if kind == "bundle":  # a run is private, so a link to it would lead nowhere
        shown = f"[{shown}](../{quote(path, errors='replace')})"
    return f"{text} at {shown}"
