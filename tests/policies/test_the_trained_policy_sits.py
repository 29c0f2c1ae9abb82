"""What sits an exam is what was trained, and its control is what training began with."""

from collections import defaultdict

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.vector import AsyncVectorEnv
from gymnasium.wrappers import NormalizeObservation, TimeLimit
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import audit
from audit.policies.actors import PolicyError
from audit.policies.torch_export import modules_of
from audit.policies.training_env import read_pipeline
from audit.sb3 import AuditCallback

DECLARATION = {
    "name": "same",
    "question": "Is it the same?",
    "game": {"gymnasium": "CartPole-v1", "options": {"max_episode_steps": 60}},
    "agent": {"kind": "external"},
    "budget": {"actions": 1000},
    "exams": {"attempts": 4, "share": 0},
}
EXPERT = torch.tensor([[0, 0, 0, 0], [0.05, 0.2, 3, 1]])


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pole():
    return gymnasium.make("CartPole-v1", max_episode_steps=60)


def linear(weights=0 * EXPERT):
    network = torch.nn.Linear(4, 2, bias=False)
    network.weight.data.copy_(weights)
    return network


def greedy(network):
    return lambda seen: int(network(torch.as_tensor(seen)).argmax())


def play(env, policy):
    seen, over = env.reset(seed=0)[0], False
    while not over:
        seen, _, *ends, _ = env.step(policy(seen))
        over = any(ends)


class Halved:
    """A wrapper of no library's."""

    def __init__(self, env):
        self.env = env

    def reset(self, **options):
        seen, info = self.env.reset(**options)
        return seen / 2, info

    def step(self, action):
        seen, *rest = self.env.step(action)
        return seen / 2, *rest


@pytest.mark.parametrize("wrapper", [NormalizeObservation, Halved])
def test_the_wrappers_are_those_of_the_environment_that_was_played_in_the_end(wrapper):
    def program(run):
        _, env = run.record(pole()), run.record(pole())
        run.track(model=None)
        for _ in run.loop(range(1), lambda seen: 0):
            play(wrapper(env), lambda seen: 0)

    with pytest.raises(PolicyError, match="wrappers"), audit.start(DECLARATION) as run:
        program(run)


def test_a_busy_environment_for_evaluation_does_not_take_trainings_wrappers_away():
    def program(run):
        env, plain = NormalizeObservation(run.record(pole())), run.record(pole())
        run.track(model=None)
        for each in (env, plain, plain):
            play(each, lambda seen: 0)
        run.finish(audit.Network(linear()))

    with pytest.raises(PolicyError, match="different wrappers"), audit.start(DECLARATION) as run:
        program(run)


def test_a_collector_and_a_second_harmless_wrapper_are_let_be():
    class Collector:
        def __init__(self, env):
            self.env = env

        def reset(self):
            self.env.reset()

        def step(self, epsilon):
            self.env.step(int(epsilon))

    with audit.start(DECLARATION) as run:
        env = run.record(pole())
        held = [Collector(env)]
        run.track(model=None)
        for _ in run.loop(range(1), lambda seen: 0):
            held += [TimeLimit(env, 99), TimeLimit(env, 99)]
    assert run.finished


def test_wrappers_are_found_in_a_worker_whose_environment_has_no_spec():
    env = SubprocVecEnv([lambda: NormalizeObservation(TimeLimit(CartPoleEnv(), 60))], "forkserver")
    try:
        assert [type(each).__name__ for each in read_pipeline(env).steps] == ["Normalize"]
    finally:
        env.close()


@pytest.mark.parametrize("vector", [SubprocVecEnv, AsyncVectorEnv])
def test_closing_the_workers_does_not_hide_their_wrappers(vector):
    def program(run):
        env = run.record(vector([lambda: NormalizeObservation(pole())]))
        run.track(model=None)
        env.reset()
        env.step(np.zeros(1, int))
        env.close()
        run.finish(lambda seen: 0)

    with pytest.raises(PolicyError, match="wrappers"), audit.start(DECLARATION) as run:
        program(run)


def test_sb3_is_not_examined_without_its_normalisation():
    masked = ActionMasker(NormalizeObservation(pole()), lambda env: np.ones(2, bool))
    with pytest.raises(PolicyError, match="masks"):
        MaskablePPO("MlpPolicy", masked).learn(1, callback=AuditCallback(DECLARATION, 1))
    model = PPO("MlpPolicy", VecNormalize(make_vec_env(pole)))
    callback = AuditCallback(DECLARATION, 2, policy=lambda seen: model.predict(seen)[0])
    with pytest.raises(PolicyError, match="wrappers"):
        model.learn(1, callback=callback)


def test_the_modules_of_a_plain_agent_are_exported_as_for_play():
    class Agent:
        def __init__(self):
            self.network = torch.nn.Dropout()

        def scores(self, seen):
            return self.network(seen)

    agent = Agent()
    assert modules_of(agent.scores) == modules_of(lambda x: agent.scores(x)) == [agent.network]


def test_an_untracked_copy_is_refused_and_its_training_is_then_examined_in_a_fork():
    def program(mended):
        network, best = linear(), linear()
        with audit.start(DECLARATION, settings={"mended": mended}, if_changed="fork") as run:
            env = run.record(pole())
            run.track(model=network)
            for turn in run.loop(range(2)):
                play(env, greedy(network))
                best.load_state_dict(network.state_dict())
                network.weight.data.copy_(-EXPERT if turn else EXPERT)
            if mended:
                network.load_state_dict(best.state_dict())
            return run.finish(audit.Network(network if mended else best))

    with pytest.raises(PolicyError, match="no part of the tracked model"):
        program(mended=False)
    assert program(mended=True)["retention"]


def test_weights_that_are_written_past_torchs_count_are_not_taken_for_learned():
    with audit.start(DECLARATION) as run:
        run.track(model=(network := linear()))
        network.weight.data.copy_(EXPERT)
        with pytest.raises(audit.AuditError, match="after track"):
            run.keep_going()
        network.weight.data.zero_()


def test_an_average_that_begins_as_ready_made_weights_has_those_as_its_control():
    def program(fails):
        network, average = linear(EXPERT), linear()
        with audit.start(DECLARATION) as run:
            env = run.record(pole())
            run.track(model=network, average=average)
            average.load_state_dict(network.state_dict())
            for turn in run.loop(range(3)):
                play(env, greedy(network))
                network.weight.data *= 1.001
                run.checkpoint()
                assert turn != fails
            run.finish(greedy(average))
        return run.reasons["retention"]

    with pytest.raises(AssertionError):
        program(fails=2)
    assert program(fails=None).startswith("no better than its untrained self")


def test_a_log_beside_a_table_is_not_taken_for_the_model():
    with pytest.raises(audit.AuditError, match="the table q"), audit.start(DECLARATION) as run:
        run.track(q=defaultdict(float), returns=np.zeros(9))


@pytest.mark.parametrize("sign", [1, -1])
def test_an_exam_far_below_training_is_pointed_out(sign, capsys):
    with audit.start(DECLARATION) as run:
        env = run.record(pole())
        run.track(model=None)
        for _ in range(5):
            play(env, greedy(linear(EXPERT)))
        run.finish(greedy(linear(sign * EXPERT)))
    assert ("training's last episodes averaged 60" in capsys.readouterr().err) == (sign < 0)
