"""Measures the guard's three figures and prints each beside its target.

python scripts/benchmarks/guard.py [--tree FOLDER] [--log-megabytes N]
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

TOOLS = Path(sys.executable).parent
GUARD = [str(TOOLS / "audit"), "guard"]


def measure(command: list[str], folder: Path, expected: tuple[int, ...]) -> tuple[float, float]:
    """Seconds from start to exit, and peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in expected:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def report(name: str, figure: str, target: str, met: bool) -> bool:
    print(f"{name}: {figure} (target: {target}) {'met' if met else 'MISSED'}", flush=True)
    return met


def small_commit(folder: Path) -> bool:
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    for number in range(10):
        (folder / f"module_{number}.py").write_text(f"# {number}\n{Path(__file__).read_text()}")
    subprocess.run(["git", "-C", folder, "add", "--all"], check=True)
    runs = [measure([*GUARD, "--staged"], folder, (0,))[0] for _ in range(12)]
    seconds = statistics.median(runs[1:])  # the first run compiles bytecode
    return report("ten staged files", f"{seconds:.3f} s", "under 0.3 s", seconds < 0.3)


def source_tree(folder: Path, tree: Path) -> bool:
    shutil.copytree(tree, folder, ignore=shutil.ignore_patterns("__pycache__"))
    ours = statistics.median(measure(GUARD, folder, (0, 1))[0] for _ in range(3))
    theirs, _ = measure([str(TOOLS / "detect-secrets"), "scan", "--all-files", "-n"], folder, (0,))
    figure = f"{ours:.2f} s against {theirs:.1f} s, {theirs / ours:.0f} times as fast"
    return report(f"tree {tree.name}", figure, "20 times detect-secrets", theirs >= 20 * ours)


def large_log(folder: Path, megabytes: int) -> bool:
    generator = random.Random(0)
    block = "".join(
        f"step={step} reward={generator.random():.4f} model={generator.randbytes(32).hex()}\n"
        for step in range(11_000)
    ).encode()[:1_000_000]
    with (folder / "train.log").open("wb") as log:
        for _ in range(megabytes):
            log.write(block)
        log.write(b"\nhf_" + generator.randbytes(17).hex().encode())  # it must read to the end
    seconds, peak = measure([*GUARD, "train.log"], folder, (1,))
    figure = f"{peak:.0f} MB, in {seconds:.0f} s"
    return report(f"{megabytes:,} MB log", figure, "under 200 MB", peak < 200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, help="by default, the installed pip package")
    parser.add_argument("--log-megabytes", type=int, default=1000)
    options = parser.parse_args()
    pip = find_spec("pip")
    if not options.tree and not (pip and pip.origin):
        parser.error("pip is not installed, so name a source tree with --tree")
    tree = options.tree or Path(pip.origin).parent
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # An installed package has its bytecode, which an editable one may not be allowed to write.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
        met = [
            small_commit(scratch / "commit"),
            source_tree(scratch / "tree", tree),
            large_log(scratch, options.log_megabytes),
        ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
