"""The manual's pages, as Markdown reads them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


class Page:
    def __init__(self, path):
        self.path = path
        text = path.read_text(encoding="utf-8")
        self.is_generated = text.startswith("<!-- Written by scripts/reference.py")
        self._tokens = MarkdownIt().enable("table").parse(text)

    @cached_property
    def blocks(self):
        """Fenced or indented, at any depth."""
        return [
            Block(f"{self.path.name}:{each.map[0] + 1}", each.info.strip(), each.content)
            for each in self._tokens
            if each.type in ("fence", "code_block")
        ]

    @cached_property
    def spans(self):
        return [each.content for each in self._inline("code_inline")]

    @cached_property
    def links(self):
        found = self._inline("link_open", "image")
        return [each.attrs.get("href") or each.attrs["src"] for each in found]

    @cached_property
    def anchors(self):
        pairs = zip(self._tokens, self._tokens[1:], strict=False)
        titles = (title.content for each, title in pairs if each.type == "heading_open")
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles}

    def _inline(self, *types):
        return [part for each in self._tokens for part in each.children or () if part.type in types]


PAGES = {
    path.relative_to(ROOT).as_posix(): Page(path)
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
