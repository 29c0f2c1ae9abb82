"""Publishing: the same bytes, whole or not at all, and readable by other people's tools."""

import json
import math
import shutil
import subprocess
import tracemalloc
from dataclasses import replace
from pathlib import Path

import duckdb
import matplotlib
import pandas as pd
import pyarrow.parquet as pq
import pytest
from jsonschema import Draft202012Validator

from audit.base.schema import load_schema
from audit.bundle.layout import TABLES
from audit.bundle.rows import to_records
from audit.bundle.tables import BATCH_ROWS, read_rows, read_tables, write_rows
from audit.envs.gameboy.steps import decode
from audit.exams.run_record import read_record
from audit.privacy.redaction import Redaction
from audit.publish import publish as publishing
from audit.publish.publish import publish, write_metrics
from audit.record.writer import RunWriter
from audit.tracker.curves import BUCKETS, MAX_CURVES, read_curves
from tests.evidence.bundles import files_of, found
from tests.runs import declare, execute


def test_the_command_publishes_and_the_bundle_replays(own_run, audit):
    before = files_of(own_run.path)
    done = audit("publish", "runs", "--out", "evidence", "--json")
    assert (done.code, done.json["report"]) == (0, "evidence/report.html")
    assert files_of(own_run.path) == before
    shutil.rmtree("runs")
    checked = audit("verify", "evidence", "--reexamine", "--json").json
    assert [level["standing"] for level in checked["levels"].values()] == ["passed"] * 4
    assert done.json["sha256"][:12] in checked["levels"]["intact"]["details"][0]


def test_the_same_run_gives_the_same_bytes_anywhere(sealed_bundle, archive_run, tmp_path):
    moved = shutil.copytree(archive_run.path, tmp_path / "elsewhere" / "renamed")
    twin = shutil.copytree(archive_run.path, tmp_path / "elsewhere" / "copy")
    with matplotlib.rc_context({"font.size": 30, "lines.linewidth": 9}):
        again = publish([twin, moved], tmp_path / "again")
    assert files_of(again.path) == files_of(sealed_bundle)


def test_the_tables_give_the_record_back(sealed_bundle, archive_run):
    redaction = Redaction.of(archive_run.read_history())
    published = replace(redaction.record(read_record(archive_run)), weights=False)
    assert to_records(read_tables(sealed_bundle)) == [published]


def test_route_files_decode_to_the_routes(sealed_bundle, archive_run):
    def route(name):
        lines = (sealed_bundle / name).read_text().splitlines()
        return decode(" ".join(line for line in lines if not line.startswith("#")))

    skill, row = read_record(archive_run).skills[-1], read_rows(sealed_bundle, "milestones")[-1]
    assert route(row["route"]) == decode(f"{skill.start} {skill.recorded}")
    assert route(row["route"].replace(".txt", ".skill.txt")) == decode(skill.shortened)


@pytest.mark.parametrize("table", TABLES)
def test_pandas_and_duckdb_read_exactly_the_schemas_columns(sealed_bundle, table):
    schema, path = load_schema(f"table-{table}"), str(sealed_bundle / f"{table}.parquet")
    Draft202012Validator.check_schema(schema)
    assert all(column["description"] for column in schema["properties"].values())
    frame, relation = pd.read_parquet(path), duckdb.read_parquet(path)
    assert list(frame.columns) == relation.columns == list(schema["properties"])
    assert len(frame) == len(relation.fetchall())
    for row in pq.read_table(path).to_pylist():
        Draft202012Validator(schema).validate(row)


def test_a_key_outside_the_schema_stays_behind(sealed_bundle, tmp_path):
    rows = read_rows(sealed_bundle, "labels")
    write_rows(tmp_path, "labels", [row | {"home": "private"} for row in rows])
    assert read_rows(tmp_path, "labels") == rows


def test_checksums_survive_a_checkout_that_converts_line_ends(bundle, tmp_path):
    def git(*arguments):
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=origin, check=True)

    (origin := tmp_path / "origin").mkdir()
    bundle.rename(origin / "evidence")
    (origin / "plain.txt").write_text("converted\n")
    (origin / ".gitattributes").write_text("* text=auto eol=crlf\n")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Publish")
    git("clone", "-q", ".", "../clone")
    assert (tmp_path / "clone" / "plain.txt").read_bytes() == b"converted\r\n"
    cloned = tmp_path / "clone" / "evidence"
    tool = ["sha256sum"] if shutil.which("sha256sum") else ["shasum", "-a", "256"]
    checked = subprocess.run([*tool, "-c", "SHA256SUMS"], cwd=cloned, capture_output=True)
    assert (checked.returncode, checked.stdout.count(b": OK")) == (0, len(files_of(cloned)) - 1)
    assert found(cloned) == []


def test_a_bundle_can_be_a_repository_of_its_own(bundle):
    subprocess.run(["git", "init", "-q", bundle], check=True)
    assert found(bundle) == []


def test_repeating_is_safe_and_replacing_must_be_asked_for(own_run, audit, workspace):
    Path("out").mkdir()
    assert audit("publish", "runs", "--out", "out").code == 0
    first = files_of(workspace / "out")
    assert "unchanged" in audit("publish", "runs", "--out", "out").out
    refused = audit("publish", "runs", "--out", "out", "--unsigned")
    assert (refused.code, "--replace" in refused.err) == (2, True)
    assert files_of(workspace / "out") == first
    assert audit("publish", "runs", "--out", "out", "--unsigned", "--replace").code == 0
    assert not Path("out/signer.pub").exists()
    assert sorted(path.name for path in workspace.iterdir()) == ["out", "runs"]


@pytest.mark.parametrize(
    "out", ["notes", "notes/mine.txt", "runs", ".", "{run}/unsealed/out", "old"]
)
def test_only_a_bundle_is_ever_replaced(own_run, bundle, audit, workspace, out):
    for folder in (workspace / "notes", bundle.rename(workspace / "old")):
        folder.mkdir(exist_ok=True)
        (folder / "mine.txt").write_text("mine")
    before = files_of(workspace)
    refused = audit("publish", "runs", "--out", out.format(run=own_run.path), "--replace")
    assert (refused.code, "hint:" in refused.err) == (2, True)
    assert files_of(workspace) == before


@pytest.mark.parametrize("step", ["write_metrics", "seal", "rename"])
def test_a_failure_leaves_the_old_bundle_and_no_draft(own_run, bundle, monkeypatch, step):
    def fail(*arguments):
        raise OSError("no space left")

    rename = Path.rename
    if step == "rename":
        monkeypatch.setattr(Path, step, lambda a, b: fail() if a.name == "new" else rename(a, b))
    else:
        monkeypatch.setattr(publishing, step, fail)
    before = files_of(bundle.parent)
    with pytest.raises(OSError, match="no space"):
        publish([own_run.path], bundle, unsigned=True, replace=True)
    assert files_of(bundle.parent) == before


def test_a_run_that_does_not_verify_is_refused(own_run, audit):
    (own_run.checkpoint(0) / "schedule.json").write_text("{}")
    refused = audit("publish", "runs", "--out", "out")
    assert (refused.code, "schedule.json" in refused.err, Path("out").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "does not exist"),
        (["empty"], "there is no run"),
        (["runs", "--decisions", "nowhere"], "there is no register"),
        (["runs", "--unsigned", "--key", "key.pem"], "both signed and unsigned"),
    ],
)
def test_bad_input_gets_its_cause_and_a_hint(own_run, audit, arguments, cause):
    Path("empty").mkdir()
    refused = audit("publish", *arguments, "--out", "out")
    assert (refused.code, cause in refused.err, "hint:" in refused.err) == (2, True, True)


def test_metrics_keep_nan_and_infinity_and_tell_sealed_from_abandoned(workspace):
    declaration = declare(workspace)
    run = execute(declaration, stop_at=100)
    with RunWriter(run) as writer:
        values = ["nan", "inf", "-inf", 1e308, -1e308]
        writer.append(
            {"type": "metrics", "series": {"loss": {"steps": [1, 2, 3, 4, 5], "values": values}}}
        )
        writer.checkpoint({}, 3, updates=0, seconds=1.0, claims=writer.history.sealed.claims)
        writer.append({"type": "metrics", "series": {"loss": {"steps": [6], "values": [7.0]}}})
        writer.go_back(writer.history.checkpoints_written - 1)
    out = publish([run.path], workspace / "out").path
    rows = duckdb.read_parquet(str(out / "metrics.parquet")).select("value, sealed").fetchall()
    assert math.isnan(rows[0][0])
    assert [value for value, _ in rows[1:]] == [math.inf, -math.inf, 1e308, -1e308, 7.0]
    assert [sealed for _, sealed in rows] == [True] * 5 + [False]
    assert "6 points logged, 5 sealed" in (out / "report.md").read_text()
    assert json.loads((out / "manifest.json").read_text())["kind"] == "bundle"
    assert found(out) == []


class LongLedger:
    """Stands in for a run's folder, history and redaction, with a million points of 40 metrics."""

    run, name = "0" * 64, str

    def entries(self, history, kind):
        for start in range(0, 25_000, 500):
            steps = list(range(start, start + 500))
            yield (
                {"series": {f"m{n:02}": {"steps": steps, "values": steps} for n in range(40)}},
                True,
            )


def test_metrics_are_streamed_and_curves_stay_short(tmp_path):
    write_metrics(tmp_path, [(LongLedger(), LongLedger(), {}, LongLedger())])
    assert pq.read_metadata(tmp_path / "metrics.parquet").row_group(0).num_rows == BATCH_ROWS
    tracemalloc.start()
    (metrics,) = read_curves(tmp_path, [LongLedger.run]).values()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000_000  # less than the values alone
    assert (metrics.points, len(metrics.curves)) == (1_000_000, MAX_CURVES)
    steps, low, mean, high = metrics.curves["m00"].outline()
    assert BUCKETS / 2 < len(steps) <= BUCKETS
    assert (low[0], high[-1], list(mean)) == (0, 24_999, list(steps))
