"""Measures `audit ls` and `audit compare` over 1,000 runs, and prints each beside its target.

python scripts/benchmarks/listing.py [--like RUN] [--variants 10] [--seeds 100]

The runs are copies of one real run's ledger, each with a variant, a seed and final exam results of
its own. By default that run is made from the shipped practice-random. Neither command reads a
checkpoint, so those are not copied.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from audit.base.files import shipped
from audit.base.hashing import json_sha256, readable
from audit.record.entry_types import Entry
from audit.record.folder import LEDGER, SEAL, RunFolder, one_run
from audit.record.history import History
from audit.record.ledger import Position, link, read_entries

AUDIT = [sys.executable, "-m", "audit"]
TARGETS = {"ls": 2, "compare": 10}


def real_run(folder: Path) -> Path:
    command = [*AUDIT, "run", shipped("experiments") / "practice-random", "--runs", folder]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(
        [*command, "--seed", "1"], env=os.environ | {"AUDIT_MLFLOW": "off"}, check=True, **quiet
    )
    return folder


def multiply(original: RunFolder, study: Path, variants: int, seeds: int) -> None:
    with original.open_ledger() as ledger:
        start, *rest = (entry for entry, _ in read_entries(ledger, Position()))
    names = [f"variant-{number}" for number in range(variants)]
    declared = start["declaration"] | {
        "seeds": list(range(seeds)),
        "variants": {name: {} for name in names},
    }
    binding = start["binding"] | {"declaration_sha256": json_sha256(declared)}
    start |= {"declaration": declared, "binding": binding}
    luck = random.Random(0)
    for number, name in enumerate(names):
        for seed in range(seeds):
            ability = luck.betavariate(2 + number / 2, 4)
            entries = [regraded(entry, ability, luck) for entry in rest]
            write(
                study / f"{name}-seed-{seed}", [start | {"variant": name, "seed": seed}, *entries]
            )


def regraded(entry: Entry, ability: float, luck: random.Random) -> Entry:
    if entry["type"] != "sitting" or entry["kind"] != "final":
        return entry
    attempts = [each | {"passed": luck.random() < ability} for each in entry["attempts"]]
    return entry | {"attempts": attempts}


def write(folder: Path, entries: list[Entry]) -> None:
    folder.mkdir(parents=True)
    history = History()
    with (folder / LEDGER).open("wb") as ledger:
        for entry in entries:
            line, after = link(history.position, entry)
            history.apply(entry, after)
            ledger.write(line)
    (folder / SEAL).write_bytes(readable(history.seal()))


def measure(command: str, runs: Path) -> tuple[float, float]:
    """Seconds from start to exit, and seconds of processor time, its workers' included."""
    start = time.perf_counter()
    process = subprocess.Popen([*AUDIT, command, runs], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"audit {command} exited with {process.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--like", type=Path, metavar="RUN", help="a finished run to copy")
    parser.add_argument("--variants", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        original = one_run(options.like or real_run(Path(scratch, "real")))
        runs = Path(scratch, "runs")
        multiply(original, runs / "study", options.variants, options.seeds)
        size = (original.path / LEDGER).stat().st_size
        print(f"{options.variants * options.seeds:,} runs, each with a ledger of {size:,} bytes")
        missed = False
        for command, target in TARGETS.items():
            seconds, processor = min(measure(command, runs) for _ in range(2))
            missed |= seconds >= target
            figure = f"{seconds:.2f} s, {processor:.2f} s of processor time"
            verdict = "met" if seconds < target else "MISSED"
            print(f"audit {command}: {figure} (target: under {target} s) {verdict}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
