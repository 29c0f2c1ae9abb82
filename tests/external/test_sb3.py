"""The Stable-Baselines3 callback, with the real PPO and RecurrentPPO."""

import argparse
import runpy
import signal
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import ARS, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

import audit as toolkit
from audit.base.files import PACKAGE
from audit.bundle.layout import policy_file
from audit.exams.run_record import read_record
from audit.policies.files import PolicyFile
from audit.record.folder import RunFolder, find_runs
from audit.sb3 import AuditCallback
from tests.external import scripts
from tests.external.test_loop import metrics
from tests.runs import ledger_entries

DECLARATION = scripts.DECLARATION | {
    "name": "sb3",
    "success": {"return": 20},
    "budget": {"actions": 10_000},
    "exams": {"attempts": 2, "every": 128, "share": 0.95},
    "checkpoints": {"every": 64},
}


@pytest.fixture(autouse=True)
def one_thread():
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
    assert audit("publish", folder.path, "--out", "bundle", "--weights").code == 0
    assert audit("verify", "bundle", "--reexamine").code == 0
    shipped = PolicyFile(
        Path("bundle", policy_file(record.final.policy_files["policy"])).read_bytes()
    )
    seen = np.float32([[0.1, -0.4, 0.02, 0.6]])
    normalised = torch.tensor(audited.get_vec_normalize_env().normalize_obs(seen))
    memory = [(torch.zeros(1, 1, 8),) * 2, torch.ones(1)] if kind is RecurrentPPO else []
    own = audited.policy.get_distribution(normalised, *memory)
    logits = (own[0] if memory else own).distribution.logits[0].detach().numpy()
    assert np.diff(shipped(0).scores(seen[0])) == pytest.approx(np.diff(logits), abs=1e-6)


class Branching(FlattenExtractor):
    def forward(self, observations):
        return observations if observations.numpy(force=True).sum() > 0 else 2 * observations


def test_a_model_that_cannot_be_exported_says_so_before_it_trains_and_is_still_examined():
    settings = {"n_steps": 64, "policy_kwargs": {"features_extractor_class": Branching}}
    model, callback = PPO("MlpPolicy", "CartPole-v1", **settings), AuditCallback(DECLARATION)
    as_error = warnings.catch_warnings(action="error", category=UserWarning)
    with as_error, pytest.raises(UserWarning, match="a stranger cannot check"):
        model.learn(64, callback=callback)
    assert model.num_timesteps == 0
    with pytest.warns(UserWarning, match="a stranger cannot check"):
        model.learn(64, callback=callback)
    final = read_record(RunFolder(callback.run.path)).final
    assert (bool(final.attempts), bool(final.policy_files)) == (True, False)


def test_repeating_after_a_crash_resumes():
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
    assert audit("verify", folder.path, "--replay-training", "--reexamine").code == 0
    assert record.final.policy_files.keys() == {"policy", "untrained"}


def test_the_models_settings_and_seed_are_recorded_and_others_do_not_continue_it():
    def model(**more):
        return PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, seed=5, **more)

    with pytest.raises(RuntimeError, match="crash"):
        model().learn(320, [callback := AuditCallback(DECLARATION), Crash()])
    settings = callback.run.settings
    assert (callback.run.seed, settings["algorithm"], settings["clip_range"]) == (5, "PPO", 0.2)
    assert (settings["total_timesteps"], "seed" in settings) == (320, False)
    with pytest.raises(toolkit.AuditError, match=r"agent.gamma was 0.99, and is 0.9\b"):
        model(gamma=0.9).learn(320, AuditCallback(DECLARATION))
    forked = model(learning_rate=0.01).learn(320, AuditCallback(DECLARATION, if_changed="fork"))
    assert (forked.policy.optimizer.param_groups[0]["lr"], forked._n_updates) == (0.01, 5)


def small(**more):
    return PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, **more)


def test_an_argument_that_never_reaches_the_model_does_not_pass_over_anothers_run():
    def main(shaping, given=False):
        args = argparse.Namespace(shaping=shaping)
        options = {"settings": args} if given else {}
        callback = AuditCallback(DECLARATION, policy=lambda seen: 0, **options)
        small(seed=1).learn(64, callback)
        return callback.run.path

    first = main("none")
    with pytest.raises(toolkit.AuditError, match="shaping was 'none' and is 'angle'") as refusal:
        main("angle")
    assert "settings=" in refusal.value.hint
    assert main("none") == first != main("angle", given=True)


@pytest.mark.parametrize("seed", [None, 1])
def test_the_models_of_a_loop_are_not_all_taken_for_the_first(seed):
    def sweep(given):
        for steps, scale in ((64, 0.1), (64, 0.5)):
            options = {"settings": {"scale": scale}} if given else {}
            small(seed=seed).learn(
                steps, AuditCallback(DECLARATION, policy=lambda seen: 0, **options)
            )

    with pytest.raises(
        toolkit.AuditError, match=r"scale was 0\.1, and now that is 0\.5"
    ) as refusal:
        sweep(given=False)
    assert "settings=" in refusal.value.hint
    sweep(given=True)
    sweep(given=True)
    assert [each.status for each in scripts.records()] == ["finished"] * 3


def test_returns_are_not_the_normalised_ones():
    build(PPO).learn(256, callback := AuditCallback(DECLARATION))
    logged = metrics(callback.run)
    assert logged["episode_return"] == logged["episode_length"] != []


@pytest.mark.parametrize("kind", [DQN, ARS])
@pytest.mark.parametrize("stop", ["budget", "signal"])
def test_a_budget_or_a_signal_ends_learn(kind, stop):
    class Signal(BaseCallback):
        def _on_step(self):
            if stop == "signal" and self.n_calls == 30:
                signal.raise_signal(signal.SIGTERM)
            return True

    callback = AuditCallback(DECLARATION | {"budget": {"actions": 600 if kind is ARS else 60}})
    model = kind("MlpPolicy", "CartPole-v1", seed=1)
    with pytest.raises(SystemExit, match="143") if stop == "signal" else nullcontext():
        model.learn(10**6, [callback, Signal()])
    record = read_record(RunFolder(callback.run.path))
    assert record.reason == ("SIGTERM" if stop == "signal" else "actions budget")
    assert 0 <= model.num_timesteps - record.actions <= 1
    assert record.actions == record.observed_actions >= 30


def test_new_callbacks_for_one_model_make_one_run():
    model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1)
    for _ in range(2):
        model.learn(64, AuditCallback(DECLARATION), reset_num_timesteps=False)
    (folder,) = find_runs([Path("runs")])
    record = read_record(folder)
    assert (record.actions, len(record.final_starts)) == (128, 2)


@pytest.mark.parametrize("changed", [None, "fork"])
def test_what_is_saved_between_two_calls_is_the_same_after_a_resume(changed, monkeypatch):
    def saved(**options):
        model, stages, crash = build(PPO), [], Crash()
        with AuditCallback(
            DECLARATION, policy=toolkit.Unwrapped(lambda _: 0), **options
        ) as callback:
            for _ in range(4):
                model.learn(64, [callback, crash], reset_num_timesteps=False)
                parts = model.policy.state_dict(), model.policy.optimizer.state_dict()["state"][0]
                tensors = [each.tolist() for part in parts for each in part.values()]
                stages.append((tensors, model.get_env().obs_rms.mean.tolist()))
        return stages

    with pytest.raises(RuntimeError, match="crash"):
        saved()
    monkeypatch.setattr(Crash, "_on_step", lambda _: True)
    unbroken = saved(runs="unbroken")
    assert unbroken[0] != unbroken[1]
    options = {"if_changed": changed, "overrides": ["budget.actions=9999"]} if changed else {}
    assert saved(**options) == unbroken
    assert saved(**options) == unbroken  # a finished run is passed over


def test_a_replay_buffer_that_is_saved_between_two_calls_is_the_same_after_a_resume(monkeypatch):
    def saved(**options):
        model = DQN("MlpPolicy", "CartPole-v1", buffer_size=100, learning_starts=32, seed=1)
        stages, crash = [], Crash()
        with AuditCallback(DECLARATION, policy=lambda _: 0, **options) as callback:
            for _ in range(4):
                model.learn(64, [callback, crash], reset_num_timesteps=False)
                stages.append((model.replay_buffer.pos, model.replay_buffer.observations.tolist()))
        return stages

    with pytest.raises(RuntimeError, match="crash"):
        saved()
    monkeypatch.setattr(Crash, "_on_step", lambda _: True)
    assert saved() == saved() == saved(runs="unbroken")


def test_ars_with_async_eval_is_refused_at_once():
    with pytest.raises(toolkit.AuditError, match="async_eval"):
        ARS("LinearPolicy", "CartPole-v1").learn(
            99, AuditCallback(DECLARATION), async_eval=object()
        )
    assert not Path("runs").exists()
