import json

import pytest

from audit.base.hashing import canonical, derive_seed, files_sha256, json_sha256, readable, sha256


def test_sha256_gives_the_published_digest():
    assert sha256(b"abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_a_value_has_one_spelling():
    value = {"b": (1, 0.5, None), "a": "é"}
    assert canonical(value) == b'{"a":"\\u00e9","b":[1,0.5,null]}'
    assert json_sha256(json.loads(readable(value))) == sha256(canonical(value))
    assert readable({"b": 1, "a": 2}) == b'{\n  "a": 2,\n  "b": 1\n}\n'


@pytest.mark.parametrize("spell", [canonical, readable])
def test_what_json_cannot_hold_is_refused(spell):
    with pytest.raises(ValueError, match="not JSON compliant"):
        spell([float("nan")])


def test_files_are_hashed_in_the_order_given(tmp_path):
    contents = {"small": b"1", "empty": b"", "large": b"2" * 300_000}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    names = [*contents, "small"]
    assert files_sha256([tmp_path / name for name in names]) == [sha256(contents[n]) for n in names]
    assert files_sha256([]) == []


def test_seeds_depend_on_every_part_and_its_bounds():
    parts = [(1, 2), (2, 1), (12,), ("1", 2), ("ab", "c"), ("a", "bc"), ()]
    assert len({derive_seed(*each) for each in parts}) == len(parts)
    assert derive_seed(1, "exam") == int(sha256(b'[1,"exam"]')[:16], 16) >> 1
