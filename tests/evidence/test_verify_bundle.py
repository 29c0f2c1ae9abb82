"""Any change to a bundle is found and named, and none leads outside it or to a traceback."""

import os
import random
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from audit.base.hashing import file_sha256, json_sha256, readable
from audit.bundle import tables
from audit.bundle.manifest import read_manifest
from audit.publish.publish import publish
from tests.evidence.bundles import files_of, found, named, reseal


def changed(data, draw):
    at, other = draw.randrange(len(data)), draw.randrange(len(data))
    low, high = sorted((at, other))
    yield data[:at] + bytes([data[at] ^ 1 << draw.randrange(8)]) + data[at + 1 :]
    yield data[:at] + data[at + 1 :]
    yield data[:at] + draw.choice([b" ", b"\n", b"0", b"\0"]) + data[at:]
    yield data[:at]
    yield data[:low] + data[high:] + data[low:high]
    yield b"".join(draw.sample(lines := data.splitlines(keepends=True), len(lines)))
    yield data.replace(b"\n", b"\r\n")
    yield data + b"\n"


def test_any_changed_byte_names_its_file_and_no_other(bundle):
    draw = random.Random(1)
    for name, data in files_of(bundle).items():
        rounds = 12 if name in ("manifest.json", "SHA256SUMS", "signature.dsse.json") else 1
        for damaged in (each for _ in range(rounds) for each in changed(data, draw)):
            if damaged != data:
                (bundle / name).write_bytes(damaged)
                assert named(bundle) == {name}
        (bundle / name).write_bytes(data)
    assert found(bundle) == []


def test_any_removed_file_is_named(bundle):
    for name, data in files_of(bundle).items():
        (bundle / name).unlink()
        assert [(path, rule) for path, rule, _ in found(bundle)] == [(name, "missing")]
        (bundle / name).write_bytes(data)


def test_two_swapped_files_are_both_named(bundle):
    draw, files = random.Random(2), files_of(bundle)
    for first in files:
        second = draw.choice([name for name in files if name != first])
        (bundle / first).write_bytes(files[second])
        (bundle / second).write_bytes(files[first])
        assert named(bundle) == {first, second}
        for name in (first, second):
            (bundle / name).write_bytes(files[name])


def test_a_file_from_another_bundle_is_named(bundle, resigned_bundle):
    ours, theirs = files_of(bundle), files_of(resigned_bundle)
    differing = [name for name in ours if ours[name] != theirs[name]]
    assert {"manifest.json", "SHA256SUMS", "signature.dsse.json", "signer.pub"} < {*differing}
    for name in differing:
        (bundle / name).write_bytes(theirs[name])
        assert named(bundle) == {name}
        (bundle / name).write_bytes(ours[name])


@pytest.mark.parametrize(
    "name", [".hidden", "routes/extra.txt", "seal.json", "0001-a-decision-0123456789ab.md", "a\nb"]
)
def test_an_added_file_is_named_whatever_it_resembles(bundle, name):
    (bundle / name).write_text("{}")
    assert [(path, rule) for path, rule, _ in found(bundle)] == [(name, "unexpected")]


def test_an_envelope_added_to_an_unsigned_bundle_is_named(archive_run, sealed_bundle, tmp_path):
    out = publish([archive_run.path], tmp_path / "out", unsigned=True).path
    shutil.copy(sealed_bundle / "signature.dsse.json", out)
    assert named(out) == {"signature.dsse.json"}


@pytest.mark.parametrize("name", ["runs.parquet", "manifest.json", "SHA256SUMS", "charts"])
def test_links_and_pipes_are_never_opened(bundle, tmp_path, name):
    (bundle / name).rename(tmp_path / "outside")
    (bundle / name).symlink_to(tmp_path / "outside")
    assert name in named(bundle)
    (bundle / name).unlink()
    os.mkfifo(bundle / name)
    assert name in named(bundle)


def rewrite_manifest(bundle, change):
    manifest = read_manifest(bundle)
    del manifest["sha256"]
    change(manifest)
    (bundle / "manifest.json").write_bytes(readable(manifest | {"sha256": json_sha256(manifest)}))


def test_a_manifest_cannot_lead_outside(bundle, tmp_path):
    (outside := tmp_path / "outside").write_text("private")
    names = dict.fromkeys(["../outside", str(outside)], file_sha256(outside))
    rewrite_manifest(bundle, lambda manifest: manifest["files"].update(names))
    (bundle / "SHA256SUMS").unlink()
    missing = {path for path, rule, _ in found(bundle) if rule == "missing"}
    assert missing == {"../outside", str(outside).lstrip("/"), "SHA256SUMS"}


def test_newer_versions_are_refused_by_name(bundle):
    rewrite_manifest(bundle, lambda manifest: manifest.update(version=3, added="later"))
    newer = "manifest.json", "unknown-format", "has format version 3; this playaudit reads 2"
    assert found(bundle) == [newer]


def with_column(name, make):
    def change(table):
        return table.set_column(table.schema.names.index(name), name, pa.array(make(len(table))))

    return change


MALFORMED = {
    "an extra column": ("attempts", lambda table: table.append_column("x", table["seed"])),
    "a lost column": ("runs", lambda table: table.drop_columns("seed")),
    "no rows": ("runs", lambda table: table[:0]),
    "text for numbers": ("attempts", with_column("seed", lambda n: ["1"] * n)),
    "numbers for text": ("metrics", with_column("name", lambda n: [1] * n)),
    "nulls": ("attempts", with_column("passed", lambda n: [None] * (n - 1) + [True])),
    "no name of a player": ("attempts", with_column("player", lambda n: ["A human"] * n)),
    "a negative count": ("skills", with_column("actions", lambda n: [-1] * n)),
    "broken JSON": ("runs", with_column("binding", lambda n: ["{"] * n)),
    "deep JSON": ("runs", with_column("profile", lambda n: ["[" * 100_000] * n)),
    "an empty declaration": ("runs", with_column("declaration", lambda n: ["{}"] * n)),
    "endless seconds": ("runs", with_column("seconds", lambda n: [float("inf")] * n)),
    "NaN seconds": ("runs", with_column("seconds", lambda n: [float("nan")] * n)),
    "another run's points": ("metrics", with_column("run", lambda n: ["0" * 64] * n)),
}


@pytest.mark.parametrize("case", MALFORMED)
def test_a_malformed_table_is_a_finding(bundle, case):
    table, change = MALFORMED[case]
    path = bundle / f"{table}.parquet"
    pq.write_table(change(pq.read_table(path)), path)
    reseal(bundle)
    assert named(bundle) == {path.name}


def test_a_corrupt_table_with_mended_hashes_is_a_finding(bundle):
    draw = random.Random(3)
    for path in sorted(bundle.glob("*.parquet")):
        data = path.read_bytes()
        at = draw.randrange(len(data) - 40, len(data) - 8)
        for damaged in (b"", data[:at], data[:4] + draw.randbytes(len(data) - 12) + data[-8:]):
            path.write_bytes(damaged)
            reseal(bundle)
            assert [(name, rule) for name, rule, _ in found(bundle)] == [(path.name, "malformed")]
        path.write_bytes(data)


def test_a_small_file_that_unpacks_without_end_is_not_unpacked(bundle, monkeypatch):
    path = bundle / "attempts.parquet"
    table = pq.read_table(path).take([0] * 50_000)
    huge = pa.DictionaryArray.from_arrays([0] * len(table), ["A" * 1_000_000])  # 50 GB in all
    pq.write_table(
        table.set_column(table.column_names.index("steps"), "steps", huge), path, store_schema=False
    )
    reseal(bundle)
    assert "unpacks to more than" in found(bundle)[0][2]
    monkeypatch.setattr(tables, "MAX_ROWS", 10_000)
    assert "more than 10,000 rows" in found(bundle)[0][2]
