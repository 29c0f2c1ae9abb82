"""Whatever a declaration or a profile holds, it is accepted or refused with a hint."""

import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.base.errors import AuditError
from audit.cli.check import check_file
from audit.envs.gameboy.profile import read_profile
from audit.envs.gameboy.referee import Referee
from audit.envs.gameboy.state import state_reader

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
    assert refusal is None or all(each.hint for each in (refusal, *refusal.findings))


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


@settings(max_examples=150)
@given(spoiled(DECLARATION))
def test_a_declaration_of_any_shape(file, document):
    file.write_text(json.dumps(document))
    assert_helpful(refusal_of(lambda: check_file(file)))


@settings(max_examples=150)
@given(spoiled(PROFILE))
def test_a_profile_of_any_shape(file, document):
    file.write_text(json.dumps(document))
    assert_helpful(refusal_of(lambda: use_profile(file)))


@given(st.sampled_from(list(places(DECLARATION))), values)
def test_an_override_of_any_shape(file, place, value):
    file.write_text(json.dumps(DECLARATION))
    override = f"{'.'.join(map(str, place))}={json.dumps(value)}"
    assert_helpful(refusal_of(lambda: check_file(file, [override])))


@given(st.binary(max_size=40) | st.text("ab:-[]{},&*!|>'\"#%?< \n\t", max_size=30).map(str.encode))
def test_a_file_of_any_bytes_is_refused(file, data):
    file.write_bytes(data)
    refusal = refusal_of(lambda: check_file(file))
    assert refusal is not None
    assert_helpful(refusal)
