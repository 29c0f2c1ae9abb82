"""Stable-Baselines3's PPO on the practice cartridge. The callback is all that playaudit adds.

python examples/sb3/train.py [KEY=VALUE]...
audit publish runs --out evidence --weights
"""

import sys
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from audit.kanto import KantoRedEnv
from audit.sb3 import AuditCallback

reward = {"milestone": 1, "tile": 0.02}
options = {"sees": ["screens"], "reward_fn": reward, "max_idle": 255, "max_steps": 128}
env = make_vec_env(KantoRedEnv, n_envs=8, seed=1, env_kwargs=options)
model = PPO("MultiInputPolicy", env, n_steps=32, n_epochs=2, gamma=0.95, ent_coef=0.02, seed=1)

callback = AuditCallback(Path(__file__).with_name("experiment.yaml"), overrides=sys.argv[1:])
model.learn(30_000, callback=callback)
print(callback.run.claims, callback.run.path)
