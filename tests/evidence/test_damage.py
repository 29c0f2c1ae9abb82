"""Damaged and forged records give findings through every command, and never a traceback."""

import io
import json
import shutil
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jsonschema import Draft202012Validator

from audit.base.errors import EvidenceError, RunError
from audit.base.hashing import readable, sha256
from audit.base.parquet import pages_by_row_group
from audit.base.schema import load_schema
from audit.base.stored import MAX_JSON_DEPTH, read_stored_json
from audit.bundle import tables
from audit.bundle.manifest import check_seal
from audit.record import ledger
from audit.record.entries import check_entry
from audit.record.folder import RunFolder
from tests import damage
from tests.evidence.bundles import PUBLISHED
from tests.runs import ledger_entries


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """No clock shapes their ledgers, so that a seed picks the same entry on any machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("audit.runner.builtin.loop._FLUSH_SECONDS", float("inf"))
        patch.setattr("audit.record.writer._now", lambda: "2026-01-01T00:00:00+00:00")
        return damage.small_runs(tmp_path_factory.mktemp("small"))


@pytest.fixture
def stopped(originals, tmp_path):
    return shutil.copytree(originals[1], tmp_path / "runs" / "stopped")


def forged(run, kind, change):
    entries = ledger_entries(RunFolder(run))
    change(next(entry for entry in entries if entry["type"] == kind))
    damage.rewrite(run, entries)


def codes(audit, run):
    return tuple(audit(command, run).code for command in ("ls", "show", "verify"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["bytes", "seal"])
def test_damage_is_always_found(audit, originals, tmp_path, kind, seed):
    run = shutil.copytree(originals[seed % 2], tmp_path / "run")
    what = getattr(damage, f"damage_{kind}")(run, Random(seed))
    assert codes(audit, run) in ((0, 0, 1), (0, 1, 1)), what


@pytest.mark.parametrize("seed", range(4))
def test_a_line_after_the_end_of_a_run_is_found(audit, originals, tmp_path, seed):
    run = shutil.copytree(originals[0], tmp_path / "run")
    what = damage.damage_tail(run, Random(seed))
    assert codes(audit, run) in ((0, 0, 1), (0, 1, 1)), what


@pytest.mark.parametrize("kind", ["tail", "ledger", "checkpoint"])
def test_a_forged_run_is_refused_unless_it_is_a_valid_one(audit, originals, tmp_path, kind):
    """With every hash mended, a changed time or nonce is just another honest run."""
    validators = {
        name: Draft202012Validator(load_schema(name)) for name in ("ledger-entry", "checkpoint")
    }
    invalid = 0
    for seed in range(12):
        run = shutil.copytree(originals[1], tmp_path / str(seed))
        what = getattr(damage, f"damage_{kind}")(run, Random(seed))
        stored = [("ledger-entry", entry) for entry in ledger_entries(RunFolder(run))]
        for manifest in run.glob("checkpoints/*/manifest.json"):
            stored.append(("checkpoint", json.loads(manifest.read_bytes())))
        listed, shown, verified = codes(audit, run)
        assert (listed, shown <= verified <= 1) == (0, True), what
        if not isinstance(ledger_entries(RunFolder(run))[-1], dict) and kind == "tail":
            assert "last line is torn" in audit("verify", run).out, what
        elif not all(validators[name].is_valid(value) for name, value in stored):
            invalid += 1
            assert verified == 1, what
    assert invalid >= 2


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("started", lambda entry: entry.pop("variant")),
        ("started", lambda entry: entry.pop("deviations")),
        ("started", lambda entry: entry["profile"].update(memory=True)),
        ("actions", lambda entry: entry.update(pieces=[None])),
    ],
)
def test_a_misshapen_entry_is_named_by_whatever_trips_on_it(audit, stopped, kind, change):
    forged(stopped, kind, change)
    for command in (["show"], ["diff", stopped], ["resume", "--fork"], ["exam", "--final"]):
        result = audit(*command, stopped)
        assert (result.code, "ledger.jsonl" in result.err) == (1, True), command


def test_a_misshapen_run_does_not_hide_its_neighbour(audit, originals, stopped):
    shutil.copytree(originals[0], stopped.with_name("sound"))
    forged(stopped, "started", lambda entry: entry.pop("rules"))
    result = audit("show", stopped.parent, "--json")
    assert (result.code, [run["status"] for run in result.json["runs"]]) == (1, ["finished"])


def test_a_failure_on_an_intact_run_is_not_blamed_on_it(audit, stopped, monkeypatch):
    monkeypatch.setattr("audit.exams.run_record.read_indexed", lambda *_, **__: {}["our own bug"])
    with pytest.raises(KeyError, match="our own bug"):
        audit("show", stopped)


def test_a_misshapen_line_after_the_seal_is_listed_as_damage(audit, stopped):
    entries = ledger_entries(RunFolder(stopped))
    damage.rewrite(stopped, [entry for entry in entries if entry["type"] != "ended"])
    position = RunFolder(stopped).read_history().position
    with (stopped / "ledger.jsonl").open("ab") as file:
        file.write(ledger.link(position, {"type": "actions", "count": "many"})[0])
    assert audit("ls", stopped, "--json").json["runs"][0]["status"] == "damaged"


@pytest.mark.parametrize(
    ("steps", "values"), [([1], ["x"]), ([1], [None]), ([1, 2], [1.0]), (["1"], [1.0])]
)
def test_metric_points_that_could_not_be_published_do_not_verify(audit, stopped, steps, values):
    entries = ledger_entries(RunFolder(stopped))
    series = {"loss": {"steps": steps, "values": values}}
    entries.insert(1, {"type": "metrics", "time": entries[0]["time"], "series": series})
    damage.rewrite(stopped, entries)
    assert "line 2 is no valid entry" in audit("verify", stopped).out


@pytest.mark.parametrize(("used", "reason"), [("1e999", "range"), ("[" * 99 + "]" * 99, "nested")])
def test_an_entry_is_finite_and_shallow(originals, used, reason):
    entry = ledger_entries(RunFolder(originals[0]))[0]
    entry["deviations"] = [{"key": "a", "declared": 1, "used": json.loads(used)}]
    with pytest.raises(ValueError, match=reason):
        check_entry(entry)


def test_stored_json_has_a_limit_of_depth(tmp_path):
    path, value = tmp_path / "seal.json", {}
    for _ in range(MAX_JSON_DEPTH - 1):
        value = {"a": value}
    path.write_bytes(readable(value))
    assert read_stored_json(path) == value
    path.write_bytes(readable({"a": value}))
    with pytest.raises(EvidenceError):
        read_stored_json(path)


def test_a_line_past_the_limit_is_neither_written_nor_read(monkeypatch):
    start, entry = ledger.Position(), {"text": "x" * 2_500_000}
    first, middle = ledger.link(start, entry)
    file = io.BytesIO(first + ledger.link(middle, entry)[0])
    monkeypatch.setattr(ledger, "MAX_LINE", len(first))
    assert [each for each, _ in ledger.read_entries(file, start)] == [entry, entry]
    monkeypatch.setattr(ledger, "MAX_LINE", len(first) - 1)
    with pytest.raises(ledger.BrokenChainError, match="line 1 is longer than the limit"):
        next(ledger.read_entries(file, start))
    with pytest.raises(RunError, match="longer than the limit"):
        ledger.link(start, entry)


def test_a_damaged_table_is_read_or_refused(tmp_path):
    refused = 0
    for seed in range(100):
        table = ("skills", "sittings", "accounting", "labels")[seed % 4]
        data = (PUBLISHED / f"{table}.parquet").read_bytes()
        (tmp_path / f"{table}.parquet").write_bytes(damage.garble(data, Random(seed)))
        try:
            tables.read_rows(tmp_path, table)
        except EvidenceError:
            refused += 1
    assert refused > 50


def test_a_changed_manifest_never_fits_a_signature(tmp_path):
    bundle = shutil.copytree(PUBLISHED, tmp_path / "bundle")
    for seed in range(10):
        shutil.copy(PUBLISHED / "manifest.json", bundle)
        what = damage.damage_manifest(bundle, Random(seed))
        assert check_seal(bundle)[1], what


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_pages_add_up_to_what_arrow_wrote(version):
    table = pa.table({"text": [sha256(b"%d" % n) for n in range(3000)]})
    options = {"data_page_version": version, "data_page_size": 1000, "write_page_checksum": True}
    pq.write_table(table, file := io.BytesIO(), compression="zstd", **options)
    group = pq.read_metadata(file).row_group(0)
    (pages,) = pages_by_row_group(file)
    sizes = [page.size for page in pages if page.holds_bytes]
    assert len(sizes) > 2
    assert 0 < group.total_byte_size - sum(sizes) < 200 * len(sizes)  # their headers


def test_a_page_past_the_limit_is_not_unpacked(monkeypatch):
    monkeypatch.setattr(tables, "MAX_PAGE_BYTES", 100)
    with pytest.raises(EvidenceError, match="a page unpacks to more than 100 bytes"):
        tables.read_rows(PUBLISHED, "attempts")
