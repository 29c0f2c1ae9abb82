"""Trains three models here, and re-examines their bundle with other arithmetic.

python scripts/other_processors.py [--aarch64 COMMAND]

The other processor is QEMU's Nehalem, which has neither AVX nor fused multiply-add, so onnxruntime,
NumPy and the C library all take other code paths. It needs `qemu-x86_64`. COMMAND starts an aarch64
Python that has playaudit. It uses the reference evaluator: onnxruntime crashes under QEMU there.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from audit.publish.publish import publish
from audit.sb3 import AuditCallback

MODELS = [  # with whether it plays greedily
    (PPO, "MlpPolicy", "CartPole-v1", True),
    (PPO, "MlpPolicy", "Pendulum-v1", False),
    (RecurrentPPO, "MlpLstmPolicy", "CartPole-v1", False),
]
ACTIONS = 6144
# Workers start `sys.executable`, and must be emulated too.
PROGRAM = "import sys; sys.executable = sys.argv.pop(1); from audit.cli import main; main()"


def make_bundle(home: Path) -> Path:
    for number, (kind, policy, game, greedy) in enumerate(MODELS):
        declaration = {
            "name": f"{kind.__name__.lower()}-{number}",
            "question": "Does it play the same elsewhere?",
            "game": {"gymnasium": game},
            "agent": {"kind": "external"},
            "budget": {"actions": ACTIONS},
            "exams": {"share": 0, "attempts": 5},
        }
        model = kind(policy, VecNormalize(make_vec_env(game, 4, seed=1)), n_steps=256, seed=1)
        callback = AuditCallback(declaration, runs=home / "runs", deterministic=greedy)
        model.learn(ACTIONS, callback=callback)
    return publish([home / "runs"], home / "bundle", weights=True).path


def reexamine(name: str, bundle: Path, python: str, evaluator: str) -> bool:
    launcher = bundle.with_name("python")
    launcher.write_text(f'#!/bin/sh\nexec {python} "$@"\n')
    launcher.chmod(0o755)
    arguments = ["verify", bundle, "--reexamine", "--evaluator", evaluator, "--json"]
    done = subprocess.run([launcher, "-c", PROGRAM, launcher, *arguments], stdout=subprocess.PIPE)
    result = json.loads(done.stdout)
    level = result["levels"]["re-examined"]
    print(f"{name}, {evaluator}: {level['standing']}", *level["details"], sep="\n  ", flush=True)
    for finding in result["findings"]:
        print(f"  {finding['message']}")
    return result["ok"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--aarch64", metavar="COMMAND")
    aarch64, python = parser.parse_args().aarch64, shlex.quote(sys.executable)
    torch.set_num_threads(1)
    trials = [
        ("this processor", python, "reference"),
        ("Nehalem", f"qemu-x86_64 -cpu Nehalem {python}", "onnxruntime"),
        *([("aarch64", aarch64, "reference")] if aarch64 else []),
    ]
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"AUDIT_MLFLOW": "off", "XDG_CONFIG_HOME": f"{home}/config"}
        bundle = make_bundle(Path(home))
        passed = [reexamine(name, bundle, *rest) for name, *rest in trials]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
