"""A run that is interrupted, in any way and at any point, ends as one that was not."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from safetensors.numpy import load_file

from audit.base.files import PACKAGE
from audit.record.folder import RunFolder
from audit.runner.context import Context
from audit.runner.examining import examine
from audit.runner.lifecycle import resume
from audit.studies.variants import kind_of
from tests.gate import Gate
from tests.runs import AGENTS, declare, ending, execute, launch, ledger_entries, run_past


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    """The declaration and ending of an uninterrupted run of each kind."""
    made = {}

    def get(kind):
        if kind not in made:
            declaration = declare(tmp_path_factory.mktemp(kind), kind, 1000)
            made[kind] = declaration, ending(execute(declaration))
        return made[kind]

    return get


@pytest.fixture
def stopped(straight, tmp_path):
    return execute(straight("random")[0], tmp_path / "runs", stop_at=500)


@pytest.mark.parametrize("kind", AGENTS)
def test_a_killed_run_resumes_exactly(kind, straight, tmp_path, audit):
    declaration, expected = straight(kind)
    gate = Gate(tmp_path / "gate")
    with gate.closed(at=expected["actions"] * 3 // 4):
        process = launch("run", declaration, "--runs", tmp_path, env=gate.env)
        folder = run_past(tmp_path, 100)
        process.send_signal(signal.SIGKILL)
        process.communicate()
    assert audit("ls", tmp_path, "--json").json["runs"][0]["status"] == "dead"
    assert audit("resume", folder.path).code == 0
    assert ending(folder) == expected
    assert audit("verify", folder.path, "--replay-training").code == 0


@pytest.mark.parametrize("kind", ["archive", "ppo"])
def test_stops_and_cores_change_nothing(kind, straight, tmp_path):
    declaration, expected = straight(kind)
    for stop_at, cores in ((1, 2), (310, 1), (777, 3)):
        folder = execute(declaration, tmp_path, stop_at, cores)
        assert folder.summary()["status"] == "stopped"
    assert ending(execute(declaration, tmp_path)) == expected
    assert expected["actions"] == 1000
    assert [each["kind"] for each in expected["sittings"]] == ["training"] * 3 + ["final"]


def test_a_lane_far_from_power_on_is_stored_and_a_near_one_replayed(tmp_path):
    declaration = declare(tmp_path, "ppo", 240, frames=120, exams={"attempts": 1, "shorten": 0})
    folder = execute(declaration, stop_at=120)
    stored = load_file(folder.checkpoint(folder.summary()["checkpoint"]) / "lanes.safetensors")
    assert [f"{lane}/emulator" in stored for lane in range(3)] == [True, False, False]
    assert ending(execute(declaration)) == ending(execute(declaration, tmp_path / "straight"))


def test_a_lane_that_replays_to_another_place_fails_the_run(stopped, monkeypatch, audit):
    monkeypatch.setattr("audit.envs.gameboy.lane.route_of", lambda legs: ())
    refused = audit("resume", stopped.path)
    assert (refused.code, "does not come back to the RAM" in refused.err) == (1, True)


def test_the_writer_sweeps_its_own_drafts_and_no_one_elses(stopped, audit):
    ours = ".000009.1.partial", ".seal.json.1.partial", ".index.1.partial"
    for name in (*ours, ".STOP.1.partial"):
        (stopped.unsealed / name).touch()
    assert audit("resume", stopped.path).code == 0
    assert [path.name for path in stopped.unsealed.glob(".*")] == [".STOP.1.partial"]


def test_a_crash_at_every_write_step_loses_nothing(tmp_path, monkeypatch, audit):
    """Copies the folder before each write, sync, link, rename and removal, then resumes each."""
    rules = {"checkpoints": {"every": 100, "keep": 2}, "exams": {"attempts": 1, "shorten": 0}}
    declaration = declare(tmp_path, actions=300, **rules)
    runs, states = tmp_path / "runs", {}

    def note_state():
        for run in runs.glob("*/seed-1"):
            files = sorted((str(path), path.stat().st_size) for path in run.rglob("*.*"))
            key = str(files), (run / "seal.json").read_text()
            if key not in states:
                states[key] = shutil.copytree(run, tmp_path / "crashes" / str(len(states)))

    def watched(function):
        def call(*arguments, **options):
            note_state()
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("pwrite", "fsync", "link", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        whole = execute(declaration)
    assert {"skill", "pruned", "attempt"} <= {entry["type"] for entry in ledger_entries(whole)}
    assert len(states) > 40
    expected = ending(whole)
    for state in states.values():
        resume(RunFolder(state), kind_of, Context(cores=1))
        assert ending(RunFolder(state)) == expected, state
    assert audit("verify", tmp_path / "crashes", "--json").json["findings"] == []


def test_abandoned_work_stays_in_the_ledger_and_is_counted_apart(stopped, straight, audit):
    number = stopped.summary()["checkpoint"] - 2
    assert "would lose checkpoint 5" in audit("resume", stopped.path, "--checkpoint", number).err
    for later in (number + 1, number + 2):
        shutil.rmtree(stopped.checkpoint(later))
    run = audit("resume", stopped.path, "--checkpoint", number, "--json").json["runs"][0]
    assert (run["actions"], run["observed_actions"]) == (1000, 1200)
    (resumed,) = (entry for entry in ledger_entries(stopped) if entry["type"] == "resumed")
    assert resumed["abandoned_actions"] == 200
    assert ending(stopped) == straight("random")[1]
    assert "1,000 sealed, 200 more observed" in audit("show", stopped.path).out


def test_a_torn_last_line_is_set_aside(stopped, straight, audit):
    with (stopped.path / "ledger.jsonl").open("ab") as ledger:
        ledger.write(b'{"hash":"12')
    assert "torn" in audit("verify", stopped.path).out
    assert audit("resume", stopped.path).code == 0
    assert ending(stopped) == straight("random")[1]
    assert [p.read_bytes() for p in stopped.unsealed.glob("torn-*")] == [b'{"hash":"12']


def test_a_damaged_checkpoint_is_refused_with_the_command_that_works(stopped, straight, audit):
    newest = stopped.checkpoint(stopped.summary()["checkpoint"])
    (newest / "generators.json").write_text("{}")
    before = (stopped.path / "ledger.jsonl").read_bytes()
    refused = audit("resume", stopped.path)
    assert refused.code == 1
    assert f"{newest}/generators.json" in refused.err
    assert (stopped.path / "ledger.jsonl").read_bytes() == before
    assert audit(*refused.err.rpartition("before: audit ")[2].split()).code == 0
    assert ending(stopped) == straight("random")[1]
    assert audit("verify", stopped.path).code == 0


def test_a_run_works_after_being_moved_or_copied(stopped, straight, tmp_path, audit):
    copy = shutil.copytree(stopped.path, tmp_path / "a copy, é")
    moved = stopped.path.rename(tmp_path / "moved")
    for path in (copy, moved):
        assert audit("resume", path).code == 0
        assert ending(RunFolder(path)) == straight("random")[1]


def test_old_checkpoints_are_pruned_as_declared_and_share_what_is_unchanged(stopped):
    kept = sorted(int(path.name) for path in (stopped.path / "checkpoints").iterdir())
    assert kept == [0, 3, 4, 5]
    pruned = [e["checkpoints"] for e in ledger_entries(stopped) if e["type"] == "pruned"]
    assert pruned == [[1], [2]]
    assert (stopped.checkpoint(4) / "schedule.json").samefile(
        stopped.checkpoint(5) / "schedule.json"
    )


def test_changed_source_is_named_and_a_fork_records_it(tmp_path, audit):
    (tmp_path / "helper.py").write_text("x = 1\n")
    parent = execute(declare(tmp_path, source=["*.py"]), stop_at=200)
    (tmp_path / "helper.py").write_text("x = 2\n")
    before = (parent.path / "ledger.jsonl").read_bytes()
    refused = audit("resume", parent.path)
    assert refused.code == 1
    assert "./helper.py was changed" in refused.err
    assert "--fork" in refused.err
    child = audit("resume", parent.path, "--fork", "--json").json["runs"][0]
    assert (child["status"], child["actions"]) == ("finished", 600)
    (origin,) = audit("show", child["path"], "--json").json["runs"][0]["parents"]
    assert origin["run"] == parent.summary()["run"] != child["run"]
    assert origin["differences"] == ["source: ./helper.py was changed"]
    assert (parent.path / "ledger.jsonl").read_bytes() == before
    assert audit("verify", child["path"], "--replay-training", "--json").json["findings"] == []


def test_a_readme_a_commit_or_a_bundle_is_no_source_change(tmp_path, audit):
    (tmp_path / "helper.py").write_text("x = 1\n")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    folder = execute(declare(tmp_path, source=["*.py"]), stop_at=200)
    (tmp_path / "README.md").write_text("news")
    assert audit("publish", folder.path, "--out", tmp_path / "evidence").code == 0
    subprocess.run(["git", "-C", tmp_path, "add", "README.md"], check=True)
    subprocess.run(["git", "-C", tmp_path, "commit", "-qm", "news"], check=True)
    assert audit("resume", folder.path, "--json").json["runs"][0]["status"] == "finished"


def test_a_change_to_playaudit_itself_is_named(stopped, tmp_path):
    for name in ("audit", "schemas"):
        shutil.copytree(PACKAGE.parent / name, tmp_path / "other" / name)
    with (tmp_path / "other/audit/agents/chance.py").open("a") as file:
        file.write("# edited\n")
    arguments = [sys.executable, "-m", "audit", "resume", stopped.path]
    done = subprocess.run(arguments, cwd=tmp_path / "other", capture_output=True, text=True)
    assert done.returncode == 1
    assert "audit/agents/chance.py was changed" in done.stderr


def test_a_changed_platform_is_named(straight, tmp_path, monkeypatch, audit):
    folder = execute(straight("ppo")[0], tmp_path, stop_at=1)
    manifest = json.loads((folder.checkpoint(1) / "manifest.json").read_text())
    assert {"threads", "cpu_capability", "processor"} <= manifest["binding"]["platform"].keys()
    monkeypatch.setenv("MKL_CBWR", "COMPATIBLE")
    refused = audit("resume", folder.path)
    assert refused.code == 1
    assert "platform.MKL_CBWR: was None, is COMPATIBLE" in refused.err


def test_a_finished_run_trains_on_only_in_a_fork(straight, tmp_path, audit):
    parent = execute(declare(tmp_path, "ppo", 240))
    expected = ending(parent)
    assert audit("resume", parent.path).code == 0
    assert "--set budget.actions" in audit("resume", parent.path, "--fork").err
    assert audit("resume", parent.path, "--fork", "--set", "agent.gamma=0.5").code == 2
    forked = audit("resume", parent.path, "--fork", "--set", "budget.actions=480", "--json")
    child = ending(RunFolder(parent.path.with_name("seed-1-fork-1")))
    assert (child["actions"], forked.code) == (480, 0)
    assert child["model"] != expected["model"]
    assert child["sittings"][-1]["series"] != expected["sittings"][-1]["series"]
    assert ending(parent) == expected
    assert audit("verify", parent.path.parent, "--reexamine", "--json").json["findings"] == []


def test_an_unfinished_run_can_be_closed_and_a_closed_one_examined_again(stopped, audit):
    assert "--final" in audit("exam", stopped.path).err
    closed = audit("exam", stopped.path, "--final", "--json").json
    assert (closed["runs"][0]["status"], closed["runs"][0]["actions"]) == ("finished", 500)
    final = ending(stopped)["sittings"][-1]
    assert audit("exam", stopped.path, "--final").code == 2
    assert audit("exam", stopped.path, "--json").json["sitting"]["kind"] == "further"
    *_, same, further = ending(stopped)["sittings"]
    assert same == final
    assert not {a["seed"] for a in further["attempts"]} & {a["seed"] for a in final["attempts"]}
    assert audit("verify", stopped.path, "--reexamine").code == 0


def test_a_damaged_first_checkpoint_must_be_restored_for_the_untrained_control(stopped, audit):
    whole = (file := stopped.checkpoint(0) / "arena.json").read_bytes()
    file.write_text("{}")
    for fork in ((), ("--fork",)):
        refused = audit("resume", stopped.path, *fork)
        assert (refused.code, "checkpoint 0" in refused.err) == (1, True)
        assert refused.err.endswith("hint: restore it from a copy\n")
    file.write_bytes(whole)
    assert audit("resume", stopped.path).code == 0


@pytest.mark.parametrize("budget", [{"actions": 5000, "until": "started"}, {"minutes": 0.001}])
def test_a_fork_is_no_retake_of_the_final_sitting(budget, tmp_path, audit):
    folder = execute(declare(tmp_path, budget=budget))
    assert "no budget left" in audit("resume", folder.path, "--fork").err


def test_a_further_sitting_torn_by_a_kill_is_a_finding_that_resume_mends(tmp_path, audit):
    folder = execute(declare(tmp_path, actions=100))
    with (folder.path / "ledger.jsonl").open("ab") as ledger:
        ledger.write(b'{"hash":"ab')
    found = audit("verify", folder.path)
    assert (found.code, "`audit resume` mends" in found.out) == (1, True)
    assert audit("resume", folder.path).code == audit("verify", folder.path).code == 0


def test_a_stopped_final_sitting_leaves_the_run_stopped(stopped):
    context = Context(on_progress=lambda progress: (stopped.path / "STOP").touch())
    assert examine(stopped, kind_of, context, final=True) is None
    assert (stopped.summary()["status"], (stopped.path / "STOP").exists()) == ("stopped", False)


def test_a_whole_folder_as_source_leaves_out_what_runs_write(tmp_path, audit):
    declaration = declare(tmp_path, source=["."])
    folder = execute(declaration, stop_at=200)
    (tmp_path / "README.md").write_text("news")
    assert audit("publish", folder.path, "--out", tmp_path / "evidence").code == 0
    assert execute(declaration) == folder
    assert folder.summary()["status"] == "finished"


def test_closing_under_changed_source_says_so(tmp_path, audit):
    (tmp_path / "helper.py").write_text("x = 1\n")
    folder = execute(declare(tmp_path, source=["*.py"]), stop_at=100)
    (tmp_path / "helper.py").write_text("x = 2\n")
    assert (
        "changed source"
        in audit("exam", folder.path, "--final", "--json").json["runs"][0]["reason"]
    )
