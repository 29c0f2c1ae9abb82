"""A user's wrapper is left out of a policy file only if the network cannot tell."""

from contextlib import closing

import gymnasium
import pytest
import torch
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers import FrameStackObservation, TransformObservation
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnvWrapper

import audit
from audit.policies.actors import PolicyError
from audit.policies.training_env import read_pipeline
from audit.policies.training_layers import outermost
from tests.policies.making import exported, played


class Shaping(gymnasium.Wrapper):
    def reset(self, **options):
        self.steps = 0
        return self.env.reset(**options)

    def step(self, action):
        seen, reward, terminated, truncated, info = super().step(action)
        reward -= abs(seen[0])
        if terminated:
            return seen, -10, True, truncated, info
        return seen, reward, terminated, truncated, info


class Logging(Shaping):
    def step(self, action):
        result = self.env.step(action)
        self.steps += 1
        return result


class Scaling(gymnasium.Wrapper):
    def step(self, action):
        seen, *rest = self.env.step(action)
        return 2 * seen, *rest


class Masking(gymnasium.Wrapper):
    def reset(self, **options):
        seen, info = self.env.reset(**options)
        seen[1] = 0
        return seen, info


class Mirroring(gymnasium.Wrapper):
    def step(self, action):
        action = 1 - action
        return self.env.step(action)


class Skipping(gymnasium.Wrapper):
    def step(self, action):
        for _ in range(4):
            result = self.env.step(action)
        return result


class Inheriting(Scaling):
    def step(self, action):
        return super().step(action)


class Extending(gymnasium.wrappers.MaxAndSkipObservation):
    pass


class VectorScaling(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        seen, rewards, dones, infos = self.venv.step_wait()
        seen *= 2
        return seen, rewards, dones, infos


@pytest.mark.parametrize("wrapper", [Shaping, Logging])
def test_one_that_changes_only_rewards_or_logs_is_left_out(wrapper):
    assert read_pipeline(wrapper(gymnasium.make("CartPole-v1"))).wrappers == []


@pytest.mark.parametrize("wrapper", [Scaling, Masking, Mirroring, Skipping, Inheriting, Extending])
def test_one_that_changes_observations_or_actions_is_refused_by_name(wrapper):
    with pytest.raises(PolicyError, match=f"the wrapper {wrapper.__name__} may change"):
        read_pipeline(wrapper(gymnasium.make("CartPole-v1")))


def test_so_is_one_around_a_vector():
    with pytest.raises(PolicyError, match="the wrapper VectorScaling may change"):
        read_pipeline(VectorScaling(make_vec_env("CartPole-v1")))


def test_so_is_one_in_another_process_whose_class_is_not_known_here():
    class Local(Scaling):
        pass

    env = make_vec_env("CartPole-v1", wrapper_class=Local, vec_env_cls=SubprocVecEnv)
    with closing(env), pytest.raises(PolicyError, match="the wrapper Local may change"):
        read_pipeline(env)


def test_those_around_a_vector_are_found_from_its_first_member():
    member = gymnasium.make("CartPole-v1")
    vector = gymnasium.vector.SyncVectorEnv([lambda: Shaping(member)])
    env = gymnasium.wrappers.vector.NormalizeObservation(vector)
    assert outermost(member) is env


def test_wrappers_that_the_environment_is_registered_with_are_the_tasks(monkeypatch):
    def make():
        return FrameStackObservation(TransformObservation(CartPoleEnv(), lambda x: -x, None), 2)

    spec = gymnasium.envs.registration.EnvSpec("Wrapped-v0", make, max_episode_steps=40)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    scores = torch.tensor([[0, 0, 0, 0], [-0.05, -0.2, -3, -1]]).T
    network = audit.Network(lambda seen: seen[:, 1] @ scores, env=gymnasium.make(spec.id))
    file = exported(network, spec.id)
    assert (file.description["wrappers"], len(played(file, spec.id))) == ([], 40)
