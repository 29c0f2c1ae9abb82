import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from audit.base.files import is_plain_file, list_entries, replace_file, staged_folder


@pytest.mark.parametrize("name", ["f", "n" * 255])
def test_replacing_leaves_only_the_new_file(tmp_path, name):
    replace_file(tmp_path / name, b"old")
    replace_file(tmp_path / name, b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_replacing_from_a_staging_folder_makes_the_parents(tmp_path):
    replace_file(tmp_path / "a/b/f", b"new", staging=tmp_path / "staging")
    assert list_entries(tmp_path) == ["a/b/f", "staging"]


def test_a_failed_replacement_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        replace_file(tmp_path / "taken", b"new")
    assert list_entries(tmp_path) == ["taken"]


def test_threads_do_not_share_a_draft(tmp_path):
    contents = [bytes([n]) * 50_000 for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda data: replace_file(tmp_path / "f", data), contents))
    assert (tmp_path / "f").read_bytes() in contents


def test_a_staged_folder_appears_whole(tmp_path):
    with staged_folder(tmp_path / "a/target") as draft:
        (draft / "f").touch()
        assert not (tmp_path / "a/target").exists()
    assert list_entries(tmp_path) == ["a/target/f"]


def test_a_staged_folder_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError), staged_folder(tmp_path / "target") as draft:
        (draft / "absent").read_bytes()
    assert list_entries(tmp_path) == []


def test_a_staged_folder_never_replaces_content(tmp_path):
    replace_file(tmp_path / "target/old", b"")
    with pytest.raises(OSError, match="not empty"), staged_folder(tmp_path / "target") as draft:
        (draft / "new").touch()
    assert list_entries(tmp_path) == ["target/old"]


def test_listing_follows_no_link_and_opens_no_pipe(tmp_path):
    for name in ("a/f", "skipped/f", "a/skipped/f"):
        replace_file(tmp_path / name, b"")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "link").symlink_to("a/f")
    os.mkfifo(tmp_path / "pipe")
    names = list_entries(tmp_path, skip="skipped")
    assert names == ["a/f", "a/skipped/f", "link", "loop", "pipe"]
    assert [name for name in names if is_plain_file(tmp_path / name)] == ["a/f", "a/skipped/f"]
