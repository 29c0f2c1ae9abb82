"""The figures against SciPy and rliable, and the intervals' coverage by simulation."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rliable import metrics
from scipy import stats

from audit.compare import estimates
from audit.compare.aggregate import STATISTICS
from audit.compare.estimates import (
    RESAMPLES,
    Sample,
    estimate,
    interquartile_mean,
    mean,
    resamples,
    survival_quantile,
    value_of,
)
from audit.compare.ranks import improvement, rank_test, stratified_rank_test
from audit.compare.summary import profile_of
from scripts.calibration.studies import SHAPES, coverage, false_differences

THEIRS = {
    "iqm": metrics.aggregate_iqm,
    "mean": metrics.aggregate_mean,
    "median": metrics.aggregate_median,
    "optimality_gap": metrics.aggregate_optimality_gap,
}


def scores(most=30, least=1):
    return st.lists(st.integers(-4, 12).map(lambda n: n / 8), min_size=least, max_size=most)


def matrices(games):
    """Runs by environments, as rliable takes them."""
    return st.lists(scores(games, games), min_size=1, max_size=9).map(np.array)


def samples_of(matrix):
    return [Sample(column, min(*column, 0), max(*column, 1)) for column in matrix.T.tolist()]


@pytest.fixture
def rliable(monkeypatch):
    """Its bootstrap comes from arch, which calls a decorator that pandas 3 has changed."""
    monkeypatch.setattr("pandas.util._decorators.deprecate_kwarg", lambda *_: lambda f: f)
    from rliable import library

    return library


@given(st.integers(1, 5).flatmap(lambda games: st.tuples(matrices(games), matrices(games))))
def test_point_estimates_equal_rliables(pair):
    first, second = pair
    for name, statistic in STATISTICS.items():
        assert value_of(statistic, samples_of(first)) == pytest.approx(
            THEIRS[name](first), abs=1e-9
        )
    ours = improvement(list(zip(first.T.tolist(), second.T.tolist(), strict=True)), 0)
    assert ours.value == pytest.approx(metrics.probability_of_improvement(first, second))


def test_profiles_equal_rliables(rliable):
    matrix = np.random.default_rng(0).random((6, 4))
    thresholds, shares = zip(*profile_of(samples_of(matrix), 0), strict=True)
    theirs, bands = rliable.create_performance_profile(
        {"x": matrix}, np.array(thresholds), reps=300
    )
    assert [each.value for each in shares] == pytest.approx(theirs["x"].tolist())
    assert all(np.array([each.low for each in shares]) <= bands["x"][0] + 1e-9)
    assert all(np.array([each.high for each in shares]) >= bands["x"][1] - 1e-9)


def test_the_bootstrap_is_rliables_but_for_its_widening(rliable):
    matrix = np.random.default_rng(1).normal([0.2, 0.6, 0.9], [0.1, 0.3, 0.2], (60, 3))
    np.random.seed(0)
    _, limits = rliable.get_interval_estimates(
        {"x": matrix}, lambda drawn: np.array([each(drawn) for each in THEIRS.values()]), reps=2000
    )
    columns = [np.append(column, 0) for column in matrix.T]
    for name, (low, high) in zip(THEIRS, limits["x"].T, strict=True):
        plain = STATISTICS[name](columns, resamples((60,) * 3, 0))
        assert np.percentile(plain, [2.5, 97.5]) == pytest.approx((low, high), abs=0.012)
        ours = estimate(STATISTICS[name], samples_of(matrix), 0)
        assert ours.low < low < high < ours.high
        assert ours.high - ours.low < 1.6 * (high - low)


def test_each_environment_weighs_the_same_whatever_its_seeds():
    samples = [Sample([0.0] * 4), Sample([1.0] * 12)]
    assert value_of(mean, samples) == value_of(interquartile_mean, samples) == 0.5


@settings(max_examples=25)
@given(scores(6, 2), scores(6, 2))
def test_the_rank_test_is_exact_with_ties(first, second):
    def distance(x, y, axis):
        ranks = stats.rankdata(np.concatenate([x, y], axis), axis=axis)[..., : len(first)]
        return abs(ranks.sum(axis) - len(first) * (len(first) + len(second) + 1) / 2)

    theirs = stats.permutation_test([first, second], distance, alternative="greater")
    assert rank_test(first, second) == pytest.approx(theirs.pvalue)
    assert stratified_rank_test([(first, second)], 0) == pytest.approx(theirs.pvalue, abs=0.04)


def test_environments_add_up_and_are_never_mixed():
    ahead = [([3 + lift, 4 + lift], [1 + lift, 2 + lift]) for lift in (0, 100, -50)]
    assert stratified_rank_test(ahead, 0) == pytest.approx(2 / 6**3, abs=0.006)
    assert stratified_rank_test([ahead[0], ahead[1][::-1]], 0) == 1


@pytest.mark.parametrize(("size", "method", "digits"), [(40, "exact", 12), (120, "asymptotic", 1)])
def test_the_rank_test_equals_scipys_for_many_seeds(size, method, digits):
    luck = np.random.default_rng(2)
    first, second = luck.beta(3, 3, size).round(digits), luck.beta(2.5, 3, size).round(digits)
    theirs = stats.mannwhitneyu(first, second, method=method).pvalue
    assert rank_test(list(first), list(second)) == pytest.approx(theirs)


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=20))
def test_censored_quantiles_equal_scipys(runs):
    times, arrived = map(np.array, zip(*runs, strict=True))
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~arrived)).cdf
    for quarters in (1, 2, 3):
        past = curve.quantiles[curve.probabilities >= quarters / 4 - 1e-9]
        assert survival_quantile(runs, Fraction(quarters, 4)) == (past[0] if len(past) else None)


def test_resamples_are_the_same_everywhere():
    sample = [0.1, 0.5, 0.2, 0.9, 0.4, 0.3, 0.8]
    assert (resamples((7,), 0)[0][0] * 6).round().tolist() == [1, 1, 1, 0, 0, 2, 1, 0]
    found = [estimate(interquartile_mean, [Sample(each)], 0) for each in (sample, sample[::-1])]
    assert found == [(0.44, 0.103333333333, 0.88)] * 2
    assert (resamples((7,), 0)[0] != resamples((7,), 1)[0]).any()
    assert (np.subtract(*resamples((7, 7), 0)) != 0).any(axis=1).sum() > 0.9 * RESAMPLES


def test_seeds_that_agree_give_no_certainty():
    value, low, high = estimate(mean, [Sample([500.0] * 5, 20, 500)], 0)
    assert (value, high) == (500, 500)
    assert low <= 20 + 480 * 0.05 ** (
        1 / 5
    )  # a share of good seeds that five in a row cannot refute
    wilson = stats.binomtest(5, 5).proportion_ci(method="wilson")
    assert improvement([([6, 7, 8, 9, 10], range(6))], 0) == pytest.approx((1, *wilson))


@pytest.mark.parametrize("seeds", range(1, estimates.FEWEST_SEEDS))
def test_too_few_seeds_give_no_interval(seeds):
    sample = [0.1, 0.2, 0.3, 0.4][:seeds]
    assert estimate(mean, [Sample(sample)], 0)[1:] == (None, None)
    assert improvement([(sample, [0.25] * 9)], 0)[1:] == (None, None)


def test_huge_returns_do_not_overflow():
    assert estimate(mean, [Sample([1e15, 2e15, 3e15, 4e15, 5e15], 0, 9e15)], 0).value == 3e15


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_of_five_seeds_cover_the_truth(shape):
    found = coverage([shape], 5, 200, np.random.default_rng(3))
    student = found.pop("student")
    assert min(found.values()) >= 0.93
    assert shape != "at a ceiling" or student < 0.7


def test_intervals_across_environments_cover_the_truth():
    found = coverage(["skewed", "a third fail", "at a ceiling"], 5, 100, np.random.default_rng(4))
    assert len(found) == 6
    assert min(found.values()) >= 0.93


def test_equal_methods_are_seldom_told_apart():
    assert (
        max(false_differences(["normal", "a third fail"], 6, 150, np.random.default_rng(4))) <= 0.06
    )
