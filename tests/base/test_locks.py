from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from audit.base.locks import is_locked, locked_folder, try_lock


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").touch()
    return tmp_path / "file"


def test_a_lock_has_one_holder_until_its_file_is_closed(path):
    with path.open("rb") as second:
        with path.open("rb") as first:
            assert try_lock(first)
            assert is_locked(second)
            assert not try_lock(second)
        assert try_lock(second)


def test_probes_do_not_take_each_other_for_a_holder(path):
    with path.open("rb") as first, path.open("rb") as second:
        assert (is_locked(first), is_locked(second)) == (False, False)


def test_a_patient_writer_outlasts_a_probe(path, monkeypatch):
    with path.open("rb") as probe, path.open("rb") as writer:
        assert not is_locked(probe)
        assert not try_lock(writer)
        monkeypatch.setattr("time.sleep", lambda seconds: probe.close())
        assert try_lock(writer, timeout=60)


def test_a_locked_folder_makes_the_next_writer_wait(tmp_path):
    def write():
        with locked_folder(tmp_path):
            (tmp_path / "second").touch()

    with ThreadPoolExecutor(1) as pool, locked_folder(tmp_path):
        wait([pool.submit(write)], timeout=0.2)
        assert list(tmp_path.iterdir()) == []
    assert (tmp_path / "second").exists()
