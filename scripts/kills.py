"""Kills runs at random moments, resumes them, and counts the endings equal to an unbroken run's.

python scripts/kills.py [--kills 200] [--seed 0]

The kills go round the built-in agents. Each waits for a random checkpoint, then for a random time
of up to a fifth of the unbroken run. One that comes too late is not counted, and is drawn again.
scripts/trainers/kills.py does the same to Stable-Baselines3 and to single-file trainers.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from audit.base.hashing import cores
from audit.record.folder import find_runs
from audit.runner.context import Context
from audit.runner.lifecycle import resume
from audit.studies.variants import kind_of
from audit.verify.levels import Options
from audit.verify.paths import verify
from tests.runs import AGENTS, declare, ending, launch, run_past


def unbroken(home: Path, kind: str) -> tuple[Path, float, dict]:
    declaration = declare(home / kind, kind, 1000)
    process = launch("run", declaration, "--runs", home / kind)
    folder = run_past(home / kind, 0)
    start = time.monotonic()
    process.communicate()
    return declaration, time.monotonic() - start, ending(folder)


def trial(declaration: Path, seconds: float, expected: dict, seed: str) -> tuple[bool, int]:
    """Whether the run ended the same and verifies, and its sealed actions at the kill."""
    generator, runs = random.Random(seed), declaration.parent / seed
    while True:
        shutil.rmtree(runs, ignore_errors=True)
        process = launch("run", declaration, "--runs", runs, stderr=subprocess.DEVNULL)
        run_past(runs, min(generator.randrange(-99, expected["actions"] + 99), expected["actions"]))
        time.sleep(generator.uniform(0, seconds / 5))
        process.send_signal(signal.SIGKILL)
        process.communicate()
        (folder,) = find_runs([runs])
        if (killed := folder.summary())["status"] == "dead":
            break
    resume(folder, kind_of, Context(cores=1))
    same = ending(folder) == expected and not verify(folder.path, Options()).findings
    if same:
        shutil.rmtree(runs)
    return same, killed["actions"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["AUDIT_MLFLOW"] = "off"
    home = Path(tempfile.mkdtemp(prefix="playaudit-kills-"))
    references = {kind: unbroken(home, kind) for kind in AGENTS}
    kinds = [list(AGENTS)[n % len(AGENTS)] for n in range(arguments.kills)]
    identical: Counter[str] = Counter()
    with ProcessPoolExecutor(cores(), get_context("spawn")) as pool:
        seeds = (f"kill-{arguments.seed}-{n}" for n in range(arguments.kills))
        futures = [pool.submit(trial, *references[kind], next(seeds)) for kind in kinds]
        for number, (kind, future) in enumerate(zip(kinds, futures, strict=True), 1):
            same, actions = future.result()
            identical[kind] += same
            verdict = "identical" if same else "DIFFERENT"
            print(f"{number}: {kind}, killed with {actions} sealed: {verdict}", file=sys.stderr)
    print(f"{identical.total()} of {arguments.kills} endings identical: {dict(identical)}")
    if identical.total() < arguments.kills:
        print(f"the differing runs are in {home}")
        return 1
    shutil.rmtree(home)
    return 0


if __name__ == "__main__":
    sys.exit(main())
