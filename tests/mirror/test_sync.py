"""`audit mlflow sync`, into the embedded store."""

import getpass
import math
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from audit.base.files import list_entries
from audit.base.hashing import file_sha256
from audit.exams.run_record import read_record
from audit.mirror.destination import Destination, MirrorError, runs_folder_of
from audit.mirror.store import Store
from audit.record.folder import RunFolder
from audit.record.metrics import MetricBuffer
from audit.record.writer import RunWriter
from tests.guard.samples import PERSON, home
from tests.mirror.views import client_of, mirrored, points_in_ledger, points_in_mlflow
from tests.runs import command, declare, execute


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A workspace with an empty store, and a run that was stopped half way."""
    home = tmp_path_factory.mktemp("prepared")
    question = "Is it right, and/or wrong?"
    execute(declare(home, "archive", 300, question=question), stop_at=150)
    Store(Destination.of(home / "runs"))
    return home


@pytest.fixture
def folder(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    return RunFolder(next(Path("runs").glob("*/seed-1")))


@pytest.fixture
def client(folder):
    return client_of(Path("runs"))


def finish():
    return execute(Path("experiment.json"))


def log(folder, step, values):
    """Adds points as a run does that then dies before its next checkpoint."""
    buffer = MetricBuffer()
    buffer.add(step, values)
    with RunWriter(folder) as writer:
        writer.go_back(max(writer.history.checkpoints))
        writer.append({"type": "metrics", "series": buffer.drain()})


def digests(path):
    return {name: file_sha256(path / name) for name in list_entries(path, skip="unsealed")}


def test_a_finished_run_arrives_whole_once_and_unchanged(audit, folder, client):
    record, before = read_record(finish()), digests(folder.path)
    assert audit("mlflow", "sync", "--json").json["runs"][0]["standing"] == "mirrored"
    again = audit("mlflow", "sync", folder.path, "--json").json["runs"][0]
    assert (again["standing"], again["points"]) == ("up to date", 0)
    [run] = mirrored(client)
    assert points_in_mlflow(client, run) == points_in_ledger(folder) != []
    assert (run.info.run_name, run.info.status) == ("seed-1", "FINISHED")
    assert run.data.params["agent.explore"] == "40"
    assert run.data.tags["audit.run"] == record.run
    assert run.data.tags["audit.sha256.rom"] == record.binding["rom_sha256"]
    assert run.data.tags["audit.claim.discovery"] == "true"
    assert run.data.metrics["audit/claim/retention"] == 0
    assert (
        run.data.metrics["audit/final/started"]
        == record.grades(record.final)[0].passes["policy"] / 2
    )
    assert digests(folder.path) == before
    audit("report", folder.path, "--out", "report")
    [report] = Path("runs/.mlflow/artifacts").rglob("report.html")
    alone = Path("report/report.html").read_text().partition('<h2 id="accounting">')[0]
    assert report.read_text().startswith(alone)


def test_the_store_names_no_path_or_user_and_git_ignores_it(audit, folder, client):
    audit("mlflow", "sync")
    with closing(sqlite3.connect("runs/.mlflow/mlflow.db")) as database:
        rows = "\n".join(line for line in database.iterdump() if line.startswith("INSERT"))
    assert "Is it right, and/or wrong?" in rows
    for private in (str(Path.cwd().parent), f"{Path.home()}/", f"'{getpass.getuser()}'"):
        assert private not in rows
    assert sorted(path.name for path in Path().iterdir()) == ["experiment.json", "runs"]
    subprocess.run(["git", "init", "-q"], check=True)
    assert b".mlflow" not in subprocess.check_output(["git", "status", "--porcelain", "-uall"])


def test_a_question_with_a_private_path_is_withheld(audit, folder, client):
    execute(declare(Path(), actions=1, question=f"Is {home('', 'home')} right?"))
    audit("mlflow", "sync")
    [report] = Path("runs/.mlflow").rglob("report.html")
    assert PERSON not in report.read_text()
    assert "(withheld)" in {run.data.params["question"] for run in mirrored(client)}


def test_a_request_that_is_turned_away_once_is_made_again(folder, monkeypatch):
    asked = []

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(400 if self.path in asked[:-1] else 429)

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", raising=False)
        done = subprocess.run(command("mlflow", "sync"), capture_output=True, text=True)
        server.shutdown()
    assert (asked[-1] == asked[-2], "400" in done.stderr) == (True, True)


def test_a_run_that_stops_moves_and_resumes_stays_one_run(audit, folder, client):
    audit("mlflow", "sync")
    [before] = mirrored(client)
    assert (before.info.status, before.data.tags["audit.status"]) == ("KILLED", "stopped")
    moved = RunFolder(finish().path.rename("runs/elsewhere"))
    audit("mlflow", "sync")
    [after] = mirrored(client)
    assert (after.info.run_id, after.info.status) == (before.info.run_id, "FINISHED")
    assert points_in_mlflow(client, after) == points_in_ledger(moved)


def test_abandoned_points_are_taken_back(audit, folder, client):
    log(folder, 170, {"lost": 1.0})
    audit("mlflow", "sync")
    [dead] = mirrored(client)
    assert (dead.data.metrics["lost"], dead.data.tags["audit.status"]) == (1, "dead")
    finish()
    audit("mlflow", "sync")
    [run] = mirrored(client)
    assert points_in_mlflow(client, run) == points_in_ledger(folder)
    assert "lost" not in run.data.metrics
    assert [each.info.run_id for each in mirrored(client, deleted=True)] == [dead.info.run_id]


def test_a_fork_is_a_run_of_its_own_with_its_parents_past(audit, folder, client):
    child = audit("resume", folder.path, "--fork", "--set", "budget.actions=200", "--json").json
    audit("mlflow", "sync")
    parent, fork = mirrored(client)
    assert fork.data.tags["audit.forked_from"] == parent.data.tags["audit.run"]
    assert [each.data.params["budget.actions"] for each in (parent, fork)] == ["300", "200"]
    child_folder = RunFolder(Path(child["runs"][0]["path"]))
    assert points_in_mlflow(client, fork) == points_in_ledger(child_folder)


def test_an_older_copy_never_replaces_a_later_one(audit, folder, client):
    shutil.copytree(folder.path, "runs/z-backup")
    finish()
    for _ in range(2):
        assert "MLflow has a later copy" in audit("mlflow", "sync").out
    assert [run.info.status for run in mirrored(client)] == ["FINISHED"]
    assert mirrored(client, deleted=True) == []


def test_any_name_and_any_number_gets_through(audit, folder, client):
    names = ["a(b)", "a[b]", "../up", "/", "", "x" * 300, "audit/actions", "é ok", "a//b", "\ud800"]
    log(folder, 1, dict.fromkeys(names, 2.0) | {"nan": math.nan, "inf": math.inf})
    assert audit("mlflow", "sync").code == 0
    metrics = mirrored(client)[0].data.metrics
    assert sum(value == 2 for value in metrics.values()) == len(names)
    assert metrics["é ok"] == 2
    assert math.isnan(metrics["nan"])
    assert metrics["inf"] > 1e308


def test_points_that_arrived_before_a_failure_are_not_doubled(audit, folder, client, monkeypatch):
    log(folder, 1, {"nan": math.nan})
    real = Store.log

    def cut_off(store, remote, points=(), parameters=None, tags=None):
        if tags:
            raise MirrorError("the line went dead")
        real(store, remote, points, parameters)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "log", cut_off)
        assert audit("mlflow", "sync").code == 1
    sent = points_in_mlflow(client, mirrored(client)[0])
    assert audit("mlflow", "sync").code == 0
    [run] = mirrored(client)
    assert points_in_mlflow(client, run) == sent != []
    assert run.data.tags["audit.status"] == "dead"


def test_what_the_user_deleted_stays_deleted(audit, folder, client):
    audit("mlflow", "sync")
    [run] = mirrored(client)
    client.delete_run(run.info.run_id)
    assert "deleted in MLflow" in audit("mlflow", "sync").out
    assert mirrored(client) == []
    client.delete_experiment(run.info.experiment_id)
    assert "mlflow experiments restore" in audit("mlflow", "sync").err


def test_a_damaged_run_does_not_hold_up_the_rest(audit, folder, client):
    broken = shutil.copytree(folder.path, Path("runs/a-broken")) / "ledger.jsonl"
    broken.write_bytes(broken.read_bytes().replace(b'"seed":1', b'"seed":2'))
    result = audit("mlflow", "sync", "--json")
    assert [run["standing"] for run in result.json["runs"]] == ["failed", "mirrored"]
    assert (result.code, len(mirrored(client))) == (1, 1)


def test_a_damaged_store_says_how_to_mend_it(audit, folder):
    Path("runs/.mlflow/mlflow.db").write_text("not a database" * 100)
    result = audit("mlflow", "sync")
    assert (result.code, "hint: delete" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("uri", "code"), [("postgresql://me:secret@127.0.0.1/db", 2), ("htp://me:secret@127.0.0.1", 1)]
)
def test_an_unusable_uri_is_refused_without_its_password(audit, folder, monkeypatch, uri, code):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    result = audit("mlflow", "sync")
    assert (result.code, "hint:" in result.err, "secret" in result.err) == (code, True, False)


def test_nothing_to_mirror_and_no_extra_are_explained(audit, tmp_path, monkeypatch):
    for each in ("sync", "ui"):
        assert "there is no run" in audit("mlflow", each, tmp_path).err
    monkeypatch.setattr("audit.base.extras.find_spec", lambda module: None)
    result = audit("mlflow", "sync", tmp_path)
    assert (result.code, "[mlflow]" in result.err) == (2, True)


def test_a_run_its_study_and_its_runs_folder_share_a_store(folder):
    places = folder.path, folder.path.parent, Path("runs")
    assert set(map(runs_folder_of, places)) == {Path("runs").resolve()}
