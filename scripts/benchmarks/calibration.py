"""Measures how often retention is wrong, on programs whose truth is known. It takes 1 to 2 hours.

    python -m scripts.benchmarks.calibration [--runs 200] [--held-out] [--keep FILE]

Each run is a real `audit.start`, under the default settings. The optimal policy has `--runs` in
each environment. Every other kind has as many in all, spread evenly over the environments.
scripts/calibration has the environments and the programs. `--keep` appends each result to a file,
and runs nothing that the file has already.
"""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from scripts.calibration.kinds import KINDS, LEARNED_NOTHING
from scripts.calibration.runs import FEWER, verdict
from scripts.calibration.tasks import BUILDING, HELD_OUT

TARGET = 0.05


def measure(names, runs, keep):
    each = -(-runs // len(names))
    wanted = [
        (name, kind, seed)
        for seed in range(1, runs + 1)
        for name in names
        for kind in KINDS
        if kind == "optimal" or seed <= each
    ]
    kept = map(json.loads, keep.read_text().splitlines() if keep.exists() else ())
    found = {(row["environment"], row["kind"], row["seed"]): row for row in kept}
    left = [key for key in wanted if key not in found]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool, keep.open("a") as file:
        for key, future in [(key, pool.submit(verdict, *key)) for key in left]:
            found[key] = future.result()
            print(json.dumps(found[key]), file=file, flush=True)
    return [found[key] for key in wanted]


def tally(rows, attempts=None):
    yes = [row["with_fewer"][attempts] if attempts else row["retention"] for row in rows]
    return f"{sum(yes)}/{len(yes)}"


def say_table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--held-out", action="store_true", help="the environments kept apart")
    parser.add_argument("--keep", type=Path, default=Path(os.devnull))
    arguments = parser.parse_args()
    os.environ |= {"AUDIT_MLFLOW": "off", "OMP_NUM_THREADS": "1"}
    names = list(HELD_OUT if arguments.held_out else BUILDING)
    results = measure(names, arguments.runs, arguments.keep)

    def of(kind, among=names):
        return [row for row in results if row["kind"] == kind and row["environment"] in among]

    print("Runs that earned retention:")
    rows = [(name, *(tally(of(kind, [name])) for kind in KINDS)) for name in names]
    say_table(["Environment", *KINDS], [*rows, ("All", *(tally(of(kind)) for kind in KINDS))])
    print("\nThe same, had the sitting stopped after fewer episodes:")
    episodes = [name for name in names if name != "practice"]
    cases = {f"optimal, {name}": of("optimal", [name]) for name in episodes}
    cases |= {kind: of(kind, episodes) for kind in KINDS if kind != "optimal"}
    rows = [(case, *(tally(own, str(n)) for n in FEWER)) for case, own in cases.items()]
    say_table(["Kind", *FEWER], rows)
    print("\nOne whole sitting of the optimal policy:")
    whole = [verdict(name, "optimal", 1, whole=True) for name in names]
    rows = [(row["environment"], f"{row['actions']:,}", f"{row['seconds']:.1f}") for row in whole]
    say_table(["Environment", "Actions", "Seconds"], rows)

    def share(rows):
        return sum(row["retention"] for row in rows) / len(rows)

    false_yes = max(share(of(kind)) for kind in LEARNED_NOTHING)
    false_no = max(1 - share(of("optimal", [name])) for name in names)
    met = max(false_yes, false_no) <= TARGET
    print(
        f"\nat worst, false yes {false_yes:.1%} and false no {false_no:.1%} "
        f"(target: {TARGET:.0%}; goal: 1%) {'met' if met else 'MISSED'}"
    )
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
