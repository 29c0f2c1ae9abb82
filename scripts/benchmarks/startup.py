"""Measures how long `audit --help` and `audit check` take, beside an interpreter that does nothing.

python scripts/benchmarks/startup.py [--rounds 9]

Each is timed from start to exit, and the figures are medians of alternating rounds. The package is
byte-compiled first, as pip does when it installs it.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import time

from audit.base.files import PACKAGE, shipped

COMMANDS = {
    "python -c pass": (["-c", "pass"], None),
    "audit --help": (["-m", "audit", "--help"], 0.3),
    "audit check": (["-m", "audit", "check", shipped("experiments") / "red-ppo"], 0.5),
}


def measure(arguments: list) -> tuple[float, float]:
    """Seconds from start to exit, and seconds of processor time."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{arguments} exited with {process.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    compileall.compile_dir(PACKAGE, quiet=2)
    rounds = [[measure(each) for each, _ in COMMANDS.values()] for _ in range(options.rounds)]
    missed = False
    for (name, (_, target)), times in zip(COMMANDS.items(), zip(*rounds, strict=True), strict=True):
        seconds, processor = map(statistics.median, zip(*times, strict=True))
        line = f"{name}: {seconds:.3f} s, {processor:.3f} s of processor time"
        if target:
            missed |= seconds >= target
            line += f" (target: under {target} s) {'met' if seconds < target else 'MISSED'}"
        print(line)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
