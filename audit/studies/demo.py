"""The demo's plan: which shipped experiments it runs, and the folder that it may clear."""

import shutil
from pathlib import Path

from audit.base.errors import InputError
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
