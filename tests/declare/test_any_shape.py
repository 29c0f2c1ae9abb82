"""Whatever a declaration or a profile holds, it is read rightly or refused with a hint."""

import json
from copy import deepcopy
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from audit.base.document import dotted, read_document
from audit.base.errors import AuditError
from audit.base.schema import conform, load_schema
from audit.cli.check import check_file
from audit.declare.reader import resolve
from audit.declare.variants import expand
from audit.envs.gameboy.profile import read_profile
from audit.envs.gameboy.referee import Referee
from audit.envs.gameboy.state import state_reader
from audit.studies.variants import load_variants

DECLARATION = {
    "name": "any",
    "question": "Why?",
    "game": "practice",
    "agent": {"kind": "script", "file": "route.txt"},
    "card": {"memory": "None."},
    "sees": ["pixels", "map"],
    "assistance": ["scripted", "shaped_reward"],
    "reward": {"tile": 1},
    "budget": {"actions": 5, "minutes": 1, "disk": "1 MB"},
    "seeds": [1],
    "exams": {"attempts": 5, "pass": 4},
    "checkpoints": {"keep": 2},
    "success": {"milestone": "outside", "claims": ["discovery"]},
    "source": ["*.txt"],
    "variants": {"short": {"budget": {"actions": 1}}},
}
PROFILE = {
    "name": "any",
    "title": "Any",
    "rom": {"title": "ANY", "bytes": 32768, "sha256": "ab" * 32},
    "timing": {"hold": 1},
    "memory": {
        "map": {"at": 1, "kind": "number", "bytes": 2, "encoding": "bcd", "bit": 1},
        "events": {"at": 2, "kind": "flags", "bytes": 2},
        "party_hp": {"at": 3, "kind": "list", "capacity": 2, "stride": 2, "count_at": 4},
    },
    "ready": "events",
    "cell": {"map": 1, "party_hp": 2},
    "milestones": [
        {"key": "a", "label": "A", "when": {"events": {"has": [1], "at_least": 1}}},
        {"key": "b", "label": "B", "after": ["a"], "when": {"map": {"one_of": [1]}}},
    ],
    "tiers": {"gold": {"milestones": ["a", "b"], "count": 1}},
    "opening": {"buttons": "S.", "reaches": "a", "then": "up"},
}

words = st.one_of(
    st.sampled_from(["ppo", "archive", "list", "flags", "map", "events", "a", "practice"]),
    st.sampled_from(["kind", "extends", "agent", "name", "has", ".", "..", "**", "~x/y"]),
)
awkward = st.sampled_from(["", "\0", "\ud800", "x" * 999, 0, -1, 65535, 10**30, 1e308, 0.5])
scalars = st.none() | st.booleans() | words | awkward | st.text(max_size=5)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=4,
)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@st.composite
def spoiled(draw, sound):
    """The document with a few values replaced, removed or added, at any depth."""
    holder = {"root": deepcopy(sound)}
    for _ in range(draw(st.integers(1, 2))):
        *path, last = draw(st.sampled_from(list(places(holder))[:0:-1]))
        parent = holder
        for key in path:
            parent = parent[key]
        edit = draw(st.sampled_from(["replace", "replace", "replace", "remove", "add"]))
        if edit == "remove" and path:
            del parent[last]
        elif edit == "add" and isinstance(parent[last], dict):
            parent[last][draw(words)] = draw(values)
        else:
            parent[last] = draw(scalars | values)
    return holder["root"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    (folder / "route.txt").write_text("start\n")
    return folder / "any.yaml"


def refusal_of(action):
    try:
        action()
    except AuditError as error:
        return error
    return None


def assert_helpful(refusal):
    assert all(part.hint for part in (refusal, *refusal.findings))


def assert_fits(value, schema):
    """By another validator than the product's."""
    Draft202012Validator(load_schema(schema)).validate(value)


def assert_declaration_refused_or_valid(file, overrides=()):
    if refusal := refusal_of(lambda: check_file(file, overrides)):
        assert_helpful(refusal)
        return
    for variant in expand(read_document(file)).values():
        resolve(variant, overrides)
        assert_fits(variant.value, "experiment")


def changed(document, place, value):
    copy = deepcopy(document)
    reduce(getitem, place[:-1], copy)[place[-1]] = value
    return copy


def use_profile(path):
    profile = read_profile(path)
    referee = Referee(profile, (b"\xff" * 0x10000).__getitem__)
    profile.tiers_reached(referee.observe())
    state = state_reader(referee)(0)
    hash((referee.cell(), state.map_id + state.x, state.badges, state.event_count, *state.levels))


def test_the_unspoiled_documents_are_sound(file):
    file.write_text(json.dumps(DECLARATION))
    assert refusal_of(lambda: check_file(file)) is None
    file.write_text(json.dumps(PROFILE))
    assert refusal_of(lambda: use_profile(file)) is None


@pytest.mark.parametrize(("sound", "read"), [(DECLARATION, check_file), (PROFILE, read_profile)])
def test_a_value_that_fits_nowhere_is_refused_at_its_own_key(file, sound, read):
    sound = {key: value for key, value in sound.items() if key != "variants"}  # which override
    for place in list(places(sound))[1:]:
        file.write_text(json.dumps(changed(sound, place, [[[]]])))
        refusal = refusal_of(lambda: read(file))
        keys = [finding.key or "" for finding in refusal.findings] if refusal else []
        assert any(key.startswith(dotted(place)) for key in keys), (place, keys)


@settings(max_examples=40)
@given(
    actions=st.integers(1, 10**9),
    spelling=st.sampled_from(["{}", "{:_}", "{:,}"]),
    seeds=st.lists(st.integers(0, 2**32 - 1), min_size=1, max_size=3, unique=True),
    question=st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=9),
    as_override=st.booleans(),
)
def test_sound_values_are_accepted_and_kept(file, actions, spelling, seeds, question, as_override):
    given = {"budget": {"actions": spelling.format(actions)}, "seeds": seeds, "question": question}
    overrides = [f"{key}={json.dumps(value)}" for key, value in given.items()]
    written = DECLARATION if as_override else DECLARATION | given
    file.write_text(json.dumps(written | {"variants": None}))
    (experiment,) = load_variants(file, overrides if as_override else ())
    read = experiment.declaration
    assert (read.budget.actions, list(read.seeds)) == (actions, seeds)
    assert read.as_json()["question"] == question


@settings(max_examples=150)
@given(spoiled(DECLARATION))
def test_a_declaration_of_any_shape(file, document):
    file.write_text(json.dumps(document))
    assert_declaration_refused_or_valid(file)


@settings(max_examples=150)
@given(spoiled(PROFILE))
def test_a_profile_of_any_shape(file, document):
    file.write_text(json.dumps(document))
    if refusal := refusal_of(lambda: use_profile(file)):
        assert_helpful(refusal)
    else:
        conform(profile := read_document(file), "profile")
        assert_fits(profile.value, "profile")


@given(st.sampled_from(list(places(DECLARATION))), values)
def test_an_override_of_any_shape(file, place, value):
    file.write_text(json.dumps(DECLARATION))
    override = f"{'.'.join(map(str, place))}={json.dumps(value)}"
    assert_declaration_refused_or_valid(file, [override])


@given(st.binary(max_size=40) | st.text("ab:-[]{},&*!|>'\"#%?< \n\t", max_size=30).map(str.encode))
def test_a_file_of_any_bytes_is_refused(file, data):
    file.write_bytes(data)
    refusal = refusal_of(lambda: check_file(file))
    assert refusal is not None
    assert_helpful(refusal)
