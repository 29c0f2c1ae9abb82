"""A seeded part of scripts/benchmarks/calibration.py: programs whose truth is known."""

import pytest

from scripts.calibration.kinds import LEARNED_NOTHING
from scripts.calibration.runs import verdict
from scripts.calibration.tasks import BUILDING


@pytest.mark.parametrize("name", BUILDING)
def test_the_optimal_policy_earns_retention(name):
    result = verdict(name, "optimal", 1)
    assert result["retention"], result["reason"]


@pytest.mark.parametrize("kind", LEARNED_NOTHING)
@pytest.mark.parametrize("name", ["FrozenLake-v1", "CartPole-v1"])
def test_what_learned_nothing_does_not(name, kind):
    result = verdict(name, kind, 1)
    assert (result["retention"], "no better than" in result["reason"]) == (False, True)


@pytest.mark.parametrize("kind", ["trained", "weak"])
def test_a_real_learner_does_in_a_whole_sitting(kind):
    assert verdict("CartPole-v1", kind, 1, whole=True)["retention"]
