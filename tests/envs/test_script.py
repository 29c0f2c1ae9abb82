"""Button lists, as people type and save them."""

import pytest

from audit.base.errors import DocumentError
from audit.envs.gameboy.script import MAX_FINDINGS, read_script


@pytest.fixture
def read(tmp_path):
    def call(text, encoding="utf-8"):
        (tmp_path / "route.txt").write_bytes(text.encode(encoding))
        return read_script(tmp_path / "route.txt")

    return call


def test_every_button_has_its_letter(read):
    assert read("noop\nup\ndown\nleft\nright\na\nb\nstart\nselect\n") == ".UDLRABSE"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("START\nUp\nA", "utf-8"),
        ("start\r\nup\r\na\r\n", "utf-8-sig"),
        ("start\r\nup\r\na\r\n", "utf-16"),
        ("# the opening\n\n  start  # title\n\tup\xa0\n\na\n\n", "utf-8"),
        ('"start",,\n"up",,\n"a",,\n,,\n', "utf-8"),
    ],
)
def test_spellings_of_one_list(read, text, encoding):
    assert read(text, encoding) == "SUA"


def test_every_mistake_has_its_line_and_a_suggestion(read):
    with pytest.raises(DocumentError) as refusal:
        read("start\nrihgt\n\nup up\n")
    assert [(each.line, each.hint) for each in refusal.value.findings] == [
        (2, "did you mean 'right'?"),
        (4, "write one button a line"),
    ]


def test_the_wrong_file_does_not_flood_the_terminal(read):
    with pytest.raises(DocumentError) as refusal:
        read("lorem\n" * 1000)
    assert len(refusal.value.findings) == MAX_FINDINGS


def test_a_list_without_buttons_is_refused(read):
    with pytest.raises(DocumentError, match="no buttons"):
        read("# nothing yet\n")
