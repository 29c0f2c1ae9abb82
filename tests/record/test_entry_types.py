"""The types of the ledger's entries and their schema must say the same."""

from typing import get_args, get_type_hints

import pytest

from audit.base.schema import load_schema
from audit.record.entry_types import Entry, Piece

TYPES = {name: kind for kind in get_args(Entry) for name in get_args(get_type_hints(kind)["type"])}
SCHEMAS = {
    case["if"]["properties"]["type"]["const"]: case["then"]
    for case in load_schema("ledger-entry")["allOf"]
}


def test_both_know_the_same_entries():
    assert TYPES.keys() == SCHEMAS.keys()


@pytest.mark.parametrize("name", SCHEMAS)
def test_both_give_an_entry_the_same_keys(name):
    kind, schema = TYPES[name], SCHEMAS[name]
    keys, required = set(get_type_hints(kind)), kind.__required_keys__ - {"type"}
    if name == "started":  # one type serves it and `forked`
        keys.remove("parent")
    assert keys == schema["properties"].keys()
    assert required == set(schema.get("required", ())) - {"parent"}


def test_both_give_a_piece_the_same_keys():
    schema = SCHEMAS["actions"]["properties"]["pieces"]["items"]
    assert get_type_hints(Piece).keys() == schema["properties"].keys()
    assert Piece.__required_keys__ == set(schema["required"])
