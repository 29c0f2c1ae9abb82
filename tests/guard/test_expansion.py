"""What expands past the limit is refused before it is searched or held."""

import gzip
import io
import tarfile
import tracemalloc
import zipfile

import pyarrow as pa
import pytest
from pyarrow import feather

from audit.guard import blob, scanner, text
from audit.guard.blob import CHUNK
from tests.guard.samples import token, zipped
from tests.guard.test_containers import PACKERS


def arrow_with_zstd(data):
    feather.write_feather(pa.table({"data": [data]}), file := io.BytesIO(), compression="zstd")
    return file.getvalue()


@pytest.fixture
def searched(monkeypatch):
    """The sizes of the pieces that are searched, under small limits."""
    sizes, find = [], text.find
    monkeypatch.setattr(text, "find", lambda data: sizes.append(len(data)) or find(data))
    monkeypatch.setattr(scanner, "EXPANSION_FLOOR", 6 * CHUNK)
    monkeypatch.setattr(scanner, "_USUAL", 0)
    return sizes


@pytest.mark.parametrize("pack", [PACKERS["zip"], PACKERS["zstd"], arrow_with_zstd])
def test_little_of_it_is_searched(rules, searched, pack):
    assert rules(pack(b"." * 7 * CHUNK)) == ["limit"]
    assert sum(searched) < CHUNK


def test_what_was_unpacked_ahead_is_searched_up_to_any_damage(rules, searched):
    data = gzip.compress(b"." * 2 * CHUNK + f" {token()} ".encode() + b"." * 2 * CHUNK)
    assert rules(data) == ["credential"]
    assert rules(data[:-4]) == ["credential", "unreadable"]


def test_a_zip_that_understates_its_bzip2_member(rules, searched):
    data = zipped({"inner": bytes(20 * CHUNK)}, zipfile.ZIP_BZIP2)
    data = data.replace((20 * CHUNK).to_bytes(4, "little"), (1).to_bytes(4, "little"))
    tracemalloc.start()
    found = rules(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (found, peak < 15 * CHUNK) == (["limit"], True)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_crowded_tar_is_counted_before_it_is_searched(rules, searched, monkeypatch, pack):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for data in [token().encode(), *[b"text"] * 300]:
            member = tarfile.TarInfo("é")  # which takes a second header
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    monkeypatch.setattr(scanner, "MAX_MEMBERS", 302)
    assert rules(pack(file.getvalue())) == ["credential"]
    monkeypatch.setattr(scanner, "MAX_MEMBERS", 300)
    assert rules(pack(file.getvalue())) == ["limit"]


def test_a_zips_members_are_counted_across_the_pieces_that_it_is_read_in(rules, monkeypatch):
    data = zipped({"a": token(), "b": "text"})
    monkeypatch.setattr(scanner, "MAX_MEMBERS", 1)
    monkeypatch.setattr(blob, "CHUNK", data.rindex(b"PK\x01\x02") + 2)
    assert rules(data) == ["limit"]
