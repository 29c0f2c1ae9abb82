"""A page as plain data, and its two spellings: Markdown for GitHub, and self-contained HTML.

A `str` in a page is always text, whoever wrote it. Only this module writes markup.
"""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from audit.decisions.page import escaped, visible

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Code:
    """A hash, or other text of ours that holds no backtick or bar."""

    text: str


@dataclass(frozen=True)
class Badge:
    """A short verdict. Its words carry the meaning, and its tone only repeats it."""

    text: str
    tone: str = "plain"
    """`good`, `plain` or `warn`."""


@dataclass(frozen=True)
class Quiet:
    """What matters less than the text beside it, such as an interval."""

    text: str


@dataclass(frozen=True)
class Link:
    text: str
    anchor: str


Span = str | Code | Badge | Quiet | Link
Text = Span | tuple[Span, ...]


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: Text
    role: str = "body"
    """`body`, `question` or `aside`."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]
    role: str = "body"
    """`body`, or `limits` for what may not be claimed."""


@dataclass(frozen=True)
class Facts:
    """Names and values. One with an empty value is left out."""

    pairs: Sequence[tuple[str, Text | None]]


@dataclass(frozen=True)
class Verdicts:
    """Each claim, its badge and the reason."""

    rows: Sequence[tuple[str, Badge, str]]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    numeric: Sequence[int] = ()
    """The columns that are aligned to the right."""

    @property
    def wide(self) -> bool:
        """On a phone, each row is then a card, with its cells under their headings."""
        return len(self.header) > 4


@dataclass(frozen=True)
class Figure:
    file: str
    caption: str
    title: str
    """For a reader who cannot see it."""


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


@dataclass(frozen=True)
class Fold:
    summary: str
    blocks: Sequence["Block"]
    open: bool = False


Block = Heading | Paragraph | Bullets | Facts | Verdicts | Table | Figure | Commands | Fold


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]


def to_markdown(page: Page) -> bytes:
    return ("\n\n".join(map(_markdown, (Heading(1, page.title), *page.blocks))) + "\n").encode()


def to_html(page: Page, charts: Mapping[str, bytes]) -> bytes:
    """Charts go in as images, in which a browser runs no script and loads nothing."""
    images = {name: b64encode(data).decode() for name, data in charts.items()}
    return _template().render(page=page, images=images).encode()


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def _spans(text: Text) -> tuple[Span, ...]:
    return text if isinstance(text, tuple) else (text,)


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(line=one_line, spans=_spans, kind=lambda block: type(block).__name__)
    return environment.get_template("page.html.jinja")


def _markdown(block: Block) -> str:
    match block:
        case Heading(level, text, anchor):
            target = f'<a id="{anchor}"></a>\n\n' if anchor else ""
            return f"{target}{'#' * level} {_inline(text)}"
        case Paragraph(text, role):
            return f"> {_inline(text)}" if role == "question" else _inline(text)
        case Bullets(items):
            return "\n".join(f"- {_inline(item)}" for item in items)
        case Facts(pairs):
            return "\n".join(f"- **{_inline(k)}:** {_inline(v)}" for k, v in pairs if v)
        case Verdicts(rows):
            return _markdown(Table(("Claim", "Verdict", "Why"), rows))
        case Table(header, rows, numeric):
            head, *body = (" | ".join(map(_inline, row)) for row in (header, *rows))
            rule = " | ".join("--:" if n in numeric else "---" for n in range(len(header)))
            return "\n".join(f"| {line} |" for line in (head, rule, *body))
        case Figure(file, caption, title):
            return f"![{_inline(title)}]({file})\n\n*{_inline(caption)}*"
        case Commands(lines):
            return "\n".join(["```sh", *lines, "```"])
        case Fold(summary, blocks, is_open):
            tag = "<details open>" if is_open else "<details>"
            opening = f"{tag}<summary>{escape(summary)}</summary>"
            return "\n\n".join([opening, *map(_markdown, blocks), "</details>"])


def _inline(text: Text) -> str:
    """Spans are joined by spaces."""
    return " ".join(map(_markdown_span, _spans(text)))


def _markdown_span(span: Span) -> str:
    match span:
        case Code(text):
            return f"`{text}`"
        case Badge(text, tone):
            return _inline(text) if tone == "plain" else f"**{_inline(text)}**"
        case Quiet(text):
            return _inline(text)
        case Link(text, anchor):
            return f"[{_inline(text)}](#{anchor})"
        case str():
            return escaped(one_line(span))
