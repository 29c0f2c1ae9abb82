"""Measures what playaudit adds to other people's training, beside the same script without it.

python -m scripts.benchmarks.own_loop [--scale 1] [NAME]...

Each side is a whole process under the default settings, MLflow mirror included, and the two take
turns. The time inside sittings, and in exporting the policy for them, is counted apart, and the
plain side waits meanwhile. Both must end with the same weights.
"""

import argparse
import json
import os
import runpy
import sys
import tempfile
import time
from pathlib import Path

from scripts.benchmarks._turns import take_turns
from scripts.trainers.programs import EXAMPLES, Program, weights

TARGET = 0.03
EXAMINING = "examining"
STEPS = {"sb3-ppo": 200_000, "sb3-sac": 10_000, "single-file-ppo": 500_000}
SB3 = """
import sys, torch, stable_baselines3
torch.set_num_threads(1)
model, callback = stable_baselines3.{algorithm}("MlpPolicy", "{game}", seed=1), None
if "--audit" in sys.argv:
    from audit.sb3 import AuditCallback
    callback = AuditCallback({{
        "name": "overhead", "question": "What does it cost?", "game": {{"gymnasium": "{game}"}},
        "agent": {{"kind": "external"}}, "budget": {{"actions": 10_000_000}},
    }})
model.learn({steps}, callback)
torch.save(model.policy.state_dict(), "weights.pt")
"""


def command(name, folder, audited, steps):
    if not name.startswith("sb3"):
        return Program(EXAMPLES / "ppo.py", "", steps).command(folder, audited, quick=False)
    algorithm, game = ("PPO", "CartPole-v1") if name == "sb3-ppo" else ("SAC", "Pendulum-v1")
    folder.mkdir()
    (folder / "train.py").write_text(SB3.format(algorithm=algorithm, game=game, steps=steps))
    return ["train.py", *["--audit"] * audited]


def side(folder, *arguments):
    """Runs the script, and prints when each of its exams began and ended."""
    exams = []

    def timed(method):
        def call(*given):
            began, inner = time.monotonic(), len(exams)
            outermost = not Path(EXAMINING).exists()
            Path(EXAMINING).touch()
            try:
                return method(*given)
            finally:
                exams[inner:] = [(began, time.monotonic())]
                if outermost:
                    Path(EXAMINING).unlink()

        return call

    os.chdir(folder)
    if folder.endswith("audited"):
        from audit.runner.external.examining import Exams

        Exams.sit, Exams.adopt = timed(Exams.sit), timed(Exams.adopt)
        if "--audit" in arguments:
            from audit.sb3 import learning

            learning.policy_of = timed(learning.policy_of)
    sys.argv = list(arguments)
    runpy.run_path(arguments[0], run_name="__main__")
    print(json.dumps(exams))


def measure(name, steps):
    with tempfile.TemporaryDirectory() as home:
        folders = {each: Path(home, each) for each in ("plain", "audited")}
        launcher = [sys.executable, "-m", __spec__.name, "--side"]
        ran = take_turns(
            {
                each: [*launcher, folder, *command(name, folder, each == "audited", steps)]
                for each, folder in folders.items()
            },
            is_apart=lambda name: (folders[name] / EXAMINING).exists(),
        )
        same = len(set(map(weights, folders.values()))) == 1
    exams = sum(ran["audited"].seconds(*each) for each in json.loads(ran["audited"].printed))
    plain, audited = ran["plain"].seconds(), ran["audited"].seconds() - exams
    met = same and audited / plain - 1 <= TARGET
    print(
        f"{name}, {steps:,} steps: plain {plain:.1f} s, audited {audited:.1f} s and {exams:.1f} s "
        f"of exams, {'the same' if same else 'DIFFERENT'} weights: {audited / plain - 1:+.1%} "
        f"(target: at most {TARGET:.0%}; goal: 1%) {'met' if met else 'MISSED'}"
    )
    return met


def main():
    if sys.argv[1:2] == ["--side"]:
        return side(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=list(STEPS))
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ.setdefault("AUDIT_MLFLOW", "on")
    met = [measure(name, int(STEPS[name] * options.scale)) for name in options.names]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
