"""Re-examination allows for another processor's rounding, and for nothing more."""

import numpy as np
import pytest

from audit.policies.files import PolicyFile
from audit.policies.sampling import Choices
from tests.policies.making import episode_of, linear


@pytest.mark.parametrize(
    ("logits", "noise", "allowed"),
    [
        ([1.0, 1.00005, 0.0], None, {0, 1}),
        ([1.0, 1.001, 0.0], None, {1}),
        ([100.0, 100.005, 99.0], None, {0, 1}),
        ([0.0, 0.0, 0.0], [1 / 3 + 5e-5], {0, 1}),
        ([0.0, 0.0, 0.0], [1 / 3 + 1e-3], {1}),
        ([0.0, -np.inf, 0.0], [0.9], {2}),
    ],
)
def test_only_a_near_tie_may_go_either_way(logits, noise, allowed):
    head, scores = Choices([3], [0], []), np.array(logits)
    noise = noise and np.array(noise)
    assert head.choose(scores, noise) == max(allowed)
    assert {each for each in range(-1, 4) if head.nearly_chooses(scores, noise, each)} == allowed


def test_equal_scores_give_one_action_and_near_ties_are_few():
    file, tie = PolicyFile(linear([0] * 4)), np.zeros(2)
    assert [file.settle(tie, None, 0, recorded) for recorded in (0, 1, 0)] == [0, 1, 1]
    granted = [file.settle(tie + number * 1e-9, None, 0, 1) for number in range(1, 1000)]
    assert sum(granted) == 9


def test_a_continuous_action_may_differ_by_a_share_of_its_range():
    with episode_of("Pendulum-v1") as episode:
        one, near, far = (episode.move([torque]) for torque in (1.0, 1.0003, 1.0005))
        assert (episode.is_near(one, near, 1e-4), episode.is_near(one, far, 1e-4)) == (True, False)
