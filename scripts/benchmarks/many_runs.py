"""Measures how each job over many runs grows from 100 runs to 1,000.

python -m scripts.benchmarks.many_runs [--keep DIR] [JOB]...

The runs are real: ten variants of an own loop on CartPole, each with 200 steps, a metric point a
step, and a final sitting of 20 episodes for each of five players. Making them takes minutes, so
--keep makes them once. Each job is a process of its own, timed from start to exit. A job is linear
if ten times the runs take at most 12 times as long.
"""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np

import audit

AUDIT = [sys.executable, "-m", "audit"]
LOAD = (
    "import audit, sys; found = audit.load(sys.argv[1]); found.runs, found.metrics, found.attempts"
)
LIST = "import sys, pathlib; from audit.server.views.run_index import listing; "
LIST += "listing(pathlib.Path(sys.argv[1]), {}).model_dump_json()"
JOBS = {
    "ls": lambda runs, out: [*AUDIT, "ls", runs],
    "compare": lambda runs, out: [*AUDIT, "compare", runs],
    "load": lambda runs, out: [sys.executable, "-c", LOAD, runs],
    "page": lambda runs, out: [sys.executable, "-c", LIST, runs],
    "publish": lambda runs, out: [*AUDIT, "publish", runs, "--unsigned", "--out", out],
    "mirror": lambda runs, out: [*AUDIT, "mlflow", "sync", runs],
}
TARGETS = {"ls": 2, "compare": 10, "publish": 30}
"""Seconds for 1,000 runs."""
VARIANTS = [f"variant-{number}" for number in range(10)]


def train(runs: Path, variant: str, seed: int) -> None:
    declared = {
        "name": "many",
        "question": "How does it grow?",
        "game": {"gymnasium": "CartPole-v1"},
        "agent": {"kind": "external"},
        "budget": {"actions": 1000},
        "exams": {"final_attempts": 20},
        "variants": dict.fromkeys(VARIANTS),
    }
    luck, weights = np.random.default_rng([seed, VARIANTS.index(variant)]), np.zeros(4)
    quietly = contextlib.redirect_stderr(io.StringIO())
    with quietly, audit.start(declared, seed, variant=variant, runs=runs) as run:
        env = run.record(gymnasium.make("CartPole-v1"))
        run.track(model=weights)
        env.reset(seed=seed)
        for _ in range(200):
            if any(env.step(luck.integers(2))[2:4]):
                env.reset()
            run.log(loss=luck.random())
        weights += luck.normal(size=4)
        run.finish(lambda seen: int(weights @ seen > 0))


def make(home: Path) -> dict[int, Path]:
    many, few = home / "1000", home / "100"
    if not few.exists():
        jobs = [(many, variant, seed) for seed in range(100) for variant in VARIANTS]
        with ProcessPoolExecutor() as pool:
            list(pool.map(train, *zip(*jobs, strict=True), chunksize=10))
        for run in many.glob("*/*-seed-?"):
            shutil.copytree(run, few / run.relative_to(many))
    return {100: few, 1000: many}


def measure(job: str, runs: Path) -> tuple[float, float]:
    """Seconds from start to exit, and seconds of processor time, its workers' included."""
    with tempfile.TemporaryDirectory() as scratch:
        store = {"AUDIT_MLFLOW": "on", "MLFLOW_TRACKING_URI": f"sqlite:///{scratch}/mlflow.db"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command, start = JOBS[job](runs, Path(scratch, "out")), time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | store, cwd=scratch, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{job} exited with {process.returncode}")
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where the runs are kept")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    options, missed = parser.parse_args(), False
    os.environ["AUDIT_MLFLOW"] = "off"
    with tempfile.TemporaryDirectory() as scratch:
        folders = make((options.keep or Path(scratch)).absolute())
        for job in options.jobs or JOBS:
            (few, _), (many, processor) = (measure(job, folder) for folder in folders.values())
            met = many <= min(12 * few, TARGETS.get(job, many))
            missed |= not met
            target = f"linear, and at most {TARGETS[job]} s" if job in TARGETS else "linear"
            figures = (
                f"{few:.1f} s for 100, {many:.1f} s for 1,000 ({processor:.1f} s of processor)"
            )
            print(f"{job}: {figures} (target: {target}) {'met' if met else 'MISSED'}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
