"""Mirroring while a run goes, with real processes and a real `mlflow server` on loopback."""

import getpass
import os
import signal
import socket
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from audit.mirror.background import mirroring
from audit.mirror.backlog import Backlog
from audit.mirror.destination import Destination, sqlite_uri
from audit.mirror.server import HOST, free_port, serving
from audit.record.folder import find_runs
from tests.mirror.views import client_of, mirrored, points_in_ledger, points_in_mlflow
from tests.runs import children_of, declare, ending, execute, is_alive, launch, run_past, until

pytestmark = pytest.mark.usefixtures("switched_on")


def get(url, path):
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read()


def refuses(url):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, int(url.rpartition(":")[2]))) != 0


def test_a_server_that_stops_and_restarts_mid_run_gets_each_point_once(
    audit, tmp_path, monkeypatch
):
    runs, port = tmp_path / "runs", free_port()
    store = sqlite_uri(tmp_path / "server.db"), tmp_path / "artifacts", port
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{HOST}:{port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    declaration = declare(
        tmp_path, "archive", 10**9, exams={"every": 10**9, "attempts": 1, "shorten": 100}
    )
    client = client_of(runs)

    def sent():
        time.sleep(0.25)  # a request is dear to the server
        return max(
            (run.data.metrics.get("audit/actions", 0) for run in mirrored(client)), default=0
        )

    with serving(*store):
        process = launch("run", declaration, "--runs", runs)
        try:
            folder = run_past(runs, 100)
            process.send_signal(signal.SIGSTOP)  # the mirror goes on, and the run stays small
            before = until(sent)
            assert mirrored(client)[0].info.status == "RUNNING"
        except BaseException:
            process.kill()
            raise
    try:
        process.send_signal(signal.SIGCONT)
        run_past(runs, before + 300)
        process.send_signal(signal.SIGSTOP)
        with serving(*store):
            until(lambda: sent() >= before + 300)
            process.terminate()
            process.send_signal(signal.SIGCONT)
            assert "MLflow is behind" not in process.communicate()[1]
            assert audit("exam", folder.path, "--final").code == 0
            assert audit("mlflow", "sync", runs, "--json").json["runs"][0]["points"] == 0
            [run] = mirrored(client)
            assert points_in_mlflow(client, run) == points_in_ledger(folder)
            assert run.info.status == "FINISHED"
            assert [each.path for each in client.list_artifacts(run.info.run_id)] == ["report.html"]
            assert run.info.user_id != getpass.getuser()
            assert str(tmp_path) not in str(run.to_dictionary())
    finally:
        process.kill()
        process.communicate()


def test_short_runs_and_the_backlog_reach_the_embedded_store_and_its_page(
    audit, tmp_path, monkeypatch
):
    declaration, runs = declare(tmp_path, actions=60, seeds=[1, 2]), tmp_path / "runs"
    with monkeypatch.context() as patch:
        patch.setenv("AUDIT_MLFLOW_WAIT", "0")
        hurried = audit("run", declaration, "--runs", runs, "--seed", 1)
    assert (hurried.code, "MLflow is behind" in hurried.err) == (0, True)
    assert "MLflow" not in audit("run", declaration, "--runs", runs, "--seed", 2).err
    assert Backlog(Destination.of(runs)).runs() == []
    moved = runs.rename(tmp_path / "moved 100%?")
    found = mirrored(client_of(moved))
    assert [(run.info.run_name, run.info.status) for run in found] == [
        ("seed-1", "FINISHED"),
        ("seed-2", "FINISHED"),
    ]
    with launch("mlflow", "ui", moved, "--no-browser") as page:
        try:
            url = page.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert b"<title>MLflow" in get(url, "/")
            report = get(url, f"/get-artifact?path=report.html&run_uuid={found[0].info.run_id}")
            assert b"Does it hold?" in report
        finally:
            page.kill()
    assert until(lambda: refuses(url))


@pytest.mark.parametrize("listening", [False, True], ids=["down", "silent"])
def test_a_server_that_is_down_or_silent_changes_nothing(audit, tmp_path, monkeypatch, listening):
    declaration, runs = declare(tmp_path, actions=60), tmp_path / "runs"
    with socket.socket() as server:
        server.bind((HOST, 0))
        if listening:
            server.listen()
            monkeypatch.setenv("AUDIT_MLFLOW_WAIT", "0.2")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{HOST}:{server.getsockname()[1]}")
        others = set(children_of(os.getpid()))
        result = audit("run", declaration, "--runs", runs, "--json")
        assert set(children_of(os.getpid())) <= others
    assert (result.code, result.json["runs"][0]["status"]) == (0, "finished")
    assert ("needed more than" if listening else "Connection refused") in result.err
    [folder] = find_runs([runs])
    assert ending(folder) == ending(execute(declaration, tmp_path / "unmirrored"))
    assert Backlog(Destination.of(runs)).runs() == [folder.path]


def test_the_mirror_dies_with_its_command(tmp_path):
    with launch("run", declare(tmp_path, actions=10**9), "--runs", tmp_path / "runs") as process:
        try:
            run_past(tmp_path / "runs", 0)
            children = children_of(process.pid)
        finally:
            process.kill()
    assert children
    assert until(lambda: not any(map(is_alive, children)))


def test_the_command_outlives_its_mirror(tmp_path):
    folder, told = execute(declare(tmp_path, actions=1)), []
    others = set(children_of(os.getpid()))
    with mirroring(tmp_path / "runs", [folder.path], told.append):
        [mirror] = set(children_of(os.getpid())) - others
        os.kill(mirror, signal.SIGKILL)
    assert told[0] == "MLflow is behind: the mirror's process died"


def test_a_block_that_makes_no_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), mirroring(tmp_path / "runs", [tmp_path / "runs/never"]):
        raise KeyError
    assert list(tmp_path.iterdir()) == []


def test_it_can_be_turned_off_and_a_senseless_setting_is_refused(audit, tmp_path, monkeypatch):
    arguments = "run", declare(tmp_path, actions=1), "--runs", tmp_path / "runs"
    for variable in ("AUDIT_MLFLOW_WAIT", "AUDIT_MLFLOW"):
        monkeypatch.setenv(variable, "perhaps")
        result = audit(*arguments)
        assert (result.code, f"{variable} is 'perhaps'" in result.err) == (2, True)
    monkeypatch.setenv("AUDIT_MLFLOW", "Off")
    assert audit(*arguments).code == 0
    assert not Path(tmp_path, "runs/.mlflow").exists()


def test_a_port_in_use_is_refused(audit, tmp_path):
    folder = execute(declare(tmp_path, actions=1))
    with socket.create_server((HOST, 0)) as taken:
        result = audit("mlflow", "ui", folder.path, "--port", taken.getsockname()[1])
    assert (result.code, "leave out --port" in result.err) == (2, True)
