"""The Stable-Baselines3 callback, with the real PPO and RecurrentPPO."""

import runpy
import signal
import sys

import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from audit.base.files import PACKAGE
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder, find_runs
from audit.sb3 import AuditCallback
from tests.runs import ledger_entries

DECLARATION = {
    "name": "sb3",
    "question": "Does it hold?",
    "game": {"gymnasium": "CartPole-v1"},
    "agent": {"kind": "external"},
    "success": {"return": 20},
    "budget": {"actions": 10_000},
    "exams": {"attempts": 2, "every": 128, "share": 0.95},
    "checkpoints": {"every": 64},
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)


def build(kind):
    env = VecNormalize(make_vec_env("CartPole-v1", 2, seed=1))
    if kind is PPO:
        return PPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=1)
    small = {"lstm_hidden_size": 8}
    return RecurrentPPO(
        "MlpLstmPolicy", env, n_steps=32, batch_size=64, n_epochs=1, seed=1, policy_kwargs=small
    )


class Crash(BaseCallback):
    def _on_step(self):
        if self.num_timesteps > 200:
            raise RuntimeError("crash")
        return True


@pytest.mark.parametrize("kind", [PPO, RecurrentPPO])
def test_one_line_records_and_examines_and_changes_no_weight(kind, audit):
    plain = build(kind).learn(256).policy.state_dict()
    audited = build(kind).learn(256, callback=(callback := AuditCallback(DECLARATION)))
    assert all(torch.equal(each, plain[name]) for name, each in audited.policy.state_dict().items())
    folder = RunFolder(callback.run.path)
    record = read_record(folder)
    assert (record.status, record.actions, record.updates) == ("finished", 256, 4)
    assert [each.kind for each in record.sittings] == ["training", "final"]
    assert callback.run.claims["activity"]
    names = {name for entry in ledger_entries(folder) for name in entry.get("series", ())}
    assert {"train/value_loss", "episode_return"} <= names
    assert audit("verify", folder.path, "--replay").code == 0


def test_repeating_after_a_crash_is_a_warm_start():
    with pytest.raises(RuntimeError, match="crash"):
        build(PPO).learn(320, callback=[AuditCallback(DECLARATION), Crash()])
    with pytest.raises(KeyboardInterrupt):  # the run that is left open does not swallow signals
        signal.raise_signal(signal.SIGINT)
    model = build(PPO).learn(320, callback=(callback := AuditCallback(DECLARATION)))
    folder = RunFolder(callback.run.path)
    record = read_record(folder)
    assert (record.actions, record.observed_actions, record.updates) == (320, 330, 5)
    assert model.num_timesteps == 320
    assert model.get_vec_normalize_env().obs_rms.count > 320
    ends = [entry["status"] for entry in ledger_entries(folder) if entry["type"] == "ended"]
    assert ends == ["failed", "finished"]


def test_the_example_trains_on_the_practice_cartridge(tmp_path, monkeypatch, audit):
    small = ["budget.actions=512", "exams.attempts=1", "exams.shorten=0"]
    monkeypatch.setattr(sys, "argv", ["train.py", *small])
    runpy.run_path(str(PACKAGE.parent / "examples/sb3/train.py"))
    (folder,) = find_runs([tmp_path])
    record = read_record(folder)
    assert (record.reason, record.milestones[0]) == ("actions budget", "started")
    assert record.final.attempts
    assert folder.summary()["claims"]["activity"]
    assert audit("verify", folder.path, "--replay-training").code == 0
