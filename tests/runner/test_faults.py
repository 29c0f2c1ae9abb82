"""Every way that a run can be cut short ends in a true status, with nothing sealed lost."""

import errno
import os
import pty
import resource
import shutil
import signal
import subprocess

import pytest

from audit.record.folder import find_runs
from tests.runs import (
    TINY_PPO,
    children_of,
    command,
    declare,
    execute,
    is_alive,
    launch,
    run_past,
    until,
)

NO_SITTINGS = {"every": 10**9, "attempts": 1, "shorten": 0}


@pytest.fixture
def running(tmp_path):
    """A long archive run with an emulator worker, some way in."""
    declaration = declare(tmp_path, "archive", 10**7, exams=NO_SITTINGS)
    process = launch("run", declaration, "--runs", tmp_path / "runs")
    try:
        yield process, run_past(tmp_path / "runs", 100)
    finally:
        process.kill()
        process.communicate()


def workers_of(process):
    return children_of(process.pid) or pytest.skip("with one core there is no worker")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "STOP file"])
def test_a_request_to_stop_ends_in_a_checkpoint(name, running, audit):
    process, folder = running
    assert folder.summary()["status"] == "running"
    if name == "STOP file":
        (folder.path / "STOP").touch()
    else:
        process.send_signal(signal.Signals[name])
    out, err = process.communicate()
    summary = folder.summary()
    assert (process.returncode, summary["status"], summary["reason"]) == (0, "stopped", name)
    assert summary["actions"] == summary["observed_actions"]
    assert "stopped" in out
    assert "audit resume" in err
    assert not (folder.path / "STOP").exists()
    assert audit("verify", folder.path, "--json").json["findings"] == []


def test_a_closed_stdout_and_stderr_do_not_cost_the_final_sitting(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    process = launch("run", declare(tmp_path), "--runs", tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert process.wait() == 0
    assert find_runs([tmp_path])[0].summary()["status"] == "finished"


def test_a_terminal_shows_a_bar_and_may_hang_up(tmp_path):
    ours, theirs = pty.openpty()
    declaration = declare(tmp_path, actions=10**7, exams=NO_SITTINGS)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "160"}
    arguments = "run", declaration, "--runs", tmp_path
    process = launch(*arguments, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    try:
        shown = b""
        while not all(word in shown for word in ("━".encode(), b"/s", b"left", b"milestone")):
            shown += os.read(ours, 4096)
        os.close(ours)
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 0
    finally:
        process.kill()
    assert find_runs([tmp_path])[0].summary()["reason"] == "SIGHUP"


@pytest.mark.parametrize(
    ("budget", "reason"),
    [
        ({"actions": 250}, "actions budget"),
        ({"minutes": 0.005}, "time budget"),
        ({"actions": 10**7, "disk": "90 kB"}, "disk budget"),
    ],
)
def test_each_budget_ends_in_a_checkpoint_and_the_final_sitting(budget, reason, tmp_path, audit):
    folder = execute(declare(tmp_path, budget=budget))
    run = audit("show", folder.path, "--json").json["runs"][0]
    assert (run["status"], run["reason"]) == ("finished", reason)
    assert run["sittings"][-1]["kind"] == "final"
    assert run["sittings"][-1]["actions"] == run["actions"] == run["observed_actions"]


def test_no_worker_outlives_a_killed_parent(running):
    process, folder = running
    workers = workers_of(process)
    process.kill()
    process.wait()
    until(lambda: not any(map(is_alive, workers)))
    assert folder.summary()["status"] == "dead"


def test_a_dead_worker_fails_the_run_clearly(running, audit):
    process, folder = running
    os.kill(workers_of(process)[0], signal.SIGKILL)
    _, err = process.communicate()
    assert process.returncode == 1
    assert "an emulator worker was killed by SIGKILL" in err
    assert "Traceback" not in err
    assert folder.summary()["status"] == "failed"
    assert audit("exam", folder.path, "--final").code == 0
    assert audit("verify", folder.path, "--replay-training").code == 0


def test_a_second_writer_is_refused(running, audit):
    process, folder = running
    refused = audit("resume", folder.path)
    assert refused.code == 2
    assert "another process is writing" in refused.err
    assert process.poll() is None


def test_a_file_size_limit_loses_nothing_sealed(tmp_path, audit):
    """The kernel refuses the write part of the way through a line, as on a full disk."""
    folder = execute(declare(tmp_path, actions=2000), stop_at=200)
    limit = (folder.path / "ledger.jsonl").stat().st_size + 3000
    done = subprocess.run(
        command("resume", folder.path),
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would cache a cut-off module
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 1
    assert "cannot write to the run: File too large" in done.stderr
    assert "Traceback" not in done.stderr
    assert folder.summary()["status"] in ("failed", "dead")
    assert folder.summary()["actions"] >= 200
    assert audit("verify", folder.path).code == 0
    assert audit("resume", folder.path, "--json").json["runs"][0]["actions"] == 2000


def test_a_full_disk_in_mid_checkpoint_leaves_the_one_before(tmp_path, monkeypatch, audit):
    folder = execute(declare(tmp_path), stop_at=200)
    sync = os.fsync

    def full(descriptor):
        if list(folder.unsealed.glob(".0*.partial")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        failed = audit("resume", folder.path)
    assert failed.code == 1
    assert "No space left on device" in failed.err
    assert "200 sealed actions are safe" in failed.err
    assert audit("resume", folder.path, "--json").json["runs"][0]["status"] == "finished"


def test_a_read_only_run_can_be_read_and_refuses_to_resume(tmp_path):
    folder = execute(declare(tmp_path), stop_at=200)
    subprocess.run(["chmod", "-R", "a-w", folder.path], check=True)
    plain = []
    if os.geteuid() == 0:  # root writes anywhere, unless it gives that power up
        plain = [shutil.which("setpriv") or pytest.skip("no setpriv"), "--bounding-set=-all"]

    def run(*arguments):
        return subprocess.run(plain + command(*arguments), capture_output=True, text=True)

    refused = run("resume", folder.path)
    assert refused.returncode == 2
    assert "Permission denied" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert run("verify", folder.path).returncode == 0
    subprocess.run(["chmod", "-R", "u+w", folder.path], check=True)


def test_a_loss_that_is_not_finite_fails_before_the_weights_are_stored(tmp_path, audit):
    declaration = declare(tmp_path, "ppo", agent=TINY_PPO | {"learning_rate": 1e30})
    failed = audit("run", declaration, "--runs", tmp_path / "runs", "--json")
    (run,) = failed.json["runs"]
    assert (failed.code, run["status"], run["reason"]) == (1, "failed", "the loss was not finite")
    assert "learning_rate" in failed.err
    assert run["actions"] == 0 < run["observed_actions"]
    assert audit("verify", run["path"]).code == 0
