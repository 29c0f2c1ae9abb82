"""Measures `run.log` against `mlflow.log_metric` on SQLite, and what a kill loses.

python scripts/benchmarks/log.py

Our time includes writing every point to the ledger and sealing it.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import audit
from audit.record.metrics import series_of

TARGET = 300
CALLS, MLFLOW_CALLS = 500_000, 1000
DECLARATION = {
    "name": "bench",
    "question": "How fast?",
    "game": {"gymnasium": "CartPole-v1"},
    "agent": {"kind": "external"},
    "budget": {"actions": 1},
}


def ours(home: Path) -> float:
    with audit.start(DECLARATION, runs=home) as run:
        start = time.perf_counter()
        for step in range(CALLS):
            run.log(step=step, loss=1 / (step + 1))
        run.checkpoint()
        return CALLS / (time.perf_counter() - start)


def theirs(home: Path) -> float:
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{home}/mlflow.db")
    with mlflow.start_run():
        start = time.perf_counter()
        for step in range(MLFLOW_CALLS):
            mlflow.log_metric("loss", 1 / (step + 1), step)
        return MLFLOW_CALLS / (time.perf_counter() - start)


def seconds_lost(home: Path, after: float) -> float:
    """Kills a loop that logs the time as fast as it can, and looks for the last time kept."""
    program = (
        f"import audit, time\nrun = audit.start({DECLARATION}, runs={str(home)!r})\n"
        "print(flush=True)\nwhile True: run.log(now=time.time())"
    )
    process = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE)
    process.stdout.readline()
    time.sleep(after)
    process.kill()
    killed = time.time()
    process.communicate()
    *lines, _ = next(home.glob("*/*/ledger.jsonl")).read_bytes().split(b"\n")
    ((_, _, times),) = series_of(json.loads(lines[-1])["entry"])
    return killed - times[-1]


def main() -> int:
    os.environ.update(AUDIT_MLFLOW="off", MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        rate, baseline = ours(home / "runs"), theirs(home)
        lost = max(seconds_lost(home / f"killed-{n}", 2 + n / 8) for n in range(8))
    met = rate >= TARGET * baseline and lost <= 1
    print(
        f"run.log: {rate:,.0f} calls a second against {baseline:,.0f}, "
        f"{rate / baseline:,.0f} times as many; "
        f"8 kills lost at most {lost:.2f} s (targets: {TARGET}, 1 s) "
        + ("met" if met else "MISSED")
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
