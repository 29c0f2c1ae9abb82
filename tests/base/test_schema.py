import json

import pytest
from jsonschema import Draft202012Validator

from audit.base import schema
from audit.base.document import parse_document
from audit.base.files import shipped
from audit.base.schema import conform, first_violation

SAMPLE = {
    "type": "object",
    "additionalProperties": False,
    "required": ["name"],
    "properties": {
        "name": {"type": "string", "pattern": "^[a-z]+$", "description": "Small letters."},
        "count": {"$ref": "#/$defs/count", "default": 10},
        "rate": {"type": "number"},
        "rates": {"type": "array", "items": {"type": "number"}, "uniqueItems": True},
        "loud": {"type": "boolean"},
        "kind": {"enum": ["fast-one", "slow", 1]},
        "tags": {"type": "array", "default": []},
        "anything": True,
        "nothing": False,
    },
    "allOf": [
        {"if": {"$ref": "#/$defs/slow"}, "then": {"properties": {"rate": {"default": 0.5}}}},
        {"required": ["name"]},
    ],
    "$defs": {
        "count": {"type": "integer", "minimum": 1},
        "slow": {"required": ["kind"], "properties": {"kind": {"const": "slow"}}},
    },
}


@pytest.fixture(autouse=True)
def sample_schema(monkeypatch):
    monkeypatch.setattr(schema, "load_schema", {"sample": SAMPLE}.get)


def conformed(text):
    document = parse_document(text, "f")
    conform(document, "sample")
    return document


def test_defaults_are_filled_in_and_never_shared():
    conformed("name: a").value["tags"].append("x")
    assert conformed("name: a\ncount:\nrate:").value == {"name": "a", "count": 10, "tags": []}


@pytest.mark.parametrize(
    ("line", "key", "meant"),
    [
        ("count: 200,000", "count", 200_000),
        ("count: '2e5'", "count", 200_000),
        ("rate: 1", "rate", 1.0),
        ("rates: 0.5", "rates", [0.5]),
        ("loud: Yes", "loud", True),
        ("kind: ' FAST one'", "kind", "fast-one"),
        ("kind: \uff53low.", "kind", "slow"),
        ("kind: slow", "rate", 0.5),
        ("anything: [1]", "anything", [1]),
    ],
)
def test_values_are_read_as_meant(line, key, meant):
    document = conformed(f"name: a\n{line}")
    assert document.findings == []
    assert (document.value[key], type(document.value[key])) == (meant, type(meant))


@pytest.mark.parametrize(
    ("line", "rule", "words"),
    [
        ("cuont: 1", "unknown-key", "did you mean 'count'?"),
        ("count: 0", "out-of-range", "at least 1"),
        ("count: 1.5", "wrong-type", "a whole number"),
        ("count: true", "wrong-type", "found true"),
        ("rate: 1,500", "wrong-type", "a number"),
        ("kind: slwo", "unknown-value", "did you mean 'slow'?"),
        ("kind: '-1'", "unknown-value", "'-1' is not allowed"),
        ("rates: [1, 1.0]", "duplicate-value", "twice"),
    ],
)
def test_each_mistake_is_explained_on_its_line(line, rule, words):
    [finding] = conformed(f"name: a\n{line}").findings
    assert (finding.rule, finding.line) == (rule, 2)
    assert words in f"{finding.message} {finding.hint}"


def test_all_mistakes_are_reported_together():
    rules = {finding.rule for finding in conformed("count: 0\nx: 1\nnothing: 1").findings}
    assert rules == {"missing-key", "out-of-range", "unknown-key", "schema"}


def test_stored_values_are_taken_exactly():
    assert first_violation({"name": "a"}, "sample") is None
    assert first_violation({"name": "A"}, "sample") == "name: 'A' has the wrong form"
    assert first_violation({"name": "a", "count": "1"}, "sample").startswith("count: expected")
    assert first_violation([], "sample").startswith("expected a mapping")


@pytest.mark.parametrize("path", sorted(shipped("schemas").glob("*.json")), ids=lambda p: p.name)
def test_shipped_schemas_are_valid(path):
    validator = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    assert list(validator.iter_errors(json.loads(path.read_bytes()))) == []
