"""Stores a sample of every format that this release writes, for later releases to open.

    python scripts/store_sample.py

It uses the files in tests/releases/workspace as a user would, and packs all that comes of it into
tests/releases/VERSION.tar.xz. A version's sample is made once, when it is released.
"""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
from contextlib import chdir, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from audit import __version__
from audit.cli import invoke
from audit.server.serving import serving

RELEASES = Path(__file__).resolve().parents[1] / "tests" / "releases"
PLACE = Path("/tmp/playaudit-sample")
"""A run records where it was made, so this names no user and no checkout."""
TINY = ("rollout=16", "epochs=1", "channels=1", "hidden=2", "memory=2")


def audit(*arguments: object) -> Any:
    with redirect_stdout(StringIO()) as out:
        code = invoke([*map(str, arguments), "--json"])
    if code:
        sys.exit(f"audit {arguments[0]} exited with {code}\n{out.getvalue()}")
    return json.loads(out.getvalue())


def one(pattern: str) -> Path:
    (found,) = Path("runs").glob(pattern)
    return found


def train() -> None:
    audit("run", "families.yaml")
    audit("resume", one("families-*/ppo-seed-1"), "--fork", "--set", "budget.actions=128")
    audit("exam", one("families-*/random-seed-1"))
    audit("run", "scout.yaml")
    settings = [*(f"agent.{each}" for each in TINY), "exams.attempts=1", "exams.shorten=0"]
    search = "--config", "benchmark.yaml", "--trials", 2, "--confirm", 1
    audit("benchmark", "search", *search, *(f"--set={each}" for each in settings))


def own_loop() -> None:
    """Seed 1 abandons work, resumes and finishes. Seed 2 is left stopped."""
    for arguments in (["1", "250"], ["1"], ["2", "250"]):
        sys.argv[1:] = arguments
        with suppress(SystemExit):
            runpy.run_path("pole.py", run_name="__main__")


def network() -> None:
    """Seed 1 finishes, with policy files, media, a tag and a note. Seed 2 is left dead."""
    subprocess.run([sys.executable, "network.py", "1"], check=True)
    subprocess.run([sys.executable, "network.py", "2", "250"], check=False)
    audit("tag", one("network-*/seed-1"), "best")
    audit("note", one("network-*/seed-1"), "A note.")
    audit("import", "monitor.csv", "--name", "older", "--runs", "elsewhere")


def served_game() -> None:
    """A person plays, saves and branches. The game is left open, as when a server is stopped."""
    with serving(Path("runs"), Path("agents.yaml")) as manager:

        def post(route: str, **body: object) -> Any:
            headers = {"Authorization": f"Bearer {manager.state.token}"}
            url = f"{manager.state.origin}/api/v1{route}"
            request = Request(url, json.dumps(body).encode(), headers)
            with build_opener(ProxyHandler({})).open(request) as answer:
                return json.load(answer)

        game = "/games/" + post("/games", start="bedroom", exams={"shorten": 0})["id"]
        first = post(f"{game}/press", button="down")
        post(f"{game}/press", button="right")
        post(f"{game}/save", name="corner", shared=True, memory={"plan": "stairs"})
        post(f"{game}/branch", seq=first["seq"], name="other-way")
        post(f"{game}/sequence", steps=[{"button": "left", "hold": 8}, {"wait": 30}])
        post(f"{game}/save", name="mine")
    for private in ("token", "lock"):
        Path("runs/.serve", private).unlink()


def publish() -> None:
    """The bundle holds each kind of run that a report has words of its own for."""
    pole = one("pole-*/seed-1")
    audit("decide", "--file", "decision.yaml", "--evidence", pole)
    chosen = ["pole-*/*", "network-*/seed-1", "scout-*/*", "live-*/*"]
    chosen += ["*/ppo-seed-1-fork-1", "*/winner-seed-*"]
    runs = [run for pattern in chosen for run in sorted(Path("runs").glob(pattern))]
    audit("publish", *runs, "--out", "evidence", "--weights", "--media")
    words = "--title", "Publish it", "--status", "completed", "--choice", "As it is."
    audit("decide", *words, "--evidence", "evidence", "--supersedes", 1)
    if invoke(["guard", "--allow", "evidence"]):
        sys.exit("the weights could not be allowed")
    Path("shown.json").write_text(json.dumps(audit("show", "runs"), indent=1))


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if "__pycache__" in member.name:
        return None
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return member


def main() -> None:
    if (target := RELEASES / f"{__version__}.tar.xz").exists():
        sys.exit(f"{target} exists, and a release's sample is never replaced")
    PLACE.mkdir()
    os.environ |= {"AUDIT_MLFLOW": "off", "XDG_CONFIG_HOME": str(PLACE / "config")}
    try:
        with chdir(shutil.copytree(RELEASES / "workspace", PLACE / "sample")):
            for step in (train, own_loop, network, served_game, publish):
                step()
        with tarfile.open(target, "x:xz", preset=9) as archive:
            archive.add(PLACE / "sample", "sample", filter=anonymous)
    finally:
        shutil.rmtree(PLACE)
    print(f"wrote {target}; now allow it with `audit guard --allow`")


if __name__ == "__main__":
    main()
