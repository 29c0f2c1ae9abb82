"""`audit init` and `audit new`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from audit.base.document import read_document
from audit.base.files import shipped
from audit.base.schema import load_schema
from audit.declare import workspace


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def ignored(*names):
    subprocess.run(["git", "init", "-q"], check=True)
    done = subprocess.run(["git", "check-ignore", *names], capture_output=True, text=True)
    return done.stdout.split()


def test_the_starter_runs_without_torch(audit, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = audit("init", "my lab/one")
    assert "cd 'my lab/one' && audit run experiments/starter" in result.err
    monkeypatch.chdir("my lab/one")
    assert all(Path(name).is_dir() for name in ("experiments", "runs", "decisions"))
    assert audit("check").code == 0
    (run,) = audit("run", "experiments/starter", "--json").json["runs"]
    assert run["status"] == "finished"
    assert "downstairs" in run["milestones"]


def test_repeating_overwrites_nothing_and_restores_what_is_missing(audit):
    audit("init")
    Path("experiments/starter/experiment.yaml").write_text("mine")
    Path("schemas/experiment.schema.json").write_text("mine")
    Path("runs").rmdir()
    before = contents()
    changes = audit("init", "--json").json["files"]
    assert [each["path"] for each in changes if each["action"] != "kept"] == ["runs"]
    assert contents() == before


def test_private_files_are_ignored_and_evidence_is_not(audit):
    audit("init")
    private = ["runs/a/ledger.jsonl", "red.gb", "red.gb.ram", ".env"]
    assert ignored(*private, "experiments/a/evidence/runs.parquet", "decisions/1.md") == private


@pytest.mark.parametrize("old", [b"notes/\n/runs/", b"notes/\r\nruns\r\n", b"notes/\n# caf\xe9\n"])
def test_an_existing_gitignore_is_extended(audit, old):
    Path(".gitignore").write_bytes(old)
    audit("init")
    merged = Path(".gitignore").read_bytes()
    assert merged.startswith(old)
    assert merged.count(b"runs/\r\n") + merged.count(b"runs/\n") + merged.count(b"runs\r\n") == 1
    assert ignored("notes/a", "runs/a", "a.gb") == ["notes/a", "runs/a", "a.gb"]
    audit("init")
    assert Path(".gitignore").read_bytes() == merged


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_exceptions_still_hold(audit, encoding):
    Path(".gitignore").write_text("notes/\n!homebrew.gb\n", encoding)
    audit("init")
    assert ignored("notes/a", "homebrew.gb", "red.gb") == ["notes/a", "red.gb"]


@pytest.mark.parametrize("command", [("init",), ("new", "mine")])
def test_a_file_in_the_way_is_refused_before_anything_is_made(audit, command):
    Path("schemas").write_text("mine")
    result = audit(*command)
    assert (result.code, [path.name for path in Path().iterdir()]) == (2, ["schemas"])
    assert "schemas is a file" in result.err


@pytest.mark.parametrize("template", workspace.templates())
def test_every_template_gives_a_sound_copy(audit, template):
    assert audit("new", "mine", "--template", template).code == 0
    assert audit("check").code == 0
    copy = Path("experiments/mine/experiment.yaml")
    modeline, *lines = copy.read_text().splitlines()
    source = (shipped("experiments") / template / "experiment.yaml").read_text().splitlines()
    assert lines == [
        "name: mine" if line.startswith("name:") else line
        for line in source
        if "yaml-language-server" not in line
    ]
    schema = copy.parent / modeline.removeprefix("# yaml-language-server: $schema=")
    assert json.loads(schema.read_bytes()) == load_schema("experiment")


def test_a_short_name_means_the_practice_cartridge(audit):
    audit("new", "mine", "--template", "PPO", "--workspace", "lab")
    values = read_document(Path("lab/experiments/mine/experiment.yaml")).value
    assert (values["agent"]["kind"], values["game"]) == ("ppo", "practice")


def test_side_files_are_copied_and_evidence_is_not(audit, tmp_path, monkeypatch):
    for name in ("experiment.yaml", "routes/a.txt", "evidence/report.html"):
        (tmp_path / "template" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "template" / name).write_text("name: old # why\n")
    monkeypatch.setattr(workspace, "templates", lambda: {"full": tmp_path / "template"})
    audit("new", "mine", "--template", "full")
    copy = Path("experiments/mine")
    assert sorted(path.name for path in copy.rglob("*")) == ["a.txt", "experiment.yaml", "routes"]
    assert (copy / "experiment.yaml").read_text().endswith("\nname: mine # why\n")


@pytest.mark.parametrize("name", ["2024", "1e3", "true", "null", "v1.2_b"])
def test_a_name_stays_text(audit, name):
    audit("new", name)
    assert read_document(Path("experiments", name, "experiment.yaml")).value["name"] == name


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("../out",), "cannot name an experiment"),
        (("two words",), "cannot name an experiment"),
        (("line\n",), "cannot name an experiment"),
        (("starter",), "already exists"),
        (("mine", "--template", "archiv"), "did you mean 'archive'?"),
    ],
)
def test_a_refusal_changes_nothing(audit, arguments, said):
    audit("init")
    before = contents()
    result = audit("new", *arguments)
    assert (result.code, contents()) == (2, before)
    assert said in result.err
