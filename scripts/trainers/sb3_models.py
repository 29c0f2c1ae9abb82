"""Trains one small Stable-Baselines3 model, and saves its weights.

python sb3_models.py CASE --total-steps N [--audit]
"""

import argparse
from contextlib import nullcontext

import gymnasium
import numpy as np
import sb3_contrib as contrib
import stable_baselines3 as sb3
import torch
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

POLE, PENDULUM, BITS = "CartPole-v1", "Pendulum-v1", "BitFlipping-v0"
HOPPER, BREAKOUT = "Hopper-v5", "ale_py:BreakoutNoFrameskip-v4"
GAMES = {"her": BITS, "maskable": "Taxi-v4", "mujoco": HOPPER, "atari": BREAKOUT}
GAMES |= dict.fromkeys(["ppo-sde", "sac", "td3", "ddpg", "tqc", "crossq"], PENDULUM)

ON = {"n_steps": 32, "batch_size": 32, "n_epochs": 2, "seed": 1}
OFF = {"learning_starts": 40, "batch_size": 16, "buffer_size": 300, "seed": 1}
SMALL = {"policy_kwargs": {"net_arch": [16]}}


def vector(name, count=2, **options):
    return make_vec_env(name, count, seed=1, **options)


def masked_taxi():
    def mask(env):
        return env.unwrapped.action_mask(env.unwrapped.s).astype(bool)

    return ActionMasker(gymnasium.make(GAMES["maskable"]), mask)


def in_workers():
    return vector(POLE, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"})


def atari():
    env = VecFrameStack(make_atari_env(BREAKOUT, 2, seed=1), 4)
    return sb3.PPO(
        "CnnPolicy", env, policy_kwargs={"features_extractor_kwargs": {"features_dim": 16}}, **ON
    )


def falling(progress):
    return 1e-3 * progress


MODELS = {
    "ppo": lambda: sb3.PPO(
        "MlpPolicy", VecFrameStack(VecNormalize(vector(POLE)), 3), falling, **ON
    ),
    "ppo-sde": lambda: sb3.PPO("MlpPolicy", vector(PENDULUM), use_sde=True, **ON),
    "ppo-workers": lambda: sb3.PPO("MlpPolicy", VecNormalize(in_workers()), **ON),
    "several-calls": lambda: sb3.PPO("MlpPolicy", POLE, **ON),
    "several-sittings": lambda: sb3.DQN("MlpPolicy", POLE, **OFF, **SMALL),
    "a2c": lambda: sb3.A2C("MlpPolicy", vector(POLE), seed=1),
    "dqn": lambda: sb3.DQN("MlpPolicy", POLE, target_update_interval=50, **OFF, **SMALL),
    "sac": lambda: sb3.SAC(
        "MlpPolicy", VecNormalize(vector(PENDULUM, 1)), use_sde=True, **OFF, **SMALL
    ),
    "td3": lambda: sb3.TD3(
        "MlpPolicy",
        vector(PENDULUM),
        action_noise=OrnsteinUhlenbeckActionNoise(np.zeros(1), np.ones(1)),
        **OFF,
        **SMALL,
    ),
    "ddpg": lambda: sb3.DDPG(
        "MlpPolicy",
        PENDULUM,
        action_noise=NormalActionNoise(np.zeros(1), np.ones(1)),
        **OFF,
        **SMALL,
    ),
    "her": lambda: sb3.DQN(
        "MultiInputPolicy", BITS, replay_buffer_class=sb3.HerReplayBuffer, **OFF, **SMALL
    ),
    "recurrent": lambda: contrib.RecurrentPPO(
        "MlpLstmPolicy", vector(POLE), policy_kwargs={"lstm_hidden_size": 8}, **ON
    ),
    "maskable": lambda: contrib.MaskablePPO("MlpPolicy", masked_taxi(), **ON),
    "trpo": lambda: contrib.TRPO("MlpPolicy", POLE, n_steps=32, batch_size=32, seed=1),
    "qrdqn": lambda: contrib.QRDQN("MlpPolicy", POLE, **OFF, **SMALL),
    "tqc": lambda: contrib.TQC("MlpPolicy", PENDULUM, **OFF, **SMALL),
    "crossq": lambda: contrib.CrossQ("MlpPolicy", PENDULUM, **OFF, **SMALL),
    "ars": lambda: contrib.ARS(
        "LinearPolicy", VecNormalize(vector(POLE, 1)), n_delta=2, delta_std=0.001, seed=1
    ),
    "mujoco": lambda: sb3.SAC("MlpPolicy", HOPPER, **OFF, **SMALL),
    "atari": atari,
}


class RaisingEntropy(BaseCallback):
    """Its own state steers the training."""

    def _on_step(self):
        self.model.ent_coef = 1e-4 * self.n_calls
        return True


def declaration(case):
    return {
        "name": case,
        "question": "Does it resume exactly?",
        "game": {"gymnasium": GAMES.get(case, POLE)},
        "agent": {"kind": "external"},
        "budget": {"actions": 1_000_000},
        "checkpoints": {"every": 50},
        "exams": {"attempts": 1, "final_attempts": 1, "every": 200},
    }


def main(case, steps, audited):
    torch.set_num_threads(1)
    model, callbacks = MODELS[case](), []
    if case == "ppo":
        judged_on = VecFrameStack(VecNormalize(vector(POLE, 1), training=False), 3)
        callbacks = [RaisingEntropy(), EvalCallback(judged_on, eval_freq=70, verbose=0)]
    if case == "ppo-workers":  # its sampling draws from torch as often as its episodes are long
        judged_on = VecNormalize(in_workers(), training=False)
        callbacks = [EvalCallback(judged_on, eval_freq=40, deterministic=False, verbose=0)]
    if audited:
        from audit.sb3 import AuditCallback

        callbacks.insert(len(callbacks) // 2, callback := AuditCallback(declaration(case)))
    calls = 3 if case.startswith("several") else 1
    with callback if audited and case == "several-calls" else nullcontext():
        for call in range(calls):
            model.learn(steps // calls, callbacks, reset_num_timesteps=call != 1)
    torch.save(model.policy.state_dict(), "weights.pt")
    model.save("model.zip")
    model.env.close()


if BITS not in gymnasium.registry:
    flipping = "stable_baselines3.common.envs:BitFlippingEnv"
    gymnasium.register(BITS, flipping, max_episode_steps=6, kwargs={"n_bits": 6})

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", choices=MODELS)
    parser.add_argument("--total-steps", type=int, default=384)
    parser.add_argument("--audit", action="store_true")
    arguments = parser.parse_args()
    main(arguments.case, arguments.total_steps, arguments.audit)
