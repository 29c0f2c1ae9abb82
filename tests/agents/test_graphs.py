"""The graph of a built-in family computes what its network does."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from audit.agents import network
from audit.agents.contract import Setup
from audit.agents.evolution import network as evolved
from audit.agents.graphs import policy_file
from audit.agents.hindsight import with_goal
from audit.envs.gameboy.spaces import sight_spaces

SIZES = {"channels": 3, "hidden": 16, "memory": 8, "threads": 1, "temperature": 0.5}
EVALUATORS = pytest.mark.parametrize("evaluator", ["onnxruntime", "reference"])


def observations(sees):
    space = spaces.Dict({name: sight_spaces()[name] for name in sees}, seed=1)
    return [space.sample() for _ in range(12)]


@EVALUATORS
@pytest.mark.parametrize(("kind", "sees"), [("ppo", [*sight_spaces()]), ("hindsight", ["pixels"])])
def test_the_recurrent_network(kind, sees, evaluator):
    live = network.build_network(SIZES, sees, 1, frames=2 + (kind == "hindsight"))
    for weights in live.parameters():
        weights.data += 0.1 * torch.randn(weights.shape, generator=torch.Generator().manual_seed(1))
    model = network.save_tensors(live.state_dict().items())
    file = policy_file(Setup(SIZES | {"kind": kind}, tuple(sees), 0), model, evaluator)
    scoring, acting, state, draws = file(7), file(7), torch.zeros(1, 8), np.random.default_rng(7)
    for seen in observations(sees):
        shown = with_goal(seen) if kind == "hindsight" else seen
        inputs = network.to_inputs({name: array[None] for name, array in shown.items()})
        with torch.no_grad():
            logs, _, state = live(inputs, state, torch.ones(1, 1))
        logs = (logs[0] / 0.5).log_softmax(-1)
        scores = torch.tensor(scoring.scores(seen)).log_softmax(-1)
        assert scores.numpy() == pytest.approx(logs[0].numpy(), abs=1e-4)
        assert acting(seen) == network.sample(logs, draws)[0]  # as playaudit 0.1.0 drew them


@EVALUATORS
def test_the_evolved_network(evaluator):
    live = evolved.Network(3 * evolved.random_genome(8, np.random.default_rng(1)), 8)
    setup = Setup({"kind": "evolution", "hidden": 8}, ("pixels",), 0)
    actor, seen = policy_file(setup, live.save(), evaluator)(0), observations(["pixels"])
    expected = [live.press(evolved.tiles_of(each)) for each in seen]
    assert len(set(expected)) > 1
    assert list(map(actor, seen)) == expected
    with pytest.raises(ValueError, match="9 hidden units"):
        policy_file(Setup({"kind": "evolution", "hidden": 9}, ("pixels",), 0), live.save())
