"""The actor receives what `sees` lists, and nothing else."""

from itertools import pairwise

import numpy as np
import pytest

from audit.agents import network
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.lane import Lane
from audit.envs.gameboy.profile import Profile, load_profile
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.script import read_script
from audit.envs.gameboy.sights import SHAPES
from audit.envs.gameboy.steps import LETTERS
from audit.kanto.reward import TERMS, WeightedReward
from tests.runs import ROUTE, TINY_PPO, declare, ending, execute

BUTTONS = [LETTERS.index(letter) for letter in read_script(ROUTE)]


def watch(profile, sees, reward=None):
    lane = Lane(Game(profile, load_rom(profile)), sees, reward)
    lane.begin()
    seen = [lane.observe()]
    for button in BUTTONS:
        lane.press(button)
        seen.append(lane.observe())
    return seen


def same(first, second, name):
    return all(np.array_equal(a[name], b[name]) for a, b in zip(first, second, strict=True))


def test_changing_all_that_the_referee_reads_changes_no_input():
    profile = load_profile("practice")
    values = profile.as_json()
    for field in values["memory"].values():
        field["at"] -= 0x10
    values["milestones"], values["tiers"] = values["milestones"][:1], {}
    other, sees = Profile.from_json(values), ["pixels", "recent_actions"]
    ours = watch(profile, sees)
    theirs = watch(other, sees, WeightedReward(dict.fromkeys(TERMS, 7.0)))
    assert all(list(each) == sees for each in ours + theirs)
    assert all(same(ours, theirs, name) for name in sees)
    assert not same(watch(profile, ["position"]), watch(other, ["position"]), "position")


def test_pixels_are_the_previous_and_the_current_frame():
    seen = watch(load_profile("practice"), list(SHAPES))
    assert all({name: a.shape for name, a in each.items()} == SHAPES for each in seen)
    for before, after in pairwise(seen):
        assert np.array_equal(before["pixels"][1], after["pixels"][0])
    assert len({each["pixels"][1].tobytes() for each in seen}) > 100
    assert seen[-1]["recent_actions"].tolist() == BUTTONS[-3:]


@pytest.mark.parametrize("sees", [["pixels"], ["pixels", "health", "position", "events"]])
def test_the_network_is_given_only_the_declared_sights(sees, tmp_path, monkeypatch):
    given, to_inputs = set(), network.to_inputs

    def spy(observation, *device):
        given.add(tuple(observation))
        return to_inputs(observation, *device)

    monkeypatch.setattr(network, "to_inputs", spy)
    sittings = ending(execute(declare(tmp_path, "ppo", 100, sees=sees)))["sittings"]
    assert sittings[-1]["attempts"]
    assert given == {tuple(sees)}


def test_an_absent_device_is_refused_before_a_run_exists(tmp_path, audit):
    declaration = declare(tmp_path, "ppo", agent=TINY_PPO | {"device": "cuda:99"})
    refused = audit("run", declaration, "--runs", tmp_path / "runs")
    assert (refused.code, (tmp_path / "runs").exists()) == (2, False)
    assert "no device 'cuda:99'" in refused.err
