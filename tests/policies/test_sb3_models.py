"""A Stable-Baselines3 model's policy file plays as `predict` does in the model's own VecEnv."""

import ale_py
import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import audit
from audit.policies import atari
from audit.policies.actors import PolicyError
from tests.policies.making import exported, played

gymnasium.register_envs(ale_py)
BREAKOUT = "BreakoutNoFrameskip-v4"


def shaken(model):
    """A new policy's scores are nearly equal, and would hide a wrong observation."""
    with torch.no_grad():
        for name, weights in model.policy.named_parameters():
            if "action_net.weight" in name:
                weights *= 100
            elif name.startswith("q_net") and "bias" in name:
                weights *= 0
    return model


def predicted(model, steps=60):
    """What reaches the first environment, in its first whole episode."""
    env, actions, memory, begins = model.get_env(), [], None, np.ones(1, bool)
    inner = env.unwrapped.envs[0].unwrapped
    step = inner.step
    inner.step = lambda action: actions.append(action) or step(action)
    env.seed(3)
    seen, infos = env.reset(), [{}]
    while len(actions) < steps and "episode" not in infos[0]:
        action, memory = model.predict(seen, memory, begins, deterministic=True)
        seen, _, begins, infos = env.step(action)
    return np.array(actions[:steps])


SMALL = {"buffer_size": 10}


@pytest.mark.parametrize(
    ("kind", "name", "settings"),
    [
        (PPO, "Acrobot-v1", {"policy_kwargs": {"share_features_extractor": False}}),
        (A2C, "Pendulum-v1", {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        (RecurrentPPO, "Pendulum-v1", {"policy_kwargs": {"lstm_hidden_size": 8}}),
        (DQN, "Acrobot-v1", SMALL | {"policy_kwargs": {"activation_fn": torch.nn.Tanh}}),
        (QRDQN, "Acrobot-v1", SMALL),
        (SAC, "Pendulum-v1", SMALL),
        (TD3, "Pendulum-v1", SMALL),
    ],
)
def test_each_kind_with_normalised_and_stacked_observations(kind, name, settings):
    normaliser = VecNormalize(make_vec_env(name, 1, seed=0), clip_obs=1.5)
    env = VecFrameStack(normaliser, 2)
    env.reset()
    for number in range(50):
        env.action_space.seed(number)
        env.step(np.array([env.action_space.sample()]))
    normaliser.training = False
    policy = "MlpLstmPolicy" if kind is RecurrentPPO else "MlpPolicy"
    model = shaken(kind(policy, env, seed=1, **settings))
    expected = predicted(model)
    assert len(np.unique(expected)) > 1
    assert played(exported(audit.Network(model), name), name) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", [PPO, SAC])
@pytest.mark.parametrize("use_sde", [False, True])
def test_samples_have_the_spread_of_the_models_own(kind, use_sde):
    model = kind(
        "MlpPolicy", "Pendulum-v1", use_sde=use_sde, seed=1, **(SMALL if kind is SAC else {})
    )
    seen, own = np.float32([0.6, 0.8, 1.0]), []
    for _ in range(600):
        if use_sde:
            model.policy.reset_noise(1)
        own.append(model.predict(seen)[0])
    actor = exported(audit.Network(model, sample=True), "Pendulum-v1")(0)
    ours = [actor(seen) for _ in range(3000)]
    assert np.std(ours) == pytest.approx(np.std(own), rel=0.1)
    assert np.mean(ours) == pytest.approx(np.mean(own), abs=0.15 * float(np.std(own)))


def test_atari_is_shown_frame_for_frame_as_in_training(monkeypatch):
    """Over lost lives. The wait at the start is random, so both are told to wait one frame."""
    env = make_atari_env(BREAKOUT, 1, wrapper_kwargs={"noop_max": 1})
    model = shaken(PPO("CnnPolicy", VecFrameStack(env, 4), seed=2, n_steps=2, batch_size=2))
    theirs, ours, predict = [], [], model.predict
    monkeypatch.setattr(
        model, "predict", lambda x, *a, **k: theirs.append(x[0, -1].copy()) or predict(x, *a, **k)
    )
    warp = atari.WarpFrame.observation
    monkeypatch.setattr(
        atari.WarpFrame, "observation", lambda *a: ours.append(warp(*a)) or ours[-1]
    )
    file, expected = exported(audit.Network(model), BREAKOUT), predicted(model, 400)
    assert [each["name"] for each in file.description["wrappers"]] == [
        *("NoopResetEnv", "MaxAndSkipObservation", "EpisodicLifeEnv", "FireResetEnv", "WarpFrame")
    ]
    assert np.array_equal(played(file, BREAKOUT, steps=400), expected)
    assert env.envs[0].unwrapped.ale.lives() < 4
    shown = {frame.tobytes() for frame in ours}
    assert all(frame.tobytes() in shown for frame in theirs)


def test_gymnasiums_atari_preprocessing_reads_the_emulator():
    def wrapped():
        env = gymnasium.wrappers.AtariPreprocessing(gymnasium.make(BREAKOUT), noop_max=0)
        return gymnasium.wrappers.FrameStackObservation(env, 4)

    model = shaken(PPO("CnnPolicy", wrapped(), seed=2, n_steps=2, batch_size=2))
    file = exported(audit.Network(model), BREAKOUT)
    assert np.array_equal(played(file, BREAKOUT, steps=200), predicted(model, 200))


def test_wrappers_in_other_processes_are_read():
    env = make_vec_env(
        "CartPole-v1",
        wrapper_class=gymnasium.wrappers.FrameStackObservation,
        wrapper_kwargs={"stack_size": 3},
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "fork"},
    )
    (wrapper,) = exported(audit.Network(A2C("MlpPolicy", env)), "CartPole-v1").description[
        "wrappers"
    ]
    env.close()
    assert (wrapper["name"], wrapper["arguments"]["stack_size"]) == ("FrameStackObservation", 3)


def test_a_policy_that_chooses_in_its_own_way_is_refused():
    class Contrary(ActorCriticPolicy):
        def _predict(self, observation, deterministic=False):
            return 1 - super()._predict(observation, deterministic)

    with pytest.raises(PolicyError, match="does not give what the live one does"):
        exported(audit.Network(shaken(A2C(Contrary, "CartPole-v1", seed=1))), "CartPole-v1")
