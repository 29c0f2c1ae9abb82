"""Small real runs, and ways to compare, interrupt and forge them."""

import json
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

from audit.base.files import shipped
from audit.base.hashing import readable
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder, find_runs
from audit.record.history import History
from audit.record.ledger import link
from audit.runner.context import Context
from audit.runner.jobs import plan
from audit.studies.variants import load_variants

ROUTE = shipped("experiments") / "practice-script" / "route.txt"
TINY_PPO = {"kind": "ppo", "lanes": 3, "rollout": 8, "episode": 50, "epochs": 1}
TINY_PPO |= {"channels": 2, "hidden": 16, "memory": 8}
AGENTS = {
    "script": {"agent": {"kind": "script", "file": str(ROUTE)}, "assistance": ["scripted"]},
    "random": {"agent": {"kind": "random"}},
    "archive": {
        "agent": {"kind": "archive", "explore": 40},
        "assistance": ["restores", "memory_cells"],
    },
    "ppo": {"agent": TINY_PPO, "assistance": ["shaped_reward"]},
}


def declare(folder, kind="random", actions=600, **more):
    folder.mkdir(parents=True, exist_ok=True)
    values = {
        "name": f"small-{kind}",
        "question": "Does it hold?",
        "game": "practice",
        "budget": {"actions": actions},
        "exams": {"every": 300, "attempts": 1, "share": 0.9, "shorten": 300},
        "checkpoints": {"every": 100},
        **AGENTS.get(kind, {}),
        **more,
    }
    path = folder / "experiment.json"
    path.write_text(json.dumps(values))
    return path


def execute(declaration, runs=None, stop_at=None, cores=1):
    """Runs or resumes the first job in this process, asking it to stop at a count of actions."""

    def watch(progress):
        if stop_at is not None and progress.actions >= stop_at:
            context.stop.reason = "SIGTERM"

    context = Context(cores=cores, on_progress=watch)
    job = plan(load_variants(declaration), runs or declaration.parent / "runs")[0]
    if failure := job.execute(context):
        raise failure
    return job.folder


def ending(folder):
    """All that must not depend on whether, or where, a run was interrupted."""
    record = read_record(folder)
    episodes = {}
    for entry, sealed in folder.entries(folder.read_history(), "actions"):
        for piece in entry["pieces"] if sealed else ():
            letters = "".join(part.partition(":")[2] for part in piece["steps"].split())
            episodes[piece["episode"]] = episodes.get(piece["episode"], "") + letters
    return {
        "status": record.status,
        "actions": record.actions,
        "model": record.model_sha256,
        "optimizer": record.optimizer_sha256,
        "skills": [asdict(skill) for skill in record.skills],
        "sittings": [asdict(sitting) for sitting in record.sittings],
        "buttons": episodes,
    }


def command(*arguments):
    return [sys.executable, "-m", "audit", *map(str, arguments)]


def launch(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen(command(*arguments), stdin=subprocess.DEVNULL, **options)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited thing never happened"
        time.sleep(0.04)
    return value


def run_past(runs, actions):
    """Waits until a run below `runs` has sealed this many actions."""

    def ready():
        found = find_runs([runs]) if runs.is_dir() else []
        return next((each for each in found if each.summary()["actions"] >= actions), None)

    return until(ready)


def children_of(pid):
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,args="], capture_output=True, text=True)
    rows = (line.split(None, 2) for line in listing.stdout.splitlines())
    return [int(row[0]) for row in rows if int(row[1]) == pid and "python" in row[2].lower()]


def is_alive(pid):
    """A zombie with threads left, which `ps` marks with `l`, still holds its files and locks."""
    listing = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    state = listing.stdout.strip()
    return bool(state) and (not state.startswith("Z") or "l" in state)


def ledger_entries(folder):
    lines = (folder.path / "ledger.jsonl").read_text().splitlines()
    return [json.loads(line)["entry"] for line in lines]


def forge(folder: RunFolder, change):
    """Edits the entries as a careful forger would: the chain, manifests and seal all fit again."""
    from audit.base.hashing import json_sha256
    from audit.record.writer import manifest_facts

    entries = ledger_entries(folder)
    played = [entry for entry in entries if entry["type"] == "attempt"]
    final = [entry["attempts"] for entry in entries if entry.get("kind") == "final"]
    for entry, attempt in zip(played, final[0] if final else (), strict=False):
        entry["attempt"] = attempt  # so that a change to one is a change to both
    change(entries)
    history, lines = History(), []
    for entry in entries:
        path = Path(folder.checkpoint(entry.get("number", 0)), "manifest.json")
        if entry["type"] == "checkpoint" and path.exists():
            manifest = json.loads(path.read_text())
            del manifest["sha256"]
            place = history.run, entry["number"], entry["actions"], history.position
            manifest |= manifest_facts(*place, history.start)
            entry["sha256"] = json_sha256(manifest)
            path.write_bytes(readable(manifest | {"sha256": entry["sha256"]}))
        line, after = link(history.position, entry)
        history.apply(entry, after)
        lines.append(line)
    (folder.path / "ledger.jsonl").write_bytes(b"".join(lines))
    (folder.path / "seal.json").write_bytes(readable(history.seal()))
