import codecs
from pathlib import Path

import pytest

from audit.base.errors import InputError
from audit.base.text import decode, read_text, suggest

TEXT = "é: café “x” – 5 €\nb: 2\n"


@pytest.mark.parametrize("mark", ["", "\ufeff", "\ufeff\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", [TEXT, "a: 日本 😀 1\n"])
def test_unicode_is_read_with_or_without_a_mark(text, encoding, mark):
    assert decode((mark + text).encode(encoding), "f") == text


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_another_encoding_is_refused_with_its_line_and_never_guessed(mark):
    with pytest.raises(InputError) as refusal:
        decode(mark + "a: 1\nb: café\n".encode("cp1252"), "f")
    assert refusal.value.message == "f is not UTF-8 text: line 2 has the byte 0xe9"
    assert refusal.value.hint == "save it as UTF-8"


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r", b"\r\r\n"])
def test_line_ends_become_lf(end):
    assert decode(b"a" + end + b"b" + end, "f") == "a\nb\n"


@pytest.mark.parametrize(
    "data",
    [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(range(6)), bytes(64), b"\x81\x8d", b"\xff\xfea"],
)
def test_binary_data_is_refused(data):
    with pytest.raises(InputError, match=r"f is not (a|UTF\S+) text"):
        decode(data, "f")


def test_the_limit_is_exact(tmp_path):
    (tmp_path / "f").write_text("12345")
    assert read_text(tmp_path / "f", 5) == "12345"
    with pytest.raises(InputError, match="limit of 4 bytes"):
        read_text(tmp_path / "f", 4)


@pytest.mark.parametrize("name", ["absent", ".", "a\0b"])
def test_an_unreadable_path_is_refused_with_a_hint(tmp_path, name):
    with pytest.raises(InputError) as refusal:
        read_text(tmp_path / Path(name), 10)
    assert refusal.value.hint == "check the path"


@pytest.mark.parametrize(
    ("word", "choices", "hint"),
    [
        (" Budgte", ["budget", "game"], "did you mean 'budget'?"),
        ("ppoo", ["PPO", "DQN"], "did you mean 'PPO'?"),
        (7, ["a", "b"], "choose from: a, b"),
        ("a", [], "remove it"),
    ],
)
def test_suggestions(word, choices, hint):
    assert suggest(word, choices) == hint
