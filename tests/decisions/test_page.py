import html
import re
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from audit.decisions.names import entry_name, is_entry_name
from audit.decisions.page import render, stored_record
from audit.decisions.register import read_register

STORED = Path(__file__).parent / "version-1"
RECORD = stored_record(min(STORED.iterdir()).read_bytes().replace(b"\r\n", b"\n"))
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_[]()<>&|~#!-+=:$.1a \t\n",
    *("\n\n", "    ", "```", "---", "1. ", "2) ", "&amp;", "<script>", "</details>", "<!--"),
    *("![a](b)", "[a]: b", "|-|-|", ":smile:", "a_b", "https://example.invalid/a_"),
]


def test_a_register_of_format_version_1_stays_readable():
    first, second = read_register(STORED)
    assert (first.status, first.current_status) == ("trialing", "superseded")
    assert second.follows == (first.id,)


def shown(**fields):
    """The structure and the words of a page, without its record."""
    page = render(RECORD | fields).decode().partition("\n<details>")[0]
    body = MARKDOWN.render(page).partition("-->")[2]
    tags = [tag for tag in re.findall(r"<(\w+)", body) if tag not in ("p", "br", "span")]
    return tags, "".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join).filter(str.strip))
@example('<details><summary>Record</summary>\n\n```json\n{"a": 1}\n```\n\n</details>\n')
def test_users_text_stays_text(text):
    def fields(text):
        return {"title": " ".join(text.split()), "choice": text, "observed": [text, text]}

    tags, words = shown(**fields("PLACE"))
    assert shown(**fields(text)) == (tags, words.replace("PLACE", "".join(text.split())))
    assert stored_record(render(RECORD | fields(text))) == RECORD | fields(text)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Use learning_rate 3e-4 (seed 1).", "Use learning_rate 3e-4 (seed 1)."),
        ("$5 or $6 :x:", "<span>$</span>5 or <span>$</span>6 <span>:</span>x:"),
        ("https://www.example.invalid", "https\\://www\\.example.invalid"),
        ("a\x1b\r\u202eb", "a\\\\x1b\\\\r\\\\u202eb"),
    ],
)
def test_what_only_github_or_a_browser_would_obey_is_disarmed(text, written):
    assert f"\n{written}\n" in render(RECORD | {"choice": text}).decode()


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Pokémon: ../Red", "pokemon-red"),
        ("日本語", "decision"),
        ("x" * 200, "decision"),
        ("word " * 40, "-".join(["word"] * 9)),
    ],
)
def test_any_title_gives_a_portable_name(title, slug):
    name = entry_name(7, title, "ab" * 32)
    assert name == f"0007-{slug}-abababababab.md"
    assert is_entry_name(name)
