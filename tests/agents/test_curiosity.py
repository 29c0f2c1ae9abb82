"""Curiosity explores, tires of what only flickers, and is told nothing from game memory."""

import json

import numpy as np
import pytest

from audit.agents.curiosity import Novelty
from audit.agents.screens import alike, pool, signatures
from audit.envs.gameboy.profile import load_profile
from tests.agents.arenas import corridor, pictures, small_setup, trained_policy, walk
from tests.runs import TINY_PPO, declare, ending, execute

LANE = np.array([0])


def pay(novelty, screens):
    return [novelty.pay(screen[None]).item() for screen in screens]


def opened_on(screen):
    novelty = Novelty(1, 2**18)
    novelty.begin(LANE, screen[None])
    return novelty


def test_screens_are_pooled_hashed_and_compared_by_their_tiles():
    screens = np.random.default_rng(0).integers(256, size=(2, 3, 72, 80), dtype=np.uint8)
    for size in (1, 4, 8):
        means = screens.reshape(2, 3, 72 // size, size, 80 // size, size).mean((3, 5))
        assert np.array_equal(pool(screens, size), means.astype(np.uint8))
    tiles = np.zeros((4, 18, 20), np.uint8)
    tiles[1], tiles[2, 0, :10], tiles[3, 0, :11] = 16, 255, 255
    assert alike(tiles, tiles[0], 0.03).tolist() == [True, True, True, False]
    assert (signatures(tiles) == signatures(tiles[0])).tolist() == [True, True, False, False]


def test_a_sight_pays_once_an_episode_and_less_in_each():
    first, second = pictures(2)
    novelty = opened_on(first)
    for episode in (1, 2, 3):
        assert pay(novelty, [second, first, second]) == pytest.approx([episode**-0.5, 0, 0])
        novelty.begin(LANE, first[None])


def test_animations_pay_for_their_frames_and_not_for_their_combinations():
    ground, *frames = pictures(5)
    screens = np.tile(ground, (64, 1, 1))
    for screen, phases in zip(screens, np.ndindex(4, 4, 4), strict=True):
        for left, phase in zip((0, 20, 40), phases, strict=True):
            screen[:8, left : left + 8] = frames[phase][:8, :8]
    assert len(set(signatures(pool(screens)))) == 64
    assert sum(pay(opened_on(ground), screens)) == pytest.approx(1)  # as much as one new place


def test_water_that_flows_within_its_tiles_is_not_new():
    water = np.random.default_rng(0).choice(np.uint8([0, 85, 153, 255]), (4, 4))
    screens = [np.tile(np.roll(water, shift, 1), (18, 20)) for shift in range(4)]
    assert pay(opened_on(screens[0]), screens) == [0, 0, 0, 0]


def test_it_walks_a_corridor_that_pays_nothing_and_ppo_does_not():
    world = corridor(16)

    def depth(kind, seed):
        policy = trained_policy(small_setup(kind, seed, lanes=8, episode=24), world, 2048)
        return np.mean([max(walk(policy(attempt), world, 24)) for attempt in range(5)])

    curious, plain = ([depth(kind, seed) for seed in (1, 2, 3)] for kind in ("curiosity", "ppo"))
    assert np.mean(curious) > np.mean(plain) + 5


def test_neither_game_memory_nor_a_reward_nor_a_resume_changes_its_weights(tmp_path):
    profile = load_profile("practice").as_json()
    for field in profile["memory"].values():
        field["at"] -= 0x10
    (tmp_path / "moved.json").write_text(json.dumps(profile))
    agent = TINY_PPO | {"kind": "curiosity"}
    plain = ending(execute(declare(tmp_path / "plain", "curiosity", 200, agent=agent)))
    paying = {"assistance": ["shaped_reward"], "reward": {"milestone": 9, "tile": 9}}
    paid = declare(tmp_path / "paid", "curiosity", 200, agent=agent, **paying)
    assert ending(execute(paid, stop_at=100))["status"] == "stopped"
    moved = declare(tmp_path, "curiosity", 200, agent=agent, game="moved.json", **paying)
    paid, moved = ending(execute(paid)), ending(execute(moved))
    assert paid == plain
    assert moved["skills"] != plain["skills"]
    assert (moved["model"], moved["buttons"]) == (plain["model"], plain["buttons"])


def test_a_sight_from_game_memory_is_refused(tmp_path, audit):
    sees = ["pixels", "position"]
    refused = audit("check", declare(tmp_path, "curiosity", agent={"kind": "curiosity"}, sees=sees))
    assert refused.code == 1
    assert "may not see position" in refused.out + refused.err
