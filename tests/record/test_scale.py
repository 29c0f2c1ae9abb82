"""What must not grow with a run. These count lines; scripts/benchmarks/scale.py times them."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from audit.base.files import shipped
from audit.envs.opening import open_environment
from audit.exams.replay import replay_evidence
from audit.exams.run_record import read_record
from audit.record import folder as folders
from audit.record import history, ledger
from audit.record.folder import RunFolder
from audit.record.index import INDEX, to_index
from audit.record.writer import RunWriter
from audit.runner.recorder import Recorder
from tests.runs import declare, execute, ledger_entries


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run that was resumed once, has an index, and has sat three sittings."""
    exams = {"every": 200, "attempts": 1, "share": 0.9, "shorten": 50}
    declaration = declare(tmp_path_factory.mktemp("long"), actions=900, exams=exams)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("audit.record.writer.INDEX_EVERY", 1)
        execute(declaration, stop_at=300)
        folder = execute(declaration, stop_at=800)
    assert len(folder.read_history().sealed.sittings) >= 3
    return folder


@pytest.fixture
def run(original, tmp_path):
    return RunFolder(shutil.copytree(original.path, tmp_path / "run"))


@pytest.fixture
def read(monkeypatch):
    """Each entry that a run's folder reads from now on, as far as it was parsed."""
    entries = []

    def reading(*arguments):
        for entry, after in ledger.read_entries(*arguments):
            entries.append(entry)
            yield entry, after

    monkeypatch.setattr(folders, "read_entries", reading)
    return entries


def test_the_index_gives_the_same_history_as_the_ledger(run):
    assert run.indexed_history() == run.read_history(lean=True)


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_show_reads_only_the_lines_since_the_index(audit, run, read, options):
    shown = audit("show", run.path, *options)
    assert [entry["type"] for entry in read] == ["checkpoint", "pruned", "ended"]
    (run.unsealed / INDEX).unlink()
    assert audit("show", run.path, *options) == shown
    assert len(read) == 3 + len(ledger_entries(run))


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: b"9" + data[1:],
        lambda data: data.replace(b'"resumes":1', b'"resumes":7'),
    ],
)
def test_a_damaged_index_is_passed_over(audit, run, change):
    index = run.unsealed / INDEX
    index.write_bytes(change(index.read_bytes()))
    assert run.indexed_history() is None
    assert audit("show", run.path).code == audit("verify", run.path).code == 0


def test_the_index_hides_no_lost_ledger(audit, run):
    path = run.path / "ledger.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-3]))
    assert "ledger.jsonl is damaged" in audit("show", run.path).err


def test_verify_finds_an_index_that_lies(audit, run):
    with RunWriter(run) as writer:
        lie = to_index(replace(writer.history, work=replace(writer.history.work, restores=5)))
        writer.go_on()
    (run.unsealed / INDEX).write_bytes(lie)
    (finding,) = audit("verify", run.path, "--json").json["findings"]
    assert (finding["path"], finding["rule"]) == (str(run.unsealed / INDEX), "altered")


def test_verify_and_resume_trust_no_index(audit, run):
    path = run.path / "ledger.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"count":100', b'"count":101', 1))
    assert audit("verify", run.path).code == audit("resume", run.path).code == 1


def test_a_writer_holds_no_attempts_and_a_checkpoint_reads_one_sitting(run, monkeypatch):
    lines = []
    monkeypatch.setattr(
        history, "read_entries", lambda file, at: lines.append(at) or ledger.read_entries(file, at)
    )
    with RunWriter(run) as writer:
        assert not any(isinstance(each["attempts"], list) for each in writer.history.work.sittings)
        Recorder(writer).checkpoint({}, updates=0)
        assert lines == [writer.history.work.sittings[-1]["attempts"].before]


def test_a_control_is_held_once_however_many_sittings_list_it(original):
    attempts = [each for sitting in read_record(original).sittings for each in sitting.attempts]
    controls = [each for each in attempts if each.player != "policy"]
    assert len(set(map(id, controls))) == len(set(controls)) < len(controls)


def test_resuming_parses_no_metric_and_rereads_only_the_open_episodes(tmp_path, read):
    pytest.importorskip("torch")
    declaration = declare(tmp_path, "ppo", 1200, exams={"every": 10_000})
    folder = execute(declaration, stop_at=1000)
    stored = Counter(entry["type"] for entry in ledger_entries(folder))
    read.clear()
    execute(declaration, stop_at=0)
    metrics = [entry for entry in read if entry["type"] == "metrics"]
    assert len(metrics) >= stored["metrics"] > 0
    assert not any("series" in entry for entry in metrics)
    again = read[stored.total() :]  # after the writer has checked the chain
    assert 0 < sum(entry.get("count", 0) for entry in again) <= 300


def test_replay_judges_each_of_two_equal_plays(original):
    record = read_record(original)
    sitting = record.sittings[0]
    true = next(each for each in sitting.attempts if each.player == "rote")
    twice = replace(sitting, attempts=(true, replace(true, number=1, passed=False)))
    replayed = replay_evidence(open_environment(record.profile), replace(record, sittings=(twice,)))
    assert replayed.problems == [
        "sitting 0: rote attempt 1 at skill started is a failure that passes"
    ]


def test_short_commands_load_no_slow_library(original):
    commands = [
        ["verify", str(original.checkpoint(0))],
        ["show", str(original.path)],
        ["check", str(shipped("experiments") / "red-ppo")],
    ]
    code = (
        f"import sys, audit.cli; codes = list(map(audit.cli.invoke, {commands}))\n"
        "print(codes, sys.modules.keys() & {'jsonschema', 'numpy', 'pydantic', 'rich'})"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.splitlines()[-1] == "[0, 0, 0] set()"


@pytest.mark.parametrize(
    "body",
    [
        b'{"event":{"a":1,"time":"t","type":"metrics"},"time":"t","type":"event"}',
        b'{"type":"actions","x":{"a":1,"time":"t","type":"metrics"}}',
        b'{"type":"actions","x\\"time":"t","x\\"type":"metrics"}',
    ],
)
def test_skimming_passes_over_no_other_kind(body):
    assert ledger.skimming("metrics")(body) == json.loads(body)
