"""Rewards named in a declaration."""

import json

import pytest

from audit.base.errors import EvidenceError, InputError, RunError
from audit.kanto import REWARDS
from audit.record.metrics import series_of
from audit.studies.variants import kind_of, load_variants
from tests.runs import TINY_PPO, declare, ending, execute, ledger_entries

FORGETFUL = """
import pathlib
from helpers.rates import RATE

pathlib.Path(__file__).with_name("imported").touch()

class Mine:
    def __init__(self):
        self.visits = {}
    def reset(self):
        pass
    def calculate(self, state, prev):
        place = state.x, state.y, state.milestones, state.levels, prev is None
        self.visits[str(place)] = self.visits.get(str(place), 0) + 1
        return RATE / self.visits[str(place)] + state.step_count / 100
    def get_info(self):
        return {"places": len(self.visits), "words": "are not metrics"}
"""
REMEMBERING = f"""{FORGETFUL}
    def state(self):
        return self.visits
    def restore(self, state):
        self.visits = dict(state)
"""


def experiment(folder, code=FORGETFUL, reward="mine:Mine", **more):
    (folder / "helpers").mkdir(parents=True)
    (folder / "helpers" / "rates.py").write_text("RATE = 2\n")
    (folder / "mine.py").write_text(code)
    (folder / "unrelated.py").touch()
    agent, exams = TINY_PPO | {"lanes": 2, "episode": 40}, {"attempts": 1, "shorten": 0}
    return declare(folder, "ppo", 160, agent=agent, reward=reward, exams=exams, **more)


@pytest.mark.parametrize("name", ["default", "badges_only", "Exploration"])
def test_a_built_in_name_resolves_to_its_weights(tmp_path, name):
    declaration = load_variants(experiment(tmp_path, reward=name))[0].declaration
    assert declaration.as_json()["reward"] == declaration.reward == REWARDS[name.lower()]


@pytest.mark.parametrize("reward", ["../mine:Mine", "../mine.py:Mine"])
def test_a_users_files_are_bound_without_being_imported(tmp_path, reward):
    experiment(tmp_path)
    values = load_variants(declare(tmp_path / "below", "ppo", reward=reward))[
        0
    ].declaration.as_json()
    assert (values["reward"], values["source"]) == (
        "../mine:Mine",
        ["../helpers/rates.py", "../mine.py"],
    )
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"reward": "default", "assistance": []}, "shaped_reward"),
        ({"assistance": []}, "shaped_reward"),
        ({"reward": "badges"}, "did you mean 'badges_only'"),
        ({"reward": ""}, "no reward named"),
        ({"reward": "yours:Mine"}, "no file yours.py"),
        ({"reward": "/mine:Mine"}, "absolute"),
        ({"code": "class Mine("}, "mine.py is not valid Python"),
    ],
)
def test_check_finds_the_mistake(audit, tmp_path, changes, said):
    findings = audit("check", experiment(tmp_path, **changes), "--json").json["findings"]
    assert len(findings) == 1
    assert said in json.dumps(findings)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (FORGETFUL.replace("Mine", "Mien"), "mine has no Mine"),
        ("class Mine: pass", "has no calculate"),
        ("\n1 / 0", "raised ZeroDivisionError at line 2"),
        ("import no_such_module", "cannot import"),
    ],
    ids=["name", "methods", "raises", "import"],
)
def test_a_reward_that_cannot_be_made_begins_no_run(tmp_path, code, said):
    with pytest.raises(InputError, match=said):
        execute(experiment(tmp_path, code))
    assert not list(tmp_path.glob("runs/*/*"))


def test_a_reward_that_raises_fails_the_run_and_names_its_line(tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(RunError, match="mine:Mine raised ZeroDivisionError at line 15"):
        execute(experiment(tmp_path, FORGETFUL.replace("/ 100", "/ (3 - state.step_count)")))


@pytest.mark.parametrize("code", [FORGETFUL, REMEMBERING], ids=["diary", "state methods"])
def test_it_resumes_exactly_in_workers_and_is_verified_without_import(audit, tmp_path, code):
    pytest.importorskip("torch")
    path = experiment(tmp_path, code)
    whole = execute(path, tmp_path / "whole")
    assert execute(path, stop_at=60).summary()["status"] == "stopped"
    assert ending(execute(path, cores=2)) == ending(whole)

    entries = [entry for entry in ledger_entries(whole) if entry["type"] == "metrics"]
    names = {name for entry in entries for name, _, _ in series_of(entry)}
    assert {name for name in names if "re" in name} == {"episode_return", "reward/places"}
    (tmp_path / "imported").unlink()
    assert audit("verify", whole.path, "--replay").code == 0
    assert not (tmp_path / "imported").exists()


def test_a_changed_helper_refuses_the_resume(tmp_path):
    pytest.importorskip("torch")
    from audit.runner.context import Context
    from audit.runner.lifecycle import resume

    folder = execute(experiment(tmp_path), stop_at=1)
    (tmp_path / "helpers" / "rates.py").write_text("RATE = 3\n")
    with pytest.raises(EvidenceError, match=r"helpers/rates\.py was changed"):
        resume(folder, kind_of, Context(cores=1))
