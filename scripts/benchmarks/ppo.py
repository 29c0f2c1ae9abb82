"""Measures our recurrent PPO beside sb3-contrib's RecurrentPPO, in speed and in learning.

python -m scripts.benchmarks.ppo [--actions N] [--seeds N]

Both get the ppo agent's default settings with no annealing, the same game, sights and reward, the
same layers and every core. RecurrentPPO's memory is an LSTM, shared by actor and critic, where ours
is a GRU of the same size that the heads can also look past. It runs in whichever of its three
arrangements of processes and threads is quickest in a short trial. Our time includes the ledger,
checkpoints and the replay of discoveries. Start-up and exams are left out of both. For each seed,
the two take turns.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor
from torch import nn

from audit.agents.network import PATCH
from audit.base.hashing import cores
from audit.envs.gameboy.sights import SHAPES
from audit.envs.gameboy.steps import ACTIONS, MAX_IDLE
from audit.exams.run_record import read_record
from audit.kanto import KantoRedEnv
from audit.record.folder import RunFolder
from audit.record.metrics import series_of
from audit.runner.context import Context
from audit.runner.jobs import Job
from audit.studies.variants import load_variants
from scripts.benchmarks._training import declare
from scripts.benchmarks._turns import take_turns

TARGET = 3.0
TRIAL = 3072
ARRANGEMENTS = {
    "one process, one thread": (DummyVecEnv, 1),
    "one process, a thread for each core": (DummyVecEnv, cores()),
    "a process for each lane": (SubprocVecEnv, cores()),
}


class Layers(BaseFeaturesExtractor):
    def __init__(self, space, channels, hidden):
        frames, height, width = SHAPES["pixels"]
        super().__init__(space, hidden + ACTIONS * SHAPES["recent_actions"][0])
        self.screen = nn.Sequential(
            nn.Conv2d(frames, channels, PATCH, PATCH),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(channels * (height // PATCH) * (width // PATCH), hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
        )

    def forward(self, seen):
        return torch.cat((self.screen(1 - 2 * seen["screens"]), seen["recent_actions"]), 1)


def make_env(reward, episode):
    sees = ["pixels", "recent_actions"]
    env = KantoRedEnv(sees=sees, reward_fn=reward, max_idle=MAX_IDLE, max_steps=episode)
    screens = gymnasium.spaces.Box(0, 255, SHAPES["pixels"], np.uint8)
    space = gymnasium.spaces.Dict({**env.observation_space, "screens": screens})
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: seen | {"screens": seen["screens"][-2:]}, space
    )


def ours(experiment, seed, actions):
    """When training began and ended, its actions, and each episode's last action and return."""
    folder = RunFolder(experiment.path.parent / f"seed-{seed}")
    if failure := Job(experiment, seed, folder, pause_at=actions).execute(Context()):
        raise failure
    end, record = time.monotonic(), read_record(folder)
    returns = [
        point
        for entry, _ in folder.entries(folder.read_history(), "metrics")
        for name, steps, values in series_of(entry)
        if name == "episode_return"
        for point in zip(steps, values, strict=True)
    ]
    return end - record.seconds, end, record.actions, returns


def theirs(experiment, seed, actions, arrangement):
    settings, (vector, threads) = experiment.declaration.agent, ARRANGEMENTS[arrangement]
    torch.set_num_threads(threads)
    maker = partial(make_env, dict(experiment.declaration.reward), settings["episode"])
    env = VecMonitor(vector([maker] * settings["lanes"]))
    model = RecurrentPPO(
        "MultiInputLstmPolicy",
        env,
        learning_rate=settings["learning_rate"],
        n_steps=settings["rollout"],
        batch_size=settings["rollout"] * settings["lanes"] // settings["minibatches"],
        n_epochs=settings["epochs"],
        gamma=settings["gamma"],
        gae_lambda=settings["gae_lambda"],
        clip_range=settings["clip"],
        ent_coef=settings["entropy"],
        vf_coef=settings["value"],
        max_grad_norm=settings["max_grad_norm"],
        policy_kwargs={
            "features_extractor_class": Layers,
            "features_extractor_kwargs": {key: settings[key] for key in ("channels", "hidden")},
            "lstm_hidden_size": settings["memory"],
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": [],
        },
        seed=seed,
        device="cpu",
    )
    returns = []

    def note(local, _):
        ended = (info["episode"]["r"] for info in local["infos"] if "episode" in info)
        returns.extend((model.num_timesteps, float(each)) for each in ended)
        return True

    start = time.monotonic()
    model.learn(actions, callback=note)
    end = time.monotonic()
    env.close()
    return start, end, model.num_timesteps, returns


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--actions", type=int, default=40_960, help="for each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--side", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        path, seed, side = options.side
        train = ours if side == "ours" else partial(theirs, arrangement=side)
        print(json.dumps(train(load_variants(Path(path))[0], int(seed), options.actions)))
        return 0
    os.environ["AUDIT_MLFLOW"] = "off"
    rates, scores = {"ours": [], "theirs": []}, {"ours": [], "theirs": []}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SB3_LOGDIR"] = folder
        path, trials = declare(Path(folder), options.actions), {}
        for name in ARRANGEMENTS:
            start, end, played, _ = theirs(load_variants(path)[0], 0, TRIAL, name)
            trials[name] = played / (end - start)
            print(f"RecurrentPPO with {name}: {trials[name]:,.0f} actions a second", flush=True)
        sides = {"ours": "ours", "theirs": max(trials, key=trials.get)}
        command = [sys.executable, "-m", __spec__.name, "--actions", str(options.actions), "--side"]
        for seed in range(1, options.seeds + 1):
            commands = {side: [*command, path, str(seed), how] for side, how in sides.items()}
            for side, ran in take_turns(commands, shares={"theirs": 2}).items():
                start, end, played, returns = json.loads(ran.printed)
                rate = played / ran.seconds(start, end)
                score = statistics.mean(r for at, r in returns if at > options.actions / 2)
                rates[side].append(rate)
                scores[side].append(score)
                print(f"seed {seed}, {side}: {rate:,.0f} a second, return {score:.2f}", flush=True)
    ratio = statistics.median(a / b for a, b in zip(rates["ours"], rates["theirs"], strict=True))
    our_score, their_score = map(statistics.mean, scores.values())
    fast, learns = ratio >= TARGET, our_score >= their_score
    print(f"actions a second: {ratio:.2f} times (target: {TARGET}) {'met' if fast else 'MISSED'}")
    print(
        f"mean return in the second half: {our_score:.2f} against {their_score:.2f} "
        f"(target: no worse) {'met' if learns else 'MISSED'}"
    )
    return 0 if fast and learns else 1


if __name__ == "__main__":
    sys.exit(main())
