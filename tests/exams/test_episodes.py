"""Grading whole episodes: the tests of the mean, and what cannot be checked."""

import numpy as np
import pytest
from scipy import stats

from audit.exams.episodes import grade_episodes
from audit.exams.results import Attempt
from audit.exams.statistics import paired_permutation, unpaired_permutation

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: -rng.lognormal(0, 1.5, size),
    "tied": lambda rng, size: rng.choice([0.0, 0.0, 0.0, 1.0], size),
    "capped": lambda rng, size: np.minimum(500.0, rng.geometric(0.001, size)),
    "constant": lambda rng, size: np.full(size, -200.0),
}


def graded(pass_mark=0, unchecked=(), **returns):
    attempts = [
        Attempt("skill", "success", who, n, n, 0, 9, "", total > 0, who not in unchecked, total)
        for who, totals in returns.items()
        for n, total in enumerate(map(float, totals))
    ]
    return grade_episodes(attempts, pass_mark, by_return=not pass_mark)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [6, 40])
def test_both_permutation_tests_agree_with_scipy(shape, size):
    rng = np.random.default_rng(size)
    for shift in (0, 0.25, 1):
        ours, theirs = SHAPES[shape](rng, size) + shift, SHAPES[shape](rng, size)
        for test, kind in ((paired_permutation, "samples"), (unpaired_permutation, "independent")):
            expected = stats.permutation_test(
                (ours, theirs),
                lambda a, b, axis: a.mean(axis) - b.mean(axis),
                permutation_type=kind,
                alternative="greater",
                n_resamples=20_000,
                rng=0,
            ).pvalue
            noise = 4 * np.sqrt(expected * (1 - expected) / 1999) + 0.002
            assert test(list(ours), list(theirs)) == pytest.approx(expected, abs=noise)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_equal_of_its_untrained_self_wins_at_most_one_time_in_twenty(shape):
    """Chance is as good too, so that there is no margin, and only the one control is tested."""
    rng, wins = np.random.default_rng(0), 0
    for _ in range(400):
        policy, other = SHAPES[shape](rng, 30), SHAPES[shape](rng, 30)
        wins += graded(policy=policy, chance=other, untrained=other).earned
    assert wins <= 28  # 20 are expected at exactly 5%, and 28 is two deviations more


def test_players_that_win_on_opposite_seeds_are_equals():
    rng = np.random.default_rng(0)
    coins = (rng.integers(2, size=50) for _ in range(400))
    assert sum(graded(policy=c, chance=1 - c, untrained=1 - c).earned for c in coins) <= 28


def test_a_constant_gain_counts_and_rounding_does_not():
    low = [0.3] * 20
    assert graded(policy=[1] * 20, chance=low, untrained=low).earned
    assert not graded(policy=[0.1 + 0.2] * 20, chance=low, untrained=low).earned


def test_a_crumb_on_top_of_a_head_start_is_no_learning():
    returns = {"chance": [0] * 20, "untrained": [90] * 20}
    assert graded(policy=[91] * 20, **returns).unbeaten == "untrained"
    assert graded(policy=[96] * 20, **returns).earned


def test_more_wins_with_a_lower_mean_are_no_win():
    policy = [1] * 95 + [-100] * 5
    assert graded(policy=policy, chance=[0] * 100, untrained=[0] * 100).unbeaten == "chance"


@pytest.mark.parametrize("pass_mark", [0, 16])
@pytest.mark.parametrize("who", ["policy", "chance", "untrained"])
def test_what_cannot_be_checked_counts_against_the_policy(who, pass_mark):
    returns = {"policy": [1] * 20, "chance": [0] * 20, "untrained": [0] * 20}
    assert graded(pass_mark, **returns).earned
    assert not graded(pass_mark, unchecked=[who], **returns).earned
