"""The schemas are standard, and say enough for an editor to complete and explain each key."""

import json

import pytest
from jsonschema import Draft202012Validator

from audit.base.document import read_document
from audit.base.files import shipped
from audit.base.schema import load_schema
from audit.declare.kinds import KINDS
from audit.envs.gameboy.profile import SHIPPED, shipped_profile
from audit.envs.gameboy.sights import SHAPES

TYPED = ("experiment", "profile")


def keys_of(schema, path=""):
    """Each key that an author can write, with its schema. Conditions are not keys."""
    for name, part in schema.get("properties", {}).items():
        yield f"{path}.{name}", part
        yield from keys_of(part, f"{path}.{name}")
    inner = [schema.get(word) for word in ("items", "additionalProperties", "then")]
    for part in inner + schema.get("allOf", []):
        if isinstance(part, dict):
            yield from keys_of(part, path)


@pytest.mark.parametrize("path", sorted(shipped("schemas").glob("*.json")), ids=lambda p: p.name)
def test_a_schema_is_valid_2020_12(path):
    schema = json.loads(path.read_bytes())
    assert schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"
    assert schema["description"]
    Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize("name", TYPED)
def test_every_key_is_described(name):
    keys = list(keys_of(load_schema(name)))
    assert len(keys) > 30
    assert [key for key, part in keys if not part.keys() & {"description", "$ref", "const"}] == []


@pytest.mark.parametrize("name", TYPED)
def test_every_default_is_allowed(name):
    validator = Draft202012Validator(load_schema(name))
    defaults = [(key, part) for key, part in keys_of(load_schema(name)) if "default" in part]
    assert [k for k, p in defaults if not validator.evolve(schema=p).is_valid(p["default"])] == []


def test_the_schema_and_the_code_know_the_same_names():
    keys = load_schema("experiment")["properties"]
    assert set(keys["sees"]["items"]["enum"]) == {*SHAPES, "observation"}
    assert set(keys["agent"]["properties"]["kind"]["enum"]) == set(KINDS)
    assert load_schema("profile")["properties"]["extends"]["enum"] == list(SHIPPED)


@pytest.mark.parametrize(
    "path", sorted(shipped("experiments").glob("*/experiment.yaml")), ids=lambda p: p.parent.name
)
def test_an_editor_finds_no_fault_in_a_template(path):
    validator = Draft202012Validator(load_schema("experiment"))
    assert [error.message for error in validator.iter_errors(read_document(path).value)] == []


@pytest.mark.parametrize("name", SHIPPED)
def test_a_stored_profile_fits_the_schema(name):
    assert Draft202012Validator(load_schema("profile")).is_valid(shipped_profile(name).as_json())


def test_an_editor_accepts_the_short_forms_of_a_profile():
    validator = Draft202012Validator(load_schema("profile"))
    assert validator.is_valid({"extends": "practice", "timing": {"hold": 4}})
    assert not validator.is_valid({"timing": {"hold": 4}})
