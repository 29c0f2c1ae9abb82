import json
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from audit.base.files import PACKAGE, shipped
from audit.base.hashing import sha256
from audit.envs.gameboy.rom import EMBEDDED
from audit.record.folder import find_runs
from audit.record.writer import RunWriter
from audit.runner.jobs import plan
from audit.studies.lease import leasing
from audit.studies.remote import UnfitError, check_and_execute, make_task
from audit.studies.variants import load_variants
from tests.runs import children_of, declare, execute, is_alive, ledger_entries, until
from tests.studies.dask_cluster import DaskCluster
from tests.studies.small import endings, summaries, until_running

distributed = pytest.importorskip("distributed")

EXAMS = {"every": 10**6, "attempts": 1, "shorten": 0}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = DaskCluster(tmp_path_factory.mktemp("cluster"))
    try:
        started.nannies = started.add_workers(2, nanny=True)
        yield started
    finally:
        started.end()
    assert started.strays.read_text() == ""


@pytest.fixture
def new_cluster(tmp_path):
    made = []

    def make(*options):
        (tmp_path / "dask").mkdir()
        made.append(DaskCluster(tmp_path / "dask", *options))
        return made[0]

    yield make
    made[0].end()
    assert made[0].strays.read_text() == ""


def until_said(process, words):
    assert any(words in line for line in process.stderr)


def test_a_run_whose_worker_is_killed_ends_as_it_does_locally(audit, background, cluster, tmp_path):
    variants = {"plain": {}, "fast": {"agent": {"learning_rate": 0.01}}}
    rules = {"exams": EXAMS, "checkpoints": {"every": 100}}
    declaration = declare(tmp_path, "ppo", 300, variants=variants, **rules)
    with cluster.gate.closed(at=250):
        process = background("run", declaration, "--cluster", cluster.address, env=cluster.env)
        until_running("runs", 2)
        (worker,) = filter(children_of, children_of(cluster.nannies[0].pid))
        (run,) = children_of(worker)
        os.kill(worker, signal.SIGKILL)
        until(lambda: not is_alive(run))
    _, err = process.communicate()
    assert (process.returncode, "its worker died; it resumes from" in err) == (0, True), err
    entries = [entry for run in find_runs([Path("runs")]) for entry in ledger_entries(run)]
    (resumed,) = (entry for entry in entries if entry["type"] == "resumed")
    assert resumed["checkpoint"] > 0
    assert audit("run", declaration, "--runs", "local").code == 0
    assert endings("runs") == endings("local")
    assert (audit("verify", "runs").code, list(Path("runs").rglob(".lease-*"))) == (0, [])


def test_a_benchmark_takes_the_same_path(audit, cluster, tmp_path):
    declaration = declare(tmp_path, "script", exams=EXAMS)
    result = audit("benchmark", "run", declaration, "--cluster", cluster.address, "--json")
    assert (result.code, result.json["runs"][0]["discovered"]) == (0, True)


@pytest.mark.parametrize(
    ("number", "reason"),
    [(signal.SIGINT, "SIGINT"), (signal.SIGKILL, "the study's command was gone")],
)
def test_runs_stop_when_the_command_ends(background, cluster, tmp_path, number, reason):
    declaration = declare(tmp_path, actions=10**7, seeds=[1, 2, 3], exams=EXAMS)
    options = "--cluster", cluster.address, "--workers", 1
    process = background("run", declaration, *options, env=cluster.env)
    until_running("runs", 1)
    process.send_signal(number)
    process.communicate()
    until(lambda: [each["status"] for each in summaries("runs")] == ["stopped"])
    assert summaries("runs")[0]["reason"] == reason


def test_a_run_that_still_has_a_writer_is_waited_for(background, cluster, tmp_path):
    declaration = declare(tmp_path, actions=200, exams=EXAMS)
    folder = execute(declaration, Path("runs"), stop_at=100)
    with RunWriter(folder):
        before = ledger_entries(folder)
        process = background("run", declaration, "--cluster", cluster.address, env=cluster.env)
        until_said(process, "waiting for the process that is still writing")
        assert ledger_entries(folder) == before
    assert (process.wait(), folder.summary()["status"]) == (0, "finished")


def test_other_source_is_refused_and_a_lost_scheduler_is_reported(
    audit, background, new_cluster, tmp_path
):
    cluster = new_cluster()
    shutil.copytree(PACKAGE, tmp_path / "other" / "audit")
    shutil.copytree(shipped("schemas"), tmp_path / "other" / "schemas")
    with (tmp_path / "other" / "audit" / "agents" / "chance.py").open("a") as file:
        file.write("# edited\n")
    declaration = declare(tmp_path, actions=20, seeds=[1, 2], exams=EXAMS)
    command = "run", declaration, "--cluster", cluster.address

    process = background(*command, env=cluster.env)
    until_said(process, "the cluster has no workers")
    cluster.add_workers(PYTHONPATH=f"{tmp_path / 'other'}{os.pathsep}{cluster.env['PYTHONPATH']}")
    until_said(process, "every worker was refused: its source differs in audit/agents/chance.py")
    assert (process.wait(), summaries("runs")) == (2, [])

    cluster.add_workers()
    result = audit(*command)
    assert (result.code, result.err.count("is refused")) == (0, 1)
    assert [each["status"] for each in summaries("runs")] == ["finished"] * 2

    endless = "--runs", "long", "--set=budget.actions=1e7", "--seed", 1
    process = background(*command, *endless, env=cluster.env)
    until_running("long", 1)
    cluster.end(cluster.scheduler)
    _, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (1, False), err
    assert "the connection to the scheduler was lost" in err


def test_tls_by_options_and_by_dasks_configuration(audit, background, new_cluster, tmp_path):
    temporary = distributed.Security.temporary()
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    cert.write_text(temporary.tls_client_cert)
    key.write_text(temporary.tls_client_key)
    files = "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key
    cluster = new_cluster("--protocol", "tls", *files)
    cluster.add_workers()
    command = "run", declare(tmp_path, actions=20, exams=EXAMS), "--cluster", cluster.address
    assert "needs an authority and a certificate" in audit(*command).err
    assert "cannot be used" in audit(*command, *files[:4], "--tls-key", cert).err
    assert audit(*command, *files).code == 0
    configured = {"CA_FILE": cert, "CLIENT__CERT": cert, "CLIENT__KEY": key}
    env = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(file) for name, file in configured.items()}
    assert background(*command, "--seed", 2, env=cluster.env | env).wait() == 0
    assert [each["status"] for each in summaries("runs")] == ["finished"] * 2


def test_a_scheduler_that_is_not_there_is_bad_input(audit, tmp_path):
    dask = pytest.importorskip("dask")
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        unused.bind(("127.0.0.1", 0))
        result = audit("run", declare(tmp_path), f"--cluster=127.0.0.1:{unused.getsockname()[1]}")
    assert (result.code, "cannot connect to tcp://127.0.0.1:" in result.err) == (2, True)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--cluster", "http://127.0.0.1:8787/status"], "not a scheduler's address"),
        (["--cluster", "127.0.0.1:99999"], "not a scheduler's address"),
        (["--cluster", ""], "not a scheduler's address"),
        (["--cluster", "tcp://127.0.0.1:1", "--tls-cert", "c.pem"], "would not use the TLS files"),
        (["--cluster", "127.0.0.1:1", "--tls-cert", "c.pem"], "c.pem does not exist"),
        (["--tls-cert", "c.pem"], "go with --cluster"),
    ],
)
def test_bad_options_are_refused_before_connecting(audit, tmp_path, options, words):
    result = audit("run", declare(tmp_path), *options)
    assert (result.code, words in result.err, "hint:" in result.err) == (2, True, True)


class TestAWorkersChecks:
    @pytest.fixture
    def job(self, tmp_path):
        """A job whose ROM is not embedded: the practice cartridge with one byte changed."""
        rom = (EMBEDDED / "practice-1.gb").read_bytes()[:-1] + b"\x01"
        Path("own.gb").write_bytes(rom)
        pin = {"title": "PRACTICE 1", "bytes": len(rom), "sha256": sha256(rom), "variable": "OWN"}
        Path("own.json").write_text(json.dumps({"extends": "practice", "name": "own", "rom": pin}))
        Path("mine.py").write_text("RATE = 1\n")
        declaration = declare(tmp_path, actions=5, game="own.json", source=["mine.py"], exams=EXAMS)
        return plan(load_variants(declaration), Path("runs"))[0]

    @pytest.fixture
    def lease(self):
        with leasing(Path("runs")) as held:
            yield held

    def refusal(self, sent):
        failure = check_and_execute(sent)
        assert isinstance(failure, UnfitError)
        return failure.message

    def test_it_finds_its_own_rom_and_checks_it(self, job, lease, monkeypatch):
        sent = make_task(job, Path("only-on-the-client.gb"), lease)
        assert "needs your own copy of its ROM" in self.refusal(sent)
        monkeypatch.setenv("OWN", str(EMBEDDED / "practice-1.gb"))
        assert "is not the ROM of" in self.refusal(sent)
        monkeypatch.setenv("OWN", "own.gb")
        assert (check_and_execute(sent), job.finished) == (None, True)

    def test_the_users_source_must_be_the_same(self, job, lease):
        sent = make_task(job, Path("own.gb"), lease)
        Path("mine.py").write_text("RATE = 2\n")
        assert self.refusal(sent) == "its source differs in ./mine.py"

    def test_the_folder_and_its_locks_must_be_shared(self, job, tmp_path):
        sent = make_task(job, Path("own.gb"), tmp_path / "lease")
        assert "cannot see" in self.refusal(sent)
        (tmp_path / "lease").touch()
        assert "does not share the locks" in self.refusal(sent)
