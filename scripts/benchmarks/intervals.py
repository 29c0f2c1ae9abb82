"""Measures how often a comparison's 95% intervals hold the truth, and how often it tells equal
methods apart.

python -m scripts.benchmarks.intervals [--trials 1000]

Each line is the least coverage, or the most false differences, over the shapes of
scripts/calibration/studies.py. Across environments, the shapes are all alike or all different.
"""

import argparse
import sys
from math import sqrt

import numpy as np

from scripts.calibration.studies import FIGURES, SHAPES, coverage, false_differences

SIZES = ((1, 3), (1, 5), (1, 10), (1, 30), (3, 5), (5, 3), (12, 3))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n\n")[0])
    parser.add_argument("--trials", type=int, default=1000)
    trials, missed = parser.parse_args().trials, False
    noise = 3 * sqrt(0.95 * 0.05 / trials)  # of the worst of some hundred figures
    for games, seeds in SIZES:
        luck, names = np.random.default_rng([games, seeds]), list(SHAPES)
        studies = [[name] * games for name in names]
        if games > 1:
            studies = [
                studies[1],
                studies[2],
                (names * games)[:games],
                (names[::-1] * games)[:games],
            ]
        found = [coverage(shapes, seeds, trials, luck) for shapes in studies]
        least = {
            name: min(each[name] for each in found if name in each)
            for name in (*FIGURES, "student")
            if any(name in each for each in found)
        }
        alarms = np.max([false_differences(e, seeds, trials, luck) for e in studies[::2]], axis=0)
        missed |= max(alarms) > 0.05 + noise
        missed |= any(least.get(name, 1) < 0.95 - noise for name in FIGURES)
        figures = ", ".join(f"{name} {share:.1%}" for name, share in least.items())
        told = f"false differences {alarms[0]:.1%}" + f", {alarms[1]:.1%} across" * (games > 1)
        print(f"{games} × {seeds} seeds: {figures}; {told}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
