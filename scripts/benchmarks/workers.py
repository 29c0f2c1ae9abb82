"""Measures the throughput of two workers against one, and prints it beside its target.

python -m scripts.benchmarks.workers [--agent ppo|archive] [--actions N] [--seeds N]

The target is for twice the cores: one worker on one core, against two workers on two. With both
cores, `--workers 1` already spreads a run's emulators over them, so that is printed apart. Times
are of the whole command, from start to exit, and the commands take turns.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from scripts.benchmarks._turns import take_turns

TARGET = 1.8
ASSISTANCE = {"ppo": ["shaped_reward"], "archive": ["restores", "memory_cells"]}
ONE, SPREAD, TWO = "1 worker on 1 core", "1 worker on 2 cores", "2 workers on 2 cores"
SETUPS = {ONE: (1, 1), SPREAD: (1, 2), TWO: (2, 2)}


def declare(folder: Path, agent: str, actions: int, seeds: int) -> Path:
    declaration = {
        "name": "workers",
        "question": "Do two workers do twice the work?",
        "game": "practice",
        "agent": {"kind": agent},
        "assistance": ASSISTANCE[agent],
        "budget": {"actions": actions},
        "seeds": list(range(1, seeds + 1)),
    }
    (path := folder / "experiment.json").write_text(json.dumps(declaration))
    return path


def command(declaration: Path, workers: int, cores: list[int]) -> list[str]:
    """It counts its cores by its affinity."""
    runs = tempfile.mkdtemp(dir=declaration.parent)
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), sys.executable, "-m", "audit"]
    return [*pinned, "run", str(declaration), "--runs", runs, "--workers", str(workers), "--json"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--agent", choices=ASSISTANCE, default="ppo")
    parser.add_argument("--actions", type=int, default=20_000, help="for each run")
    parser.add_argument("--seeds", type=int, default=4, help="an even number keeps both busy")
    options = parser.parse_args()
    if not hasattr(os, "sched_setaffinity") or len(cores := sorted(os.sched_getaffinity(0))) < 2:
        sys.exit("this needs Linux and two cores")
    os.environ["AUDIT_MLFLOW"] = "off"
    with tempfile.TemporaryDirectory() as folder:
        declaration = declare(Path(folder), options.agent, options.actions, options.seeds)
        commands = {n: command(declaration, w, cores[:count]) for n, (w, count) in SETUPS.items()}
        sides = take_turns(commands, shares={ONE: 2, SPREAD: 1.5})
    rates, results = {}, set()
    for name, side in sides.items():
        runs = json.loads(side.printed)["runs"]
        rates[name] = sum(run["actions"] for run in runs) / side.seconds()
        results.add(str([(run["seed"], run["model_sha256"], run["milestones"]) for run in runs]))
        print(f"{name}: {rates[name]:,.0f} actions a second")
    one, spread, two = rates[ONE], rates[SPREAD], rates[TWO]
    met = two >= TARGET * one
    print(f"{TWO} against {ONE}: {two / one:.2f} (target: {TARGET}) {'met' if met else 'MISSED'}")
    print(f"{TWO} against {SPREAD}: {two / spread:.2f} (no target: the cores are the same)")
    print(f"the runs' results: {'all the same' if len(results) == 1 else 'DIFFERENT'}")
    return 0 if met and len(results) == 1 else 1


if __name__ == "__main__":
    sys.exit(main())
