"""The figures against SciPy, and the intervals' coverage by simulation."""

from fractions import Fraction
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from audit.compare.contrasts import NOT_DISTINGUISHABLE
from audit.compare.estimates import (
    RESAMPLES,
    TAILS,
    improvement,
    interquartile_means,
    rate,
    resamples,
    survival_quantile,
)
from audit.compare.ranks import rank_test
from tests.compare.outcomes import group, tables


def scores(most=30, least=1):
    return st.lists(st.integers(0, 8).map(lambda n: n / 8), min_size=least, max_size=most)


def iqm(sample, seed=0):
    return interquartile_means([sample], seed)[0]


def level(seeds):
    return 1 - 2 * TAILS[seeds] / RESAMPLES


@given(scores(), scores())
def test_point_estimates_equal_scipys(first, second):
    assert iqm(first).value == pytest.approx(stats.trim_mean(first, 0.25))
    wins = stats.mannwhitneyu(first, second, method="asymptotic").statistic
    assert improvement(first, second, 0).value == pytest.approx(wins / len(first) / len(second))


def test_intervals_equal_scipys_within_the_noise_of_resampling():
    luck = np.random.default_rng(1)
    first, second = luck.beta(3, 3, 30), luck.beta(2, 3, 50)
    options = {"method": "percentile", "confidence_level": level(30), "rng": luck}
    theirs = stats.bootstrap([first], lambda x, axis: stats.trim_mean(x, 0.25, axis), **options)
    assert iqm(first)[1:] == pytest.approx(tuple(theirs.confidence_interval), abs=0.01)

    def wins(x, y, axis):
        return (x[..., :, None] > y[..., None, :]).mean(axis=(-2, -1))

    theirs = stats.bootstrap([first, second], wins, **options)
    ours = improvement(first, second, 0)
    assert ours[1:] == pytest.approx(tuple(theirs.confidence_interval), abs=0.015)
    wilson = stats.binomtest(3, 8).proportion_ci(method="wilson")
    assert rate([1, 1, 1, 0, 0, 0, 0, 0]) == pytest.approx((3 / 8, *wilson))


@pytest.mark.parametrize("seeds", TAILS)
def test_tails_are_the_expanded_percentiles(seeds):
    tail = stats.norm.cdf(-stats.t.ppf(0.975, seeds - 1) * sqrt(seeds / (seeds - 1)))
    assert TAILS[seeds] == int(RESAMPLES * tail)


@settings(max_examples=25)
@given(scores(6, 2), scores(6, 2))
def test_the_rank_test_is_exact_with_ties(first, second):
    def distance(x, y, axis):
        ranks = stats.rankdata(np.concatenate([x, y], axis), axis=axis)[..., : len(first)]
        return abs(ranks.sum(axis) - len(first) * (len(first) + len(second) + 1) / 2)

    theirs = stats.permutation_test([first, second], distance, alternative="greater")
    assert rank_test(first, second) == pytest.approx(theirs.pvalue)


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
    assert resamples(7, 0)[0].tolist() == [2, 1, 6, 6, 6, 0, 1]
    sample = [0.1, 0.5, 0.2, 0.9, 0.4, 0.3, 0.8]
    assert iqm(sample) == iqm(sample[::-1]) == (0.44, 0.16, 0.78)
    assert (resamples(7, 0) != resamples(7, 1)).any()
    assert (resamples(7, 0) != resamples(7, 0, stratum=1)).any()


def test_samples_that_do_not_overlap_give_no_certainty():
    wilson = stats.binomtest(3, 3).proportion_ci(method="wilson")
    assert improvement([0.7, 0.8, 0.9], [0.1, 0.2, 0.3, 0.4], 0) == pytest.approx((1, *wilson))


def test_one_seed_gives_no_interval():
    assert iqm([0.5]) == (0.5, None, None)
    assert improvement([0.5], [0.1, 0.2], 0) == (1, None, None)


SHAPES = {
    "smooth": lambda luck, size: luck.beta(3, 3, size),
    "skewed": lambda luck, size: luck.beta(1, 5, size),
    "a third fail": lambda luck, size: luck.beta(8, 3, size) * (luck.random(size) > 1 / 3),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("seeds", "least"), [(5, 0.9), (10, 0.92), (20, 0.92)])
def test_intervals_cover_the_truth(shape, seeds, least):
    luck, draw, trials = np.random.default_rng(3), SHAPES[shape], 500
    many, rivals = draw(luck, 200_000), luck.beta(2, 3, 200_000)
    truths = stats.trim_mean(many, 0.25), (many > rivals).mean(), many.mean()
    covered = np.zeros(3)
    for trial in range(trials):
        sample = draw(luck, seeds)
        found = (
            iqm(sample, trial),
            improvement(sample, luck.beta(2, 3, seeds), trial),
            rate(luck.binomial(20, sample) / 20),
        )
        covered += [
            each.low <= truth <= each.high for each, truth in zip(found, truths, strict=True)
        ]
    print(f"{shape}, {seeds} seeds: IQM, P(better) and pass rate cover {covered / trials}")
    assert min(covered / trials) >= least


def test_equal_variants_are_seldom_told_apart():
    luck, trials, alarms = np.random.default_rng(4), 300, 0
    for _ in range(trials):
        runs = [run for name in "xyz" for run in group(name, luck.integers(0, 30, 6).tolist())]
        alarms += any(pair["verdict"] != NOT_DISTINGUISHABLE for pair in tables(runs)["pairs"])
    print(f"{alarms} false alarms in {trials} studies")
    assert alarms / trials <= 0.05
