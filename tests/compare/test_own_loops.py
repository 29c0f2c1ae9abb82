"""Which runs of a user's own program are one method, in their folders and in bundles."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import audit as toolkit
from audit.base.files import PACKAGE
from audit.record import fingerprints
from tests.tracker.loops import DECLARED, train


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train_by(script, text, seed):
    Path(script).write_text(text)
    return train("runs", seed, declared={"source": ["*.py"]}).path


def counted(audit, path):
    groups = audit("compare", path, "--json").json["groups"]
    return [(row["counted"], row["complete"]) for row in groups]


def test_an_upgrade_and_a_renamed_script_split_no_method(audit, monkeypatch):
    train_by("train.py", "one", 1)
    Path("train.py").unlink()
    monkeypatch.setattr(fingerprints, "PACKAGE", PACKAGE / "base")  # other files of our own
    train_by("renamed.py", "one", 2)
    audit("publish", "runs", "--out", "evidence")
    assert counted(audit, "runs") == counted(audit, "evidence") == [(2, True)]


def test_a_run_that_is_left_out_counts_against_its_own_script_alone(audit):
    train_by("train.py", "draft", 0)
    mended = [train_by("train.py", "mended", seed) for seed in (1, 2)]
    audit("publish", *mended, "--out", "whole")
    audit("publish", mended[0], "--out", "part")
    assert (counted(audit, "whole"), counted(audit, "part")) == ([(2, True)], [(2, False)])
    assert "left out 1 run" in audit("compare", "whole").out


def test_of_two_bundles_the_later_copy_gives_the_attempts(audit):
    def publish_early(run):
        run.checkpoint()
        shutil.copytree("runs", "early")

    train("runs", 1, publish_early)
    assert audit("publish", "early", "--out", "evidence/preliminary").code == 0
    assert audit("publish", "runs", "--out", "evidence/final").code == 0
    assert len(toolkit.load("evidence").attempts) == len(toolkit.load("runs").attempts) > 0


class Unseeded(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, action + np.random.default_rng().random(), True, False, {}


def test_an_environment_that_ignores_its_seed_gets_no_score(audit, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Unseeded-v0", Unseeded, max_episode_steps=5)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    with toolkit.start(DECLARED | {"game": {"gymnasium": spec.id}}, 1) as run:
        env = run.record(gymnasium.make(spec.id))
        run.track(model=None)
        env.reset(seed=1)
        env.step(1)
        run.finish(lambda seen: 1)
    found = audit("compare", "--json").json
    assert [(row["counted"], row["mean"]) for row in found["groups"]] == [(0, None)]
    assert "unreplayed" in [row["rule"] for row in found["warnings"]]
