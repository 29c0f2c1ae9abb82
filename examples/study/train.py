"""Three algorithms on three environments, five seeds each, from one command to the table.

python examples/study/train.py [KEY=VALUE]...

Each algorithm has one set of settings for all three environments. Stop it and run it again at will.
"""

import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import torch
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from audit.sb3 import AuditCallback

GAMES = {"cartpole": "CartPole-v1", "acrobot": "Acrobot-v1", "mountaincar": "MountainCar-v0"}
METHODS = {
    "a2c": (A2C, {}),
    "dqn": (
        DQN,
        {
            "learning_rate": 2e-3,
            "batch_size": 128,
            "buffer_size": 50_000,
            "learning_starts": 1000,
            "train_freq": 2,
            "gradient_steps": 4,
            "target_update_interval": 500,
            "exploration_fraction": 0.2,
        },
    ),
    "ppo": (PPO, {"learning_rate": 1e-3, "n_steps": 64, "batch_size": 128, "gae_lambda": 0.98}),
}


def train(job):
    seed, game, method = job
    torch.set_num_threads(1)
    algorithm, settings = METHODS[method]
    env = VecNormalize(make_vec_env(GAMES[game], n_envs=8, seed=seed))
    model = algorithm("MlpPolicy", env, seed=seed, **settings)
    declaration = Path(__file__).with_name(f"{game}.yaml")
    callback = AuditCallback(declaration, variant=method, overrides=sys.argv[1:])
    model.learn(100_000, callback=callback)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        list(pool.map(train, product(range(1, 6), GAMES, METHODS)))
    subprocess.run([sys.executable, "-m", "audit", "compare", "runs", "--out", "table"], check=True)
