"""Measures re-examining a PPO run's final sitting on CartPole, against SB3's `evaluate_policy`.

python scripts/benchmarks/reexamine.py

Ours is the whole of `verify --reexamine` in a running process: hashes, replay, the workers' start
and the attempts of the policy and of the untrained and blind controls. SB3 plays as many steps as
those three did. Figures are medians of alternating rounds.
"""

import os
import statistics
import sys
import tempfile
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from audit.exams.controls import PLAYERS
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder
from audit.sb3 import AuditCallback
from audit.verify.levels import PASSED, Options
from audit.verify.paths import verify

DECLARATION = {
    "name": "bench",
    "question": "How fast?",
    "game": {"gymnasium": "CartPole-v1"},
    "agent": {"kind": "external"},
    "budget": {"actions": 20_000},
    "exams": {"share": 0},
}


def ours(run) -> float:
    start = time.perf_counter()
    if verify(run, Options(reexamine=True)).levels["re-examined"].standing != PASSED:
        sys.exit("it was not re-examined")
    return time.perf_counter() - start


def theirs(model, steps: int) -> float:
    start, played = time.perf_counter(), 0
    while played < steps:
        _, lengths = evaluate_policy(model, model.get_env(), 5, False, return_episode_rewards=True)
        played += sum(lengths)
    return (time.perf_counter() - start) * steps / played


def main() -> int:
    os.environ["AUDIT_MLFLOW"] = "off"
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as runs:
        callback = AuditCallback(DECLARATION, runs=runs)
        model = PPO("MlpPolicy", "CartPole-v1", seed=1).learn(20_000, callback=callback)
        record = read_record(RunFolder(callback.run.path))
        played = [each for each in record.final.attempts if PLAYERS[each.player].plays_policy]
        steps = sum(record.profile.count_actions(each.steps) for each in played)
        rounds = [(ours(callback.run.path), theirs(model, steps)) for _ in range(3)]
    own, baseline = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"re-examining {steps:,} steps: {own:.1f} s against {baseline:.1f} s; {own / baseline:.2f} "
        f"of the time (target: 1) {'met' if own <= baseline else 'MISSED'}"
    )
    return 0 if own <= baseline else 1


if __name__ == "__main__":
    sys.exit(main())
