"""Marked values are planted wherever a user can put text, and sought in every byte that leaves."""

import json
import re
import shutil
import sqlite3
import subprocess
from base64 import b64decode
from contextlib import closing, suppress
from pathlib import Path

import gymnasium
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from torch.utils.tensorboard import SummaryWriter

import audit as toolkit
from audit.base.hashing import json_sha256
from audit.cli import invoke
from audit.declare.design import design_sha256
from audit.exams.run_record import read_record
from audit.record.fingerprints import own_sha256
from audit.record.folder import find_runs
from tests.agents.test_own_learner import example
from tests.evidence.bundles import found
from tests.guard.samples import token
from tests.runs import command as command_line
from tests.runs import execute
from tests.tracker.loops import DECLARED, train

NUMBER = 8_675_309_123
MARKS = re.compile(rf".{{0,40}}(?:canary|{NUMBER}|{token()}).{{0,40}}", re.IGNORECASE)
SETTINGS = {
    "rate": 0.25,
    "activation": "tanh",
    "password": "canary1",
    "user_id": NUMBER,
    "server": "canary.internal",
    "comment": token(),
    "folder": Path("canary-data"),
    "credentials": {"who": "canarybird"},
    "deep": {"list": [{"who": "canary"}, 3], "canary@example.invalid": 1, "pin": NUMBER},
}


class Canary(torch.nn.Module):
    """A canary's own words."""

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 2)

    def forward(self, canary_input):
        return self.layer(canary_input)


def log_everything(run):
    run.log({"ping/canary.internal": 1.0, "score of canary1": 2.0, f"x/{token()}": 3.0})
    run.log({"canarybird/loss": 1.0})
    run.log_text("prompt", "canary text")
    run.log_image("canary@example.invalid", np.zeros((4, 4), np.uint8))


def fail(run):
    raise RuntimeError("canary error")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    home = tmp_path_factory.mktemp("canary-home")
    runs = home / "runs"
    train(runs, 1, log_everything, **SETTINGS)
    train(runs, 1, **SETTINGS | {"server": "canary.other"})
    with suppress(RuntimeError):
        train(runs, 2, fail, **SETTINGS)
    with toolkit.start(DECLARED | {"name": "network"}, 1, runs=runs, settings=SETTINGS) as run:
        env = run.record(gymnasium.make("CartPole-v1", max_episode_steps=40))
        run.track(model=(network := Canary()))
        env.reset(seed=1)
        env.step(0)
        network.layer.bias.data += 1
        run.finish(toolkit.Network(network))
    with SummaryWriter(home / "canary-logs" / "canary_CartPole-v1_1") as writer:
        writer.add_text("hyperparameters", "|param|value|\n|-|-|\n|host|canary|\n|seed|1|")
        for step in range(3):
            writer.add_scalar("rollout/ep_rew_mean", step, step)
    assert invoke(["import", str(home / "canary-logs"), "--runs", str(runs)]) == 0
    for each in find_runs([runs]):
        assert invoke(["tag", str(each.path), "canary-tag"]) == 0
        assert invoke(["note", str(each.path), "canary note"]) == 0
    return home


@pytest.fixture(autouse=True)
def workspace(planted, tmp_path, monkeypatch):
    shutil.copytree(planted, tmp_path / "canary-work")
    monkeypatch.chdir(tmp_path / "canary-work")


def text_of(folder):
    """Every name and byte, and what Parquet, SQLite, PDF and base64 hold once they are unpacked."""
    parts = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        parts += [str(path.relative_to(folder)), text := path.read_bytes().decode("latin-1")]
        if path.suffix == ".parquet":
            parts.append(str(pq.read_table(path).to_pylist()))
        elif path.suffix == ".db":
            with closing(sqlite3.connect(path)) as database:
                parts += database.iterdump()
        elif path.suffix == ".pdf" and shutil.which("pdftotext"):
            parts.append(subprocess.check_output(["pdftotext", path, "-"], text=True))
        for packed in re.findall(r'(?:base64,|"payload": ")([\w+/=]+)', text):
            parts.append(b64decode(packed).decode("latin-1"))
    assert len(parts) > 4
    return "\n".join(parts)


def marks_in(text):
    return MARKS.findall(text) if re.search(rf"(?i)canary|{NUMBER}|{token()}", text) else []


def test_the_search_finds_them_where_they_were_planted():
    private = text_of("runs")
    for mark in ("canary1", "canary error", "canary text", "canary-tag", "canary note", token()):
        assert mark in private


@pytest.mark.parametrize(
    "command",
    [["publish", "--weights"], ["report"], ["compare"], ["compare", "--metric", "loss"]],
    ids=" ".join,
)
def test_no_mark_is_in_what_is_written(audit, command):
    done = audit(*command, "runs", "--out", "out")
    assert done.code == 0, done.err
    assert marks_in(text_of("out")) == []
    assert any(Path("out").glob("policies/*.onnx")) == ("--weights" in command)


@pytest.mark.parametrize("form", ["--json", "--markdown"])
def test_no_mark_is_in_a_comparison_to_paste(audit, form):
    done = audit("compare", "runs", form)
    assert (done.code, marks_in(done.out)) == (0, [])


def test_no_mark_reaches_the_mirror():

    subprocess.run(command_line("mlflow", "sync"), check=True, capture_output=True)
    text = text_of("runs/.mlflow")
    assert ("tanh" in text, "report.html" in text, marks_in(text)) == (True, True, [])


def test_media_leave_when_asked_for_and_their_names_are_judged(audit):
    assert audit("publish", "runs", "--out", "out", "--media").code == 0
    assert {each.strip() for each in marks_in(text_of("out"))} == {"canary text"}


def test_a_right_guess_at_what_is_withheld_cannot_be_confirmed(audit):
    audit("publish", "runs", "--out", "out")
    text = text_of("out")
    for record in map(read_record, find_runs([Path("runs")])):
        declared = record.declaration.as_json()
        for digest in (record.declaration.sha256, design_sha256(declared), json_sha256("canary1")):
            assert digest[:8] not in text
        assert (
            json_sha256(record.binding["source"]["files"])[:8] not in text or not declared["source"]
        )
    assert json_sha256("ping/canary.internal")[:8] not in text


def test_a_password_in_a_script_cannot_be_confirmed_by_its_hash(audit):
    Path("train.py").write_text("PASSWORD = 'canary1'")
    train("plain", 1, declared={"source": ["train.py"]})
    (record,) = map(read_record, find_runs([Path("plain")]))
    files = record.binding["source"]["files"]
    audit("publish", "plain", "--out", "out")
    audit("publish", "plain", "--out", "told", "--public", "source")
    for digest in (json_sha256(files), own_sha256(files)):
        assert (digest in text_of("out"), digest in text_of("told")) == (False, True)


def test_what_is_withheld_is_listed_and_its_hint_releases_it(audit):
    told = audit("publish", "runs", "--out", "out").out
    for key in ("agent.password", "agent.deep.list.who", "metrics.ping/canary.internal"):
        assert key in told
    assert "--public agent." in told
    assert audit("publish", "runs", "--out", "more", "--public", "agent.server").code == 0
    assert ("canary.other" in text_of("more"), "canary1" in text_of("more")) == (True, False)
    assert found(Path("out")) == found(Path("more")) == []
    refused = audit("publish", "runs", "--out", "other", "--public", "agent.sever")
    assert (refused.code, "agent.server" in refused.err) == (2, True)


def test_a_dry_run_shows_what_would_leave_and_writes_nothing(audit):
    before = sorted(Path().rglob("*"))
    shown = audit("publish", "runs", "--dry-run", "--public", "folder", "--json").json["preview"]
    assert shown["values"]["runs.declaration.agent.folder"] == ["canary-data"]
    assert "canary1" not in json.dumps(shown)
    assert sorted(Path().rglob("*")) == before
    assert "runs.declaration.agent.rate: 0.25" in audit("publish", "runs", "--dry-run").out


def test_an_option_that_replay_needs_is_named_at_publishing(audit):
    options = {"max_episode_steps": 20, "sab": "canary"}
    declared = DECLARED | {"game": {"gymnasium": "Blackjack-v1", "options": options}}
    with toolkit.start(declared, 1, runs="cards") as run:
        env = run.record(gymnasium.make("Blackjack-v1", **options))
        run.track(model=np.zeros(2))
        env.reset(seed=1)
        env.step(1)
        run.finish(lambda seen: int(seen[0] < 17))
    told = audit("publish", "cards", "--out", "out").out
    assert "Replay needs the environment's options" in told
    assert "canary" not in text_of("out")
    hint = re.search(r"add (--public \S+),", told)[1].split()
    audit("publish", "cards", "--out", "more", *hint)
    assert "replayed" in audit("verify", "more", "--replay").out


def test_a_model_that_holds_text_is_not_published_unasked(audit):
    with toolkit.start(DECLARED, 1, runs="wordy") as run:
        env = run.record(gymnasium.make("CartPole-v1", max_episode_steps=40))
        run.track(model={"weights": np.zeros(2), "trained_on": "canary.internal"})
        env.reset(seed=1)
        env.step(1)
        run.finish(lambda seen: int(seen[3] > 0))
    refused = audit("publish", "wordy", "--out", "out", "--weights")
    assert (refused.code, "--public weights" in refused.err) == (2, True)
    assert audit("publish", "wordy", "--out", "out", "--weights", "--public", "weights").code == 0


def test_withholding_neither_splits_nor_merges_methods(audit):
    for folder, seed in (("first", 1), ("second", 2)):
        for optimizer in ("lion", "shampoo"):
            for limit in (30, 40):
                game = {"gymnasium": "CartPole-v1", "options": {"max_episode_steps": limit}}
                train(folder, seed, declared={"game": game}, opt=optimizer, data="canary")
        audit("publish", folder, "--out", f"{folder}-bundle")
    for paths in (
        ["first", "second"],
        ["first-bundle", "second-bundle"],
        ["first-bundle", "second"],
    ):
        compared = audit("compare", *paths, "--json")
        names = [row["group"] for row in compared.json["groups"]]
        assert (len(names), len(set(names)), len(compared.json["seeds"])) == (4, 2, 8)
    assert "add --public agent.opt," in compared.err


def test_what_an_own_learner_says_of_its_platform_is_judged(audit, tmp_path):
    hook = "    @classmethod\n    def platform(cls, settings, training):\n"
    hook += "        return {'server': 'canary', 'threads': 2}\n\n    def advance"
    folder = execute(example(tmp_path / "own", "    def advance", hook))
    assert "canary" in str(read_record(folder).binding["platform"])
    audit("publish", folder.path, "--out", "out")
    assert (marks_in(text_of("out")), found(Path("out"))) == ([], [])
