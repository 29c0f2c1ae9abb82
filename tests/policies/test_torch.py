"""A torch network's policy file plays as the network does in its own training environment."""

import warnings
from zlib import crc32

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from torch import nn
from torch.distributions import Categorical, Normal

import audit
from audit.policies.actors import PolicyError
from audit.policies.training_layers import outermost
from tests.policies.making import exported, played


class Switches(gymnasium.Env):
    """Dict observations with an image, and the action space that is asked for."""

    def __init__(self, actions):
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (8, 8, 3), np.uint8), level=spaces.Discrete(5)
        )
        self.action_space = {
            "multi": spaces.MultiDiscrete([3, 4], start=[1, -1]),
            "binary": spaces.MultiBinary(3),
            "text": spaces.Text(3),
        }[actions]

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


gymnasium.register("Switches-v0", Switches, max_episode_steps=30, disable_env_checker=True)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def live(env, act, steps=60):
    """What reaches the environment when the user's own code plays it."""
    actions, step = [], env.unwrapped.step
    env.unwrapped.step = lambda action: actions.append(action) or step(action)
    (seen, _), over = env.reset(seed=3), False
    while not over and len(actions) < steps:
        with torch.no_grad():
            seen, _, *ends, _ = env.step(act(seen))
        over = any(ends)
    return np.array(actions[:steps])


def batch(seen):
    return torch.tensor(np.array(seen), dtype=torch.float32)[None]


def test_q_values_are_played_greedily_and_the_module_is_left_as_it_was():
    network = nn.Sequential(nn.Linear(6, 16), nn.BatchNorm1d(16), nn.Dropout(), nn.Linear(16, 3))
    network[3].weight.data *= 20
    network[0].bias.data *= 0
    network[0].weight.data[:, :4] = 0
    state = torch.get_rng_state()
    file = exported(audit.Network(network), "Acrobot-v1")
    assert all(each.training for each in network.modules())
    assert torch.equal(state, torch.get_rng_state())
    assert file.data == exported(audit.Network(network), "Acrobot-v1").data
    assert b"test_torch" not in file.data
    assert b"site-packages" not in file.data
    network.eval()
    expected = live(gymnasium.make("Acrobot-v1"), lambda seen: int(network(batch(seen)).argmax()))
    assert len(set(expected)) > 1
    assert np.array_equal(played(file, "Acrobot-v1"), expected)


def test_a_function_that_gives_a_distribution_is_sampled_by_the_seed():
    table = nn.Embedding(16, 4)
    policy = audit.Network(lambda seen: Categorical(logits=table(seen)), sample=True)
    file = exported(policy, "FrozenLake-v1")
    actor = file(0)
    shares = np.bincount([actor(5) for _ in range(4000)]) / 4000
    assert shares == pytest.approx(table.weight[5].softmax(0).detach().numpy(), abs=0.03)
    first, again, other = ([a(5) for _ in range(40)] for a in (file(1), file(1), file(2)))
    assert first == again != other


def test_probabilities_are_sampled_as_such():
    network = audit.Network(
        lambda seen: (0 * seen[:, :2] + torch.tensor([0, 4])).softmax(1), sample=True
    )
    actor = exported(network, "CartPole-v1")(1)
    assert np.mean([actor(np.zeros(4)) for _ in range(1000)]) == pytest.approx(0.982, abs=0.015)


def test_normalised_and_clipped_observations_and_rescaled_actions():
    env = wrappers.RescaleAction(gymnasium.make("Pendulum-v1"), np.float32(-1), np.float32(1))
    env = wrappers.FlattenObservation(wrappers.FrameStackObservation(wrappers.ClipAction(env), 2))
    normaliser = wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(env))
    env = wrappers.TransformObservation(
        normaliser, lambda seen: np.clip(seen, -1, 1), normaliser.observation_space
    )
    live(env, lambda seen: np.ones(1))
    normaliser.update_running_mean = False
    network = nn.Linear(6, 1)
    network.weight.data *= 3
    file = exported(audit.Network(network, env=wrappers.NormalizeReward(env)), "Pendulum-v1")
    names = [each["name"] for each in file.description["wrappers"]]
    assert names == ["RescaleAction", "ClipAction", "FrameStackObservation", "FlattenObservation"]
    expected = live(env, lambda seen: network(batch(seen))[0].numpy())
    assert played(file, "Pendulum-v1") == pytest.approx(expected, abs=1e-4)


def test_a_normal_distribution_is_sampled_and_squashed():
    mean = nn.Linear(3, 1)
    policy = audit.Network(lambda seen: Normal(mean(seen), 0.3), sample=True, squash=True)
    actor = exported(policy, "Pendulum-v1")(0)
    drawn = np.arctanh(np.array([actor(np.zeros(3)) for _ in range(3000)]) / 2)
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean.bias.item(), 0.3), abs=0.02)


def test_a_recurrent_network_begins_with_its_own_memory():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = nn.LSTMCell(3, 8), nn.Linear(8, 1)

        def forward(self, seen, memory):
            memory = self.cell(seen, memory)
            return self.head(memory[0]), memory

    network, first = Recurrent(), (torch.randn(1, 8), torch.randn(1, 8))
    file, memory = exported(audit.Network(network, memory=first), "Pendulum-v1"), first

    def act(seen):
        nonlocal memory
        action, memory = network(batch(seen), memory)
        return action[0].numpy()

    expected = live(gymnasium.make("Pendulum-v1"), act)
    for _ in range(2):
        assert played(file, "Pendulum-v1") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("actions", ["multi", "binary"])
def test_dict_observations_with_an_image_and_actions_in_parts(actions):
    convolution, levels = nn.Conv2d(3, 7, 8), nn.Embedding(5, 7)

    def scores(seen):
        image = seen["image"].permute(0, 3, 1, 2) / 255
        return (convolution(image).flatten(1) + levels(seen["level"]))[:, : 7 - 4 * binary]

    def act(seen):
        logits = scores({"image": batch(seen["image"]), "level": torch.tensor([seen["level"]])})[0]
        return (
            (logits > 0).numpy() if binary else [logits[:3].argmax() + 1, logits[3:].argmax() - 1]
        )

    binary = actions == "binary"
    file = exported(audit.Network(scores), "Switches-v0", actions=actions)
    expected = live(gymnasium.make("Switches-v0", actions=actions), act)
    assert np.array_equal(played(file, "Switches-v0", actions=actions), expected)


def test_a_tuple_of_choices_is_read_as_whole_numbers():
    policy = audit.Network(lambda seen: torch.stack((seen[:, 0] - 16.5, seen[:, 0] * 0.0), 1))
    actor = exported(policy, "Blackjack-v1", max_episode_steps=9)(0)
    assert (actor((20, 3, 0)), actor((12, 3, 0))) == (0, 1)


@pytest.mark.parametrize("kind", [gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv])
def test_the_wrappers_inside_and_outside_a_vector_are_found(kind):
    def member():
        return wrappers.FrameStackObservation(gymnasium.make("CartPole-v1"), 3)

    inner = kind([member] * 2)
    outer = wrappers.vector.NormalizeObservation(wrappers.vector.FlattenObservation(inner))
    outer.reset(seed=1)
    assert outermost(inner) is outer
    file = exported(audit.Network(lambda seen: seen[:, -2:], env=outer), "CartPole-v1")
    outer.close()
    statistics = outer.obs_rms
    expected = (1 - statistics.mean) / np.sqrt(statistics.var + 1e-8)
    assert file(0).scores(np.ones(12)) == pytest.approx(expected[-2:], rel=1e-4)


def doubled():
    env = gymnasium.make("CartPole-v1")
    return wrappers.TransformObservation(env, lambda seen: 2 * seen, env.observation_space)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (lambda x: x[:, :2] if x.sum() > 0 else x[:, 2:], {}, "cannot be exported to ONNX"),
        (lambda x: x[:, :2] * crc32(x.numpy().tobytes()), {}, "cannot be exported"),
        (lambda x: x[:, :2] + torch.randn(2), {}, "draws random numbers"),
        (lambda x: x.argmax(1), {}, "not the chosen action"),
        (nn.Linear(5, 2), {}, r"given \(1, 4\), raised RuntimeError"),
        (nn.Linear(4, 3), {}, "gives 3 scores, where its actions need 2"),
        (nn.Linear(4, 2), {"env": doubled()}, "TransformObservation changes what the network sees"),
    ],
)
def test_what_cannot_be_a_policy_file_is_named_and_nothing_is_printed(
    source, options, message, capfd
):
    with warnings.catch_warnings(action="error"), pytest.raises(PolicyError, match=message):
        exported(audit.Network(source, **options), "CartPole-v1")
    assert capfd.readouterr() == ("", "")


def test_a_network_with_a_hidden_state_is_not_what_its_graph_computes():
    calls = []

    def counting(seen):
        calls.append(None)
        return seen[:, :2] * len(calls)

    with pytest.raises(PolicyError, match="does not give what the live one does"):
        exported(audit.Network(counting), "CartPole-v1")


def test_a_logarithm_is_no_deviation_and_text_is_no_action():
    policy = audit.Network(lambda seen: (seen[:, :1], torch.zeros(1)), sample=True)
    with pytest.raises(PolicyError, match="0 as a standard deviation"):
        played(exported(policy, "Pendulum-v1"), "Pendulum-v1")
    with pytest.raises(PolicyError, match="cannot choose actions in Text"):
        exported(policy, "Switches-v0", actions="text")
