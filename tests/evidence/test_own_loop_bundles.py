"""Bundles of a user's own loop, on a Gymnasium environment."""

from pathlib import Path

import gymnasium
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import audit as playaudit
from audit.bundle.tables import read_rows
from audit.declare.declaration import WITHHELD
from audit.publish.publish import publish
from audit.verify.levels import Options
from audit.verify.paths import verify
from tests.evidence.bundles import everything_in


def balance(observation):
    return int(observation[2] + observation[3] > 0)


def bundle_of(game, **settings):
    declaration = {
        "name": "pole",
        "question": "Does it stay up?",
        "game": game,
        "agent": {"kind": "external", **settings},
        "success": {"return": 50},
        "budget": {"actions": 100},
        "exams": {"attempts": 2},
    }
    with playaudit.start(declaration) as run:
        env = run.record(gymnasium.make(game["gymnasium"], **game["options"]))
        run.track(model=None)
        while run.keep_going(balance):
            (observation, _), over = env.reset(), False
            while not over:
                observation, _, terminated, truncated, _ = env.step(balance(observation))
                over = terminated or truncated
        run.finish(balance)
    return publish([Path("runs")], Path("out")).path


def replayed(bundle):
    result = verify(bundle, Options(replay=True))
    assert result.findings == []
    return result.levels["replayed"].standing


@pytest.mark.usefixtures("workspace")
def test_it_replays_without_the_paths_in_its_own_settings():
    private = {"log_dir": "canary", "nested": {"a": ["/canary/a", "C:\\canary", "data/canary.npz"]}}
    game = {"gymnasium": "CartPole-v1", "options": {"max_episode_steps": 60}}
    out = bundle_of(game, model="maker/model-1.5", **private)
    assert replayed(out) == "passed"
    assert "canary" not in everything_in(out)
    assert read_rows(out, "runs")[0]["declaration"]["agent"]["model"] == WITHHELD
    report = (out / "report.md").read_text()
    assert ("declared only" in report, "--rom" in report) == (True, False)
    route = (out / read_rows(out, "milestones")[0]["route"]).read_text()
    assert route.count(" =") + route.count("\n=") == 60 + 1  # one is in the legend


@pytest.mark.usefixtures("workspace")
def test_a_withheld_option_makes_replay_inconclusive(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec(
        "Level-v0", lambda level: CartPoleEnv(), max_episode_steps=60
    )
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    out = bundle_of({"gymnasium": spec.id, "options": {"level": "/canary/level.txt"}})
    assert "canary" not in everything_in(out)
    assert read_rows(out, "runs")[0]["profile"]["gymnasium"]["options"] == {"level": WITHHELD}
    assert replayed(out) == "inconclusive"
