import json
from copy import deepcopy
from random import Random

import pytest
from jsonschema import Draft202012Validator

from audit.base.document import read_document
from audit.base.files import shipped
from audit.base.fitting import compile_schema
from audit.base.schema import load_schema
from audit.declare.reader import resolve
from tests.damage import ODD, mutate

NAMES = sorted(path.name.partition(".")[0] for path in shipped("schemas").glob("*.schema.json"))
VALUES = (*ODD, 2, 2.0, "ab", [1, 1.0], [1, True], [[0], [False]], [{"x": 1}, {"x": 1.0}])
VALUES += ({"x": 1, "y": 2}, {"y": "x"}, float("nan"), float("inf"), "x\n")


@pytest.mark.parametrize("name", NAMES)
def test_every_keyword_of_a_shipped_schema_is_known(name):
    schema = load_schema(name)
    assert compile_schema(schema, schema)({}) == Draft202012Validator(schema).is_valid({})
    for column in schema["properties"].values() if name.startswith("table-") else ():
        inner = column.get("contentSchema", {})
        assert compile_schema(inner, inner)({}) == Draft202012Validator(inner).is_valid({})


def test_an_unknown_keyword_is_not_passed_over():
    with pytest.raises(ValueError, match="multipleOf"):
        compile_schema({"items": {"multipleOf": 2}}, {})


@pytest.mark.parametrize(
    "schema",
    [
        *({"type": name} for name in ("array", "boolean", "integer", "null", "number", "object")),
        *({word: 1} for word in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")),
        *({end + of: 1} for end in ("min", "max") for of in ("Items", "Length", "Properties")),
        *({"const": value} for value in (0, 1, True, None, "x", [1], {"x": None})),
        {"type": ["string", "null"]},
        {"enum": [False, 2, "x"]},
        {"pattern": "^x$"},
        {"uniqueItems": True},
        {"items": {"type": "integer"}},
        {"required": ["x"]},
        {"dependentRequired": {"x": ["y"]}},
        {"propertyNames": {"const": "x"}},
        {"properties": {"x": {"type": "null"}}},
        {"properties": {"x": {}}, "additionalProperties": False},
        {"additionalProperties": {"type": "integer"}},
        {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/a"}], "$defs": {"a": {"type": "string"}}},
        {"allOf": [{"minimum": 0}, {"maximum": 1}]},
        {"if": {"type": "string"}, "then": {"minLength": 2}, "else": {"type": "array"}},
    ],
    ids=json.dumps,
)
def test_each_keyword_means_what_it_does_to_jsonschema(schema):
    ours, theirs = compile_schema(schema, schema), Draft202012Validator(schema).is_valid
    assert [value for value in VALUES if ours(value) != theirs(value)] == []


def test_damaged_declarations_are_judged_as_by_jsonschema():
    document = read_document(shipped("experiments") / "practice-ppo" / "experiment.yaml")
    resolve(document, ())
    schema, random, verdicts = load_schema("experiment"), Random(0), set()
    ours, theirs = compile_schema(schema, schema), Draft202012Validator(schema).is_valid
    for _ in range(150):
        what = mutate(value := deepcopy(document.value), random)
        assert ours(value) == theirs(value), what
        verdicts.add(ours(value))
    assert verdicts == {True, False}
