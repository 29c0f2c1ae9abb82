import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from audit.base.errors import EvidenceError, InputError
from audit.base.hashing import file_sha256, sha256
from audit.decisions.names import entry_name
from audit.decisions.page import render, stored_record
from audit.decisions.register import is_register, read_register

REGISTER = Path("decisions")


def rehash(path, data):
    """Replaces an entry, and gives it the name that its new text calls for."""
    record = stored_record(data)
    path.unlink()
    name = entry_name(record["number"], record["title"], sha256(data))
    (REGISTER / name).write_bytes(data)
    return name


def altered(path, **changes):
    return render(stored_record(path.read_bytes()) | changes)


def test_each_entry_follows_the_last_and_its_id_is_its_files_hash(three, found):
    first, second, third = decisions = read_register(REGISTER)
    assert [each.id for each in decisions] == [file_sha256(path) for path in three]
    assert [each.follows for each in decisions] == [(), (first.id,), (second.id,)]
    assert third.file == f"0003-third-{third.short_id}.md"
    assert found() == []


def test_what_is_a_register(three):
    Path("adr").mkdir()
    Path("adr/0001-use-postgres.md").write_text("# Use Postgres\n")
    assert is_register(REGISTER)
    assert not any(is_register(Path(path)) for path in ("adr", "absent", ".", three[0]))


def test_other_files_are_left_alone(three, found):
    for name in ("README.md", ".DS_Store", f"{three[0].name}~"):
        (REGISTER / name).write_bytes(b"\xff notes")
    assert found() == []


@pytest.mark.parametrize("place", range(3))
def test_an_edit_is_located(three, found, place):
    three[place].write_text(three[place].read_text().replace("Do it", "Do not"))
    assert found() == [(three[place].name, "edited-entry")]
    with pytest.raises(EvidenceError, match="does not verify"):
        read_register(REGISTER)


@pytest.mark.parametrize("place", range(2))
def test_a_removal_is_located(three, found, place):
    three[place].unlink()
    assert found() == [(three[place].name, "removed-entry")]


def test_an_edit_with_a_fresh_hash_breaks_the_link_to_it(three, found):
    rehash(three[1], altered(three[1], choice="Do not."))
    assert found() == [(three[1].name, "removed-entry")]


def test_a_page_cannot_differ_from_its_record(three, found):
    name = rehash(three[2], three[2].read_bytes().replace(b"Do it", b"Do not", 1))
    assert found() == [(name, "edited-entry")]


def test_swapped_texts_are_a_reordering(three, found):
    first, second = (path.read_bytes() for path in three[:2])
    three[0].write_bytes(second)
    three[1].write_bytes(first)
    assert found() == [(path.name, "reordered-entry") for path in three[:2]]


def test_swapped_numbers_are_a_reordering(three, found):
    names = ["0002" + three[2].name[4:], "0003" + three[1].name[4:]]
    three[2].rename(REGISTER / names[0])
    three[1].rename(REGISTER / names[1])
    assert found() == [(name, "reordered-entry") for name in names]


@pytest.mark.parametrize("move", [shutil.move, shutil.copy])
def test_an_entry_under_another_name_is_found(three, found, move):
    move(three[2], REGISTER / "latest.md")
    assert found() == [("latest.md", "renamed-entry")]


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"number": 9}, "reordered-entry"),
        ({"status": "maybe"}, "invalid-entry"),
        ({"extra": 1}, "invalid-entry"),
        ({"evidence": [{"kind": "run", "sha256": "0" * 64, "path": "/x"}]}, "invalid-entry"),
        ({"evidence": [{"kind": "run", "sha256": "0" * 64, "path": "a/../.."}]}, "invalid-entry"),
        ({"version": 2}, "unknown-format"),
    ],
)
def test_a_record_made_by_other_means_is_checked(three, found, changes, rule):
    name = rehash(three[2], altered(three[2], **changes))
    assert found() == [(name, rule)]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("absent")])
def test_an_entry_that_is_not_a_file_is_found(three, found, make):
    three[1].unlink()
    make(three[1])
    assert found() == [(three[1].name, "edited-entry")]


def test_nothing_is_appended_to_a_damaged_register(three, decide):
    three[0].unlink()
    with pytest.raises(EvidenceError):
        decide("Fourth")
    assert sorted(REGISTER.iterdir()) == three[1:]


def test_outside_git_the_blind_spot_is_noted(three, verify):
    assert "removal of the newest would go unseen" in verify().notes[0]


def test_an_absent_register_does_not_pass(verify):
    with pytest.raises(InputError, match="no register"):
        verify()


def test_concurrent_writers_all_land_in_one_line(decide):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(decide, ["The same"] * 6))
    assert [each.number for each in read_register(REGISTER)] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("steps", "current"),
    [
        ([("supersedes", 1, "accepted")], ["superseded", "accepted"]),
        ([("updates", 1, "failed-to-qualify")], ["failed-to-qualify"] * 2),
        ([("corrects", 1, "accepted")], ["trialing", "accepted"]),
        ([("builds_on", 1, "rejected")], ["trialing", "rejected"]),
        ([("updates", 1, "accepted"), ("updates", 2, "retired")], ["retired"] * 3),
        (
            [("supersedes", 1, "deferred"), ("updates", 1, "accepted")],
            ["accepted", "deferred", "accepted"],
        ),
    ],
)
def test_current_status_comes_from_later_entries(decide, steps, current):
    decide("Try", status="trialing")
    for relation, number, status in steps:
        decide("Later", status=status, **{relation: [str(number)]})
    decisions = read_register(REGISTER)
    assert [each.current_status for each in decisions] == current
    assert decisions[0].status == "trialing"
