"""Measures the throughput of two workers against one, and prints it beside its target.

python scripts/benchmarks/workers.py [--agent ppo|archive] [--actions N] [--seeds N] [--repeats N]

The target is for twice the cores: one worker on one core, against two workers on two. With both
cores, `--workers 1` already spreads a run's emulators over them, so that is printed apart. Times
are of the whole command, from start to exit.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def measure(declaration: Path, workers: int, cores: list[int]) -> tuple[float, str]:
    """Training actions a second, and what the runs came to."""
    os.sched_setaffinity(0, cores)  # the command inherits it, and counts its cores by it
    with tempfile.TemporaryDirectory(dir=declaration.parent) as runs:
        options = [str(declaration), "--runs", runs, "--workers", str(workers), "--json"]
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "audit", "run", *options], capture_output=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr.decode())
    summaries = json.loads(done.stdout)["runs"]
    results = [(run["seed"], run["model_sha256"], run["milestones"]) for run in summaries]
    return sum(run["actions"] for run in summaries) / seconds, json.dumps(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--agent", choices=ASSISTANCE, default="ppo")
    parser.add_argument("--actions", type=int, default=20_000, help="for each run")
    parser.add_argument("--seeds", type=int, default=4, help="an even number keeps both busy")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    if not hasattr(os, "sched_setaffinity") or len(cores := sorted(os.sched_getaffinity(0))) < 2:
        sys.exit("this needs Linux and two cores")
    rates: dict[str, list[float]] = {name: [] for name in SETUPS}
    results = set()
    with tempfile.TemporaryDirectory() as folder:
        declaration = declare(Path(folder), options.agent, options.actions, options.seeds)
        for _ in range(options.repeats):
            for name, (workers, count) in SETUPS.items():
                rate, result = measure(declaration, workers, cores[:count])
                print(f"{name}: {rate:,.0f} actions a second", flush=True)
                rates[name].append(rate)
                results.add(result)
    one, spread, two = (statistics.median(rates[name]) for name in (ONE, SPREAD, TWO))
    met = two >= TARGET * one
    print(f"{TWO} against {ONE}: {two / one:.2f} (target: {TARGET}) {'met' if met else 'MISSED'}")
    print(f"{TWO} against {SPREAD}: {two / spread:.2f} (no target: the cores are the same)")
    print(f"the runs' results: {'all the same' if len(results) == 1 else 'DIFFERENT'}")
    return 0 if met and len(results) == 1 else 1


if __name__ == "__main__":
    sys.exit(main())
