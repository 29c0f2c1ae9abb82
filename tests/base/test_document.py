import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from audit.base.document import MAX_BYTES, MAX_DEPTH, parse_document, read_document
from audit.base.errors import DocumentError, InputError


def value(text):
    document = parse_document(text, "f")
    document.raise_findings()
    return document.value


def refusal(text):
    with pytest.raises(DocumentError) as caught:
        value(text)
    [finding] = caught.value.findings
    assert finding.hint
    return finding.rule, finding.line


def mappings(text):
    keys = text.filter(lambda key: key == key.strip())
    numbers = st.integers(-(10**20), 10**20) | st.floats(allow_nan=False, allow_infinity=False)
    values = st.recursive(
        st.none() | st.booleans() | numbers | text,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )
    return st.dictionaries(keys, values, max_size=3)


AWKWARD = st.text("a1 ,:-#\"'\\/*[]}<\t\n\0\x7f\x85\xa0\u2028\ufeff\uffffé😀", max_size=8)


@settings(max_examples=150)
@given(mappings(AWKWARD), st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_is_read_exactly(data, indent, escaped):
    assert value(json.dumps(data, indent=indent, ensure_ascii=escaped)) == data


@settings(max_examples=60)
@given(mappings(st.text("ab :-#\"'[é", max_size=8)))
def test_dumped_yaml_is_read_back(data):
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = False
    yaml.dump(data, stream)
    assert value(stream.getvalue()) == data


PIECES = [
    *"a1[]{},\"'\\|>?!%#\t\n \0",
    ": ",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "---\n",
    "\\U",
    "9999",
    "//",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_plain_values_or_a_located_refusal(text):
    try:
        found = value(text)
    except DocumentError as error:
        lines = [finding.line for finding in error.findings]
    else:
        assert json.loads(json.dumps(found, allow_nan=False)) == found
        return
    assert all(1 <= line <= text.count("\n") + 1 for line in lines)


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("3e-4", 0.0003),
        ("1e-300", 1e-300),
        ("200_000", 200_000),
        ("010", 10),
        ("0x1F", 31),
        ("TRUE", True),
        ("~", None),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("! 1", "1"),
        *((word, word) for word in ["no", "2026-03-31", "12:30", ".inf", "1e999", "1" * 64]),
    ],
)
def test_words(word, meant):
    found = value(f"a: {word}")["a"]
    assert (found, type(found)) == (meant, type(meant))


def test_spellings_are_kept():
    assert parse_document("a: [0012e4, 'x']", "f").spellings == {("a", 0): "0012e4"}


@pytest.mark.parametrize(
    "text",
    [
        "a:\n\xa0\xa0b:\xa01\t\n",
        "a:\n  b:\t1\t# tabs between words\n",
        "%YAML 1.2\n---\na: {b: 1}\n---\n",
        '\t{"a"\n:{"b":1}}',
        '// note\n{"a": { /* more\n */ "b": 1, // and\n},}',
    ],
)
def test_files_as_people_save_them(text):
    assert value(text) == {"a": {"b": 1}}


def test_merges_yield_to_own_keys_and_aliases_are_copies():
    found = value("a: &a {x: [1], y: 1}\nb: {y: 2, <<: *a}\n'<<': {z: 1}")
    assert found == {"a": {"x": [1], "y": 1}, "b": {"x": [1], "y": 2}, "<<": {"z": 1}}
    assert found["a"]["x"] is not found["b"]["x"]


@pytest.mark.parametrize("text", ["# c\na:\n  - 1\n  - b: 2", '/* c\n*/ {"a":\n[1,\n{"b": 2}]}'])
def test_a_finding_lies_on_the_nearest_known_line(text):
    finding = parse_document(text, "f").finding(("a", 1, "absent"), "rule", "message", "hint")
    assert (finding.line, finding.key) == (4, "a[1].absent")


@pytest.mark.parametrize(
    "second_line",
    [
        "b: c: d",
        "\tb: 1",
        "b: \x01",
        'b: "\\U99999999"',
        'b: "\\U00110000"',
        'b: "C:\\path"',
        "b: &x [*x]",
        "b: !important thing",
        "b: !!python/object/apply:os.getcwd []",
        "[b]: 1",
        "---\nb: 1",
    ],
)
def test_syntax_errors_are_located(second_line):
    assert refusal(f"a: 1\n{second_line}") == ("syntax", 2)


def test_an_unknown_yaml_version_is_refused():
    assert refusal("%YAML 1.3\n---\na: 1") == ("syntax", 1)


@pytest.mark.parametrize("text", ["a: 1\na: 2", '{"a": 1,\n"a": 2}'])
def test_a_duplicate_key_is_a_mistake(text):
    assert refusal(text) == ("duplicate-key", 2)


def test_size_limit(tmp_path):
    path = tmp_path / "f"
    path.write_text("a: 1".ljust(MAX_BYTES - 1) + "#")
    assert read_document(path).value == {"a": 1}
    path.write_text("a: 1".ljust(MAX_BYTES + 1))
    with pytest.raises(InputError, match="larger than the limit"):
        read_document(path)
    assert refusal(path.read_text()) == ("limit", 1)


def nested(depth, inner="1"):
    return "[" * depth + inner + "]" * depth


def test_depth_limit():
    assert value(nested(MAX_DEPTH)) == json.loads(nested(MAX_DEPTH))
    assert refusal(nested(MAX_DEPTH + 1)) == refusal("- " * 5000) == ("limit", 1)
    assert refusal(f"a: &a {nested(10)}\nb: {nested(10, '*a')}") == ("limit", 2)


def test_value_limit(monkeypatch):
    monkeypatch.setattr("audit.base.document.MAX_VALUES", 100)
    assert refusal("- 1\n" * 200) == ("limit", 100)
    assert refusal("".join(f"k{n}: 1\n" for n in range(200))) == ("limit", 50)


def test_aliases_cannot_multiply_values():
    levels = (f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 10)}]" for n in range(9))
    assert refusal("k0: &k0 x\n" + "\n".join(levels)) == ("limit", 5)


def test_aliases_cannot_multiply_text():
    assert refusal(f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 200}]") == ("limit", 2)
