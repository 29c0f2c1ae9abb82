"""The validator's verdicts, held to those of a second implementation, and where the two part."""

import json
import tarfile
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, HTTPServer
from random import Random
from threading import Thread

import pytest
from jsonschema import Draft202012Validator

from audit.base.document import read_document
from audit.base.files import PACKAGE, shipped
from audit.base.schema import first_violation, load_schema, violation_finder
from audit.declare.reader import resolve
from tests.damage import mutate

NAMES = sorted(path.name.partition(".")[0] for path in shipped("schemas").glob("*.schema.json"))


def declarations():
    for path in sorted(shipped("experiments").glob("*/experiment.yaml")):
        document = read_document(path)
        resolve(document)
        yield document.value


def ledger_entries():
    with tarfile.open(PACKAGE.parent / "tests/releases/0.1.0.tar.xz") as release:
        for member in release:
            if member.name.endswith("/ledger.jsonl"):
                yield from (json.loads(line)["entry"] for line in release.extractfile(member))


@pytest.mark.parametrize("name", NAMES)
def test_every_shipped_schema_compiles(name):
    schema = load_schema(name)
    columns = schema["properties"].values() if name.startswith("table-") else ()
    for part in [schema, *(column.get("contentSchema", {}) for column in columns)]:
        assert (violation_finder(part)({}) is None) == Draft202012Validator(part).is_valid({})


@pytest.mark.parametrize(
    ("name", "samples"), [("experiment", declarations), ("ledger-entry", ledger_entries)]
)
def test_damaged_values_are_judged_as_by_jsonschema(name, samples):
    oracle, random, verdicts = Draft202012Validator(load_schema(name)), Random(0), set()
    for sample in random.choices(list(samples()), k=150):
        damaged = deepcopy(sample)
        change = mutate(damaged, random)
        fits = first_violation(damaged, name) is None
        assert fits == oracle.is_valid(damaged), change
        verdicts.add(fits)
    assert verdicts == {True, False}


def test_a_file_name_that_is_not_utf8_is_checked_like_any_other():
    find_violation = violation_finder({"additionalProperties": {"maxLength": 1}})
    assert find_violation({"caf\udce9": "\udce9"}) is None
    assert "1 or fewer" in find_violation({"caf\udce9": "ab"} | {"caf\udce8": "a"})


def test_a_key_of_digits_is_no_index():
    find_violation = violation_finder({"additionalProperties": {"items": {"type": "string"}}})
    assert find_violation({"7": [1]}) == "7[0]: expected text, found 1"


@pytest.mark.parametrize("value", [float("nan"), float("inf"), b"1", {1, 2}])
def test_what_json_cannot_hold_is_no_number(value):
    assert violation_finder({"type": "number"})(value) is not None


@pytest.mark.parametrize(
    ("path", "fits"), [("études/modèle:Élève", True), ("a.b:C1", True), ("1a:B", False)]
)
def test_a_class_may_have_any_name_that_python_allows(path, fits):
    schema = load_schema("agent-custom")["properties"]["class"]
    assert (violation_finder(schema)(path) is None) == fits


def test_a_remote_reference_is_never_fetched():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            with pytest.raises(ValueError, match=r"other\.json"):
                violation_finder({"$ref": f"http://127.0.0.1:{server.server_port}/other.json"})
        finally:
            server.shutdown()
    assert asked == []
