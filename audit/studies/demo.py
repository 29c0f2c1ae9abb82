"""The demo's plan: which shipped experiments it runs, and the folder that it may clear."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from audit.base.errors import InputError, RunError
from audit.base.extras import installed
from audit.base.files import children, shipped
from audit.runner.context import Context, StudyProgress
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
def own_loop_last(folder: Path, context: Context) -> Iterator[Context]:
    """Runs a user's kind of program on a Gymnasium environment, once a core is free."""
    program = shipped("experiments") / "cartpole-cem" / "train.py"
    started: list[subprocess.Popen[bytes]] = []

    def on_study_progress(study: StudyProgress) -> None:
        context.on_study_progress(study)
        if study.done == study.total - 1 and not (study.failed or context.stop.reason):
            started.append(subprocess.Popen([sys.executable, program, folder / "runs"]))

    try:
        yield replace(context, on_study_progress=on_study_progress)
    except BaseException:
        for process in started:
            process.terminate()
        raise
    finally:
        codes = [process.wait() for process in started]
    if any(code > 0 for code in codes):
        raise RunError(f"{program} exited with {codes[0]}", "run `audit doctor`")
