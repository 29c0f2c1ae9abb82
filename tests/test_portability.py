"""The main job without what only Linux has, since the tests run on nothing else.

On the paths that this does not take, ruff's `banned-api` in pyproject.toml refuses such calls.
"""

import json
import os
import subprocess
import sys

from audit.base.hashing import cores
from audit.record.fingerprints import numerics

# Every interpreter that is started, workers included, imports this first.
ELSEWHERE = """\
import os, sys

for name in ("sched_getaffinity", "sched_setaffinity", "fdatasync", "posix_fadvise", "pipe2",
             "posix_fallocate", "memfd_create", "eventfd", "pidfd_open", "O_DIRECT", "O_TMPFILE"):
    vars(os).pop(name, None)
os.cpu_count = lambda: 2

def watch(event, arguments):
    if event in ("os.fork", "os.forkpty"):
        os._exit(99)
    if event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/")):
        raise FileNotFoundError(arguments[0])

sys.addaudithook(watch)
open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.started"), "w").close()
"""
DECLARATION = """\
name: anywhere
question: Ça marche?
game: practice
agent: {kind: random}
seeds: [1, 2]
budget: {actions: 60}
exams: {attempts: 1, shorten: 50}
"""


def test_a_study_needs_no_fork_no_proc_no_input_and_no_utf8_locale(audit, tmp_path):
    site, folder = tmp_path / "site", tmp_path / "mon étude"
    site.mkdir()
    folder.mkdir()
    (site / "sitecustomize.py").write_text(ELSEWHERE)
    (folder / "experiment.yaml").write_text(DECLARATION, encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        ["sh", "-c", '"$0" -m audit run experiment.yaml --workers 2 --json <&-', sys.executable],
        cwd=folder,
        env=os.environ | ascii_only | {"PYTHONPATH": str(site)},
        capture_output=True,
        start_new_session=True,
    )
    assert done.returncode == 0, done.stderr
    assert [run["status"] for run in json.loads(done.stdout)["runs"]] == ["finished"] * 2
    assert len(list(site.glob("*.started"))) == 3
    assert audit("verify", folder / "runs").code == 0


def test_the_processor_and_cores_are_known_without_linux(monkeypatch):
    def absent(*_):
        raise FileNotFoundError

    monkeypatch.delattr("os.sched_getaffinity", raising=False)
    monkeypatch.setattr("pathlib.Path.read_text", absent)
    monkeypatch.setattr("platform.processor", lambda: "arm")
    assert (cores(), numerics()["processor"]) == (os.cpu_count(), "arm")
