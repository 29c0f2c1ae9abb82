"""The demo's plan: which shipped experiments it runs, and the folder that it may clear."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from audit.base.errors import InputError, RunError
from audit.base.extras import installed
from audit.base.files import children, shipped
from audit.runner.jobs import Job, plan
from audit.studies.variants import load_variants

_MARK = ".playaudit-demo"


def demo_jobs(folder: Path) -> list[Job]:
    """Clears what an earlier demo left in the folder, so that every figure is computed anew."""
    if folder.exists() and not (folder / _MARK).exists() and children(folder):
        raise InputError(f"{folder} holds files that the demo did not write", "give another --out")
    for name in ("runs", "bundle"):
        shutil.rmtree(folder / name, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    (folder / ".gitignore").write_text("*\n")
    names = ["practice-random", "practice-archive"]
    if installed("learn"):
        names.append("practice-ppo")
    studies = (load_variants(shipped("experiments") / name) for name in names)
    return [job for variants in studies for job in plan(variants, folder / "runs")]


@contextmanager
def own_loop_beside(folder: Path) -> Iterator[None]:
    """Runs a user's kind of program on a Gymnasium environment, while the block does its work."""
    program = shipped("experiments") / "cartpole-cem" / "train.py"
    with subprocess.Popen([sys.executable, program, folder / "runs"]) as process:
        try:
            yield
        except BaseException:
            process.terminate()
            raise
    if process.returncode > 0:
        raise RunError(f"{program} exited with {process.returncode}", "run `audit doctor`")
