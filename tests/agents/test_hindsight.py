"""Hindsight's goals are its own later screens, and it learns to reach them."""

from collections import defaultdict

import numpy as np
import safetensors.torch
import torch

from audit.agents import network
from audit.agents.hindsight import BLANK, Lessons, Play, with_goal
from audit.record.checkpoint import MODEL
from tests.agents.arenas import pictures, room, small_setup, still, train, walk

SCREENS = pictures(8)


def goals_of(steps, horizon=8):
    """From each action's screen before, screen after and reset, to the goals drawn for each."""
    plays = [
        Play({"pixels": SCREENS[None, [before] * 2]}, [time], SCREENS[[after]], np.array([over]))
        for time, (before, after, over) in enumerate(steps)
    ]
    lessons, generator = Lessons(plays, horizon, 0.03), np.random.default_rng(0)
    found = defaultdict(set)
    for _ in range(40):
        seen, goals, times = lessons.draw(8, generator)
        for pixels, goal, time in zip(seen["pixels"], goals, times, strict=True):
            assert np.array_equal(pixels[-1], SCREENS[steps[time][0]])
            found[time].add((goal == SCREENS).all((1, 2)).argmax())
    return found


def test_goals_are_later_screens_within_the_horizon():
    steps = [(n, n + 1, False) for n in range(4)]
    assert goals_of(steps, horizon=3) == {0: {1, 2, 3}, 1: {2, 3, 4}, 2: {3, 4}, 3: {4}}


def test_no_goal_lies_beyond_a_reset():
    steps = [(1, 2, False), (2, 3, True), (0, 4, False), (4, 5, False)]
    assert goals_of(steps) == {0: {2, 3}, 1: {3}, 2: {4, 5}, 3: {5}}


def test_an_ineffective_press_has_no_goal_and_a_detour_only_its_own():
    steps = [(0, 0, False), (0, 1, False), (1, 0, False), (0, 2, False)]
    assert goals_of(steps) == {1: {1}, 2: {0, 2}, 3: {2}}


def test_a_screen_that_never_changes_gives_no_lessons():
    metrics = train(small_setup("hindsight", lanes=2), still(1), 32)[1].metrics
    assert metrics["lessons"] == [0]
    assert "goal_advantage" not in metrics


def test_it_walks_to_a_goal_that_it_is_shown_and_not_to_a_blank_one():
    world, arrivals, logs = room(3), defaultdict(list), []
    for seed in (1, 2, 3):
        setup = small_setup("hindsight", seed, lanes=8, horizon=4, lessons=128, hindsight=2)
        agent, arena = train(setup, world, 3072)
        logs.append(arena.metrics)
        model = network.build_network(setup.settings, setup.sees, 0, agent.frames)
        model.load_state_dict(safetensors.torch.load(agent.save()[MODEL]))
        for start in (0, 1, 2, 3, 5, 6, 7, 8):
            for name, goal in ("true", world.screens[8 - start]), ("blank", BLANK):
                actor = aiming(model, goal, start)
                arrivals[name].append(8 - start in walk(actor, world, 5, start))
    assert np.mean(arrivals["true"]) > np.mean(arrivals["blank"]) + 0.3
    for name in ("goal_advantage", "goal_advantage_shuffled"):
        assert max(abs(log[name][0]) for log in logs) < 0.05
        assert np.mean([log[name][-4:] for log in logs]) > 0.15


def aiming(model, goal, seed):
    generator, state = np.random.default_rng(seed), torch.zeros(1, model.gru.hidden_size)

    @torch.no_grad()
    def act(observation):
        nonlocal state
        shown = {name: array[None] for name, array in with_goal(observation, goal).items()}
        logs, _, state = model(network.to_inputs(shown), state, torch.ones(1, 1))
        return int(network.sample((logs[0] / 0.25).log_softmax(-1), generator)[0])

    return act
