"""Recovery accounts for every window, cannot be farmed, and teaches the way out of a trap."""

import numpy as np
import pytest

from audit.agents.recovery import ScreenHistory, Windows
from audit.record.metrics import series_of
from tests.agents.arenas import (
    NOOP,
    RIGHT,
    UP,
    A,
    B,
    pictures,
    small_setup,
    still,
    train,
    trained_policy,
    walk,
)
from tests.runs import TINY_PPO, declare, ending, execute

SETTINGS = small_setup("recovery", patience=2, window=4, cost=1.0, refund=0.5).settings
SCREENS = pictures(40)
STUCK = [(UP, 0), (UP, 0)]


def play(moves, episode=99, screens=SCREENS):
    """From buttons, each with the screen that followed, to their pay and the tally."""
    watch, windows, paid = ScreenHistory(1, SETTINGS), Windows(1, SETTINGS), []
    watch.begin([0], screens[:1])
    for age, (button, screen) in enumerate(moves, 1):
        effect = watch.follow([button], screens[screen][None])
        paid.append(windows.follow(effect, np.array([age == episode]))[0].item())
    return paid, {name: count for name, count in windows.tally.items() if count}


@pytest.mark.parametrize(
    ("moves", "paid", "outcome"),
    [
        pytest.param([], [], "active", id="not yet"),
        pytest.param([(RIGHT, 1), (RIGHT, 2)], [0, 1], "escaped", id="walks away"),
        pytest.param([(A, 0), (A, 0), (B, 1), (B, 2)], [-1, -1, 0, 1], "escaped", id="at last"),
        pytest.param([(A, 1), (B, 0), (A, 1)], [0, -1, -1], "active", id="toggles a menu"),
        pytest.param([(NOOP, 1), (RIGHT, 2)], [0, 0], "drifted", id="a scene begins"),
        pytest.param([(UP, 1), (RIGHT, 2)], [0, 0], "drifted", id="the wall opens"),
        pytest.param([(RIGHT, 1), (NOOP, 2)], [0, 0], "drifted", id="is carried the rest"),
        pytest.param([(A, 0)] * 4, [-1] * 4, "expired", id="stays"),
    ],
)
def test_how_a_window_ends_and_what_it_pays(moves, paid, outcome):
    assert play(STUCK + moves) == ([0, -2, *paid], {"opened": 1, outcome: 1})


def test_a_window_is_abandoned_with_its_episode_and_none_opens_at_the_end():
    assert play([(UP, 0)] * 3, episode=3)[1] == {"opened": 1, "abandoned": 1}
    assert play([(UP, 0)] * 3, episode=2) == ([0, 0, 0], {})


def test_a_loop_opens_a_window_and_a_walk_does_not():
    assert play([(RIGHT, n % 3) for n in range(1, 5)])[1] == {"opened": 1, "active": 1}
    assert play([(RIGHT, n) for n in range(1, 40)]) == ([0] * 39, {})


def test_a_passer_by_is_no_escape():
    screens = np.tile(SCREENS[0], (7, 1, 1))
    for step, screen in enumerate(screens):
        screen[:8, 8 * step : 8 * step + 8] = 0
    moves = [(button, button) for button in range(1, 7)]
    assert play(moves, screens=screens)[1] == {"opened": 1, "expired": 1}


def test_no_play_earns_more_than_never_being_stuck_and_every_window_is_tallied():
    lanes, generator = 64, np.random.default_rng(0)
    settings = SETTINGS | {"refund": 0.99}
    watch, windows = ScreenHistory(lanes, settings), Windows(lanes, settings)
    shown, earned = np.zeros((2, lanes))
    watch.begin(list(range(lanes)), SCREENS[[0] * lanes])
    for _ in range(100):
        shown += generator.random(lanes) < np.linspace(0, 1, lanes)
        buttons = generator.integers(8, size=lanes).tolist()
        effect = watch.follow(buttons, SCREENS[shown.astype(int) % len(SCREENS)])
        earned += windows.follow(effect, generator.random(lanes) < 0.03)[0]
        opened, *outcomes = windows.tally.values()
        assert opened == sum(outcomes)
        assert earned.max() <= 0
    assert min(outcomes) > 0


def test_it_learns_the_way_out_of_traps_and_without_its_pay_does_not():
    world = still(24)
    for state in range(23):  # one button leads on, and which one changes along the way
        world.moves[state, (A, B, RIGHT)[state // 2 % 3]] += 1

    def depth(cost, seed):
        setup = small_setup("recovery", seed, episode=24, patience=2, window=12, cost=cost)
        policy = trained_policy(setup, world, 4096)
        return np.mean([walk(policy(attempt), world, 24)[-1] for attempt in range(5)])

    paid, unpaid = ([depth(cost, seed) for seed in (1, 2, 3)] for cost in (0.1, 0.0))
    assert np.mean(paid) > np.mean(unpaid) + 4


def test_an_expired_window_ends_the_episode():
    setup = small_setup("recovery", lanes=1, patience=2, window=4)
    metrics = train(setup, still(1), 64)[1].metrics
    assert metrics["windows/expired"] == [2, 5, 8, 10]  # one in every six actions
    assert (metrics["ineffective"], metrics["looping"]) == ([1] * 4, [0] * 4)


def test_weights_and_tally_survive_a_resume(tmp_path):
    agent = TINY_PPO | {"kind": "recovery", "window": 12, "patience": 1, "tolerance": 0.5}
    declaration = declare(tmp_path, "recovery", 200, agent=agent)
    assert ending(execute(declaration, stop_at=100))["status"] == "stopped"
    resumed, unbroken = execute(declaration), execute(declaration, tmp_path / "unbroken")
    assert ending(resumed) == ending(unbroken)
    assert tallies(resumed) == tallies(unbroken)
    assert tallies(resumed)["windows/active", 120] > 0


def tallies(folder):
    return {
        (name, step): value
        for entry, _ in folder.entries(folder.read_history(), "metrics")
        for name, steps, values in series_of(entry)
        for step, value in zip(steps, values, strict=True)
        if name.startswith("windows/")
    }
