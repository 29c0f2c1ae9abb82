"""Kills real trainers at random moments, and compares their weights with the plain script's.

python -m scripts.trainers.kills [--kills 20] [--seed 0] [NAME]...

Each kill has a run of its own. SIGKILL comes up to 30 ms after a random action, so most fall in
mid-episode, and some inside a checkpoint or a sitting. The same command is then run again.
"""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from audit.base.hashing import cores
from scripts.trainers.programs import PROGRAMS, run, weights


def unbroken(program, folder):
    if run(program.command(folder, audited=False), folder):
        sys.exit(f"the plain script failed: see {folder}")
    return weights(folder)


def trial(program, folder, expected, seed):
    draws = random.Random(seed)
    while True:  # a kill that comes too late is drawn again
        shutil.rmtree(folder, ignore_errors=True)
        command = program.command(folder, audited=True)
        after = draws.randrange(1, program.actions)
        if run(command, folder, after, draws.uniform(0, 0.03)) == -signal.SIGKILL:
            break
    same = run(command, folder) == 0 and weights(folder) == expected
    if same := same and "warm start" not in (folder / "output.txt").read_text():
        shutil.rmtree(folder)
    return same


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ |= {"AUDIT_MLFLOW": "off", "OMP_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
    home, differing = Path(tempfile.mkdtemp(prefix="playaudit-kills-")), 0
    with ThreadPoolExecutor(cores()) as pool:
        for name in options.names:
            program = PROGRAMS[name]
            expected = unbroken(program, home / name)
            seeds = [f"{name}-{options.seed}-{number}" for number in range(options.kills)]
            trials = [pool.submit(trial, program, home / seed, expected, seed) for seed in seeds]
            identical = sum(each.result() for each in trials)
            differing += options.kills - identical
            print(f"{name}: {identical} of {options.kills} endings identical", flush=True)
    if differing:
        print(f"the {differing} differing runs are in {home}")
        return 1
    shutil.rmtree(home)
    return 0


if __name__ == "__main__":
    sys.exit(main())
