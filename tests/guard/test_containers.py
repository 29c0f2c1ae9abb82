import base64
import bz2
import gzip
import io
import json
import lzma
import sqlite3
import tracemalloc
import zipfile
import zlib
from contextlib import closing

import pyarrow as pa
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather, parquet

from audit.base.hashing import sha256
from audit.guard import scanner
from audit.guard.blob import CHUNK
from audit.guard.folders import scan_paths
from tests.guard.samples import characters, home, noise, rom, saved, screen, tarred, token, zipped


def as_parquet(columns, metadata=None):
    file = io.BytesIO()
    parquet.write_table(pa.table(columns, metadata=metadata), file, compression="zstd")
    return file.getvalue()


def as_arrow(data):
    file = io.BytesIO()
    feather.write_feather(pa.table({"data": [data]}), file)
    return file.getvalue()


def as_sqlite(script, *values):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(script)
        for value in values:
            database.execute('INSERT INTO "my table" VALUES (?)', [value])
        database.commit()
        return database.serialize()


TABLE = 'CREATE TABLE "my table" (value);'
PACKERS = {
    "zip": lambda data: zipped({"inner": data}),
    "zip with bzip2": lambda data: zipped({"inner": data}, zipfile.ZIP_BZIP2),
    "tar": lambda data: tarred({"inner": data}),
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "bzip2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstandard.compress,
    "zlib": zlib.compress,
    "json": lambda data: json.dumps({"data": base64.b64encode(data).decode()}).encode(),
    "url-safe": base64.urlsafe_b64encode,
    "wrapped": base64.encodebytes,
    "parquet": lambda data: as_parquet({"data": [data]}),
    "arrow": as_arrow,
    "sqlite": lambda data: as_sqlite(TABLE, data),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_each_container_is_opened(rules, kind):
    assert rules(PACKERS[kind](rom())) == ["rom"]
    assert rules(PACKERS[kind](f"the key for the staging machine is {token()}".encode())) == [
        "credential"
    ]
    assert rules(PACKERS[kind](b"nothing to see\n" * 100)) == []


@settings(max_examples=40)
@given(st.lists(st.sampled_from(list(PACKERS)), min_size=2, max_size=4))
def test_containers_nest_in_any_order(rules, kinds):
    data = rom()
    for kind in kinds:
        data = PACKERS[kind](data)
    assert set(rules(data)) == {"rom"}


@settings(max_examples=150)
@given(st.sampled_from(list(PACKERS)), st.integers(0, 600), st.binary(max_size=4), st.booleans())
def test_damage_never_raises(scan, kind, position, patch, cut):
    data = PACKERS[kind](b"nothing to see\n" * 100)
    data = data[:position] + patch + (b"" if cut else data[position + len(patch) :])
    assert {finding.rule for finding in scan(data)} <= {"unreadable", "limit"}


def test_a_finding_names_the_way_in(scan):
    inner = gzip.compress(tarred({"logs/run.txt": f"one\ntwo {token()}".encode()}))
    (finding,) = scan(zipped({"old.tar.gz": inner}))
    assert (finding.line, finding.key) == (None, "old.tar.gz > gzip > logs/run.txt, line 2")


def test_a_secret_in_a_members_name_is_not_shown(scan):
    (finding,) = scan(zipped({f"{token()}/game": rom()}))
    assert token() not in finding.key


@pytest.mark.parametrize("split", [False, True])
def test_pictures_in_notebooks(scan, split):
    encoded = base64.encodebytes(saved(screen())).decode()
    output = {"data": {"image/png": encoded.splitlines(True) if split else encoded}}
    (finding,) = scan(json.dumps({"cells": [{"outputs": [output]}]}, indent=1))
    assert (finding.rule, finding.key, finding.line) == ("screenshot", "base64", 7 + split)


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes, lambda data: data.hex()])
def test_encoded_runs_longer_than_a_chunk(rules, encode):
    encoded = encode(zipped({"padding": noise(2 * CHUNK), "game": rom()}))
    text = json.dumps([encoded if isinstance(encoded, str) else encoded.decode(), token()])
    assert sorted(rules(text.replace("/", "\\/"))) == ["credential", "rom"]


def test_base64_that_starts_with_zeros(rules):
    assert rules(base64.b64encode(bytes(256) + rom()[256:])) == ["rom"]


def test_parquet_values_and_metadata(scan):
    columns = {
        "step": [1, 2, 3],
        "note": ["two\nlines", None, token(1)],
        "deep": [[], [{"file": home("", "home")}], []],
        "kind": pa.array(["a", token(3), "a"]).dictionary_encode(),
    }
    assert [finding.key for finding in scan(as_parquet(columns, {"origin": token(2)}))] == [
        "metadata origin, line 1",
        "column note, row 3",
        "column deep, row 2",
        "column kind, row 2",
    ]


def test_sqlite_values_deleted_rows_and_trackers(scan, rules):
    (finding,) = scan(as_sqlite(TABLE, "fine", "word " * 2000 + token()))
    assert finding.key == "table my table, column value, row 2"
    deleted = f"""PRAGMA secure_delete = 0; {TABLE}
        INSERT INTO "my table" VALUES ('key {token()} '), ('kept');
        DELETE FROM "my table" WHERE rowid = 1;"""
    assert rules(as_sqlite(deleted)) == ["credential"]
    tracker = "".join(f"CREATE TABLE {name} (id);" for name in ("experiments", "runs", "metrics"))
    assert rules(as_sqlite(tracker)) == ["tracking-database"]


def test_what_a_bundle_holds_passes(scan):
    hashes = [sha256(bytes([number])) for number in range(256)]
    routes = [f"2+2:{characters(3000, 'UDLRABS', seed)}" for seed in range(256)]
    assert scan(as_parquet({"hash": hashes, "route": routes})) == []
    payload = base64.b64encode(json.dumps({"subject": hashes}).encode()).decode()
    assert scan(json.dumps({"payload": payload, "sig": base64.b64encode(noise(64)).decode()})) == []
    assert scan(json.dumps(hashes, indent=2)) == []


def test_links_and_names_in_archives(rules):
    assert rules(tarred({"link": home("", "home")})) == ["private-symlink"]
    assert rules(tarred({home("", "home"): b"text"})) == ["private-path"]
    assert rules(tarred({"link": "../other"})) == []


def test_what_follows_other_content(rules):
    picture = saved(screen().resize((20, 20)))
    assert rules(picture + rom()) == ["rom"]
    assert rules(picture + zipped({"game": rom()})) == ["rom"]
    assert rules(b"#!/bin/sh\n" + zipped({"game": rom()})) == ["rom"]
    assert rules(gzip.compress(b"first\n") + gzip.compress(token().encode())) == ["credential"]
    assert rules(b"%PDF-1.4\nstream\n" + zlib.compress(token().encode())) == ["credential"]


@pytest.mark.parametrize(
    "kind", ["zip", "tar", "gzip", "bzip2", "xz", "zstd", "parquet", "arrow", "sqlite"]
)
def test_a_container_that_is_cut_short_is_a_finding(rules, kind):
    assert set(rules(PACKERS[kind](noise(50_000))[:30_000])) == {"unreadable"}


def test_a_parquet_footer_that_contradicts_itself_is_a_finding_and_aborts_nothing(rules):
    optional, required = b"\x25\x02\x18\x01a", b"\x25\x00\x18\x01a"
    assert rules(as_parquet({"a": ["text"]}).replace(optional, required)) == ["unreadable"]


def test_what_cannot_be_opened_is_a_finding(rules):
    locked = bytearray(zipped({"inner": b"text"}))
    locked[locked.index(b"PK\1\2") + 8] |= 1
    assert rules(bytes(locked)) == ["unreadable"]
    assert rules(b"7z\xbc\xaf\x27\x1c" + noise(100)) == ["unreadable"]
    assert rules(saved(screen())[:500]) == ["unreadable"]
    assert rules(gzip.compress(b"text") + noise(100)) == ["unreadable"]
    damaged = bytearray(tarred({"first": b"text", "second": rom()}))
    damaged[1024] ^= 1
    assert rules(bytes(damaged)) == ["unreadable"]


def test_the_depth_limit(rules):
    data = rom()
    for _ in range(scanner.MAX_DEPTH):
        data = gzip.compress(data)
    assert rules(data) == ["rom"]
    assert rules(gzip.compress(data)) == ["limit"]


@pytest.mark.parametrize("kind", ["zip", "gzip", "bzip2", "xz", "zstd"])
def test_the_expansion_limit(rules, monkeypatch, kind):
    monkeypatch.setattr(scanner, "EXPANSION_FLOOR", CHUNK)
    assert rules(PACKERS[kind](bytes(4 * CHUNK))) == ["limit"]


def test_the_member_limit(rules, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_MEMBERS", 3)
    assert rules(zipped(dict.fromkeys("abcd", "text"))) == ["limit"]


def test_a_large_log_is_not_held_in_memory(tmp_path):
    log = tmp_path / "train.log.gz"
    log.write_bytes(gzip.compress(b"step 1 reward 0.5\n" * 2_000_000 + token().encode(), 1))
    tracemalloc.start()
    (finding,) = scan_paths([log])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert finding.key == "gzip, line 2000001"
    assert peak < 20 * CHUNK
