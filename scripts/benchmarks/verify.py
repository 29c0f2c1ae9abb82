"""Measures `audit verify` against hashlib, and its replay against bare PyBoy.

python scripts/benchmarks/verify.py [--megabytes 2000] [--attempts 100]

Each baseline does the same work on one thread, in a process that is already running, and is
credited with perfect scaling over the cores. Ours is timed in a running process too, its workers'
start-up included, and hashing also as a whole command. Figures are medians of alternating rounds.
"""

import argparse
import hashlib
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from audit.base.hashing import cores, file_sha256, json_sha256, readable
from audit.envs.gameboy.profile import load_profile
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.steps import BUTTONS, decode, encode, idle
from audit.exams.run_record import read_record
from audit.record.folder import find_runs
from audit.verify.levels import Options
from audit.verify.paths import verify

TARGET = 0.85
FILES = 8


def audit(*arguments: object) -> tuple[float, float]:
    """Seconds from start to exit, and peak resident megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "audit", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, peak


def in_process(path: Path, **options: bool) -> float:
    start = time.perf_counter()
    if findings := verify(path, Options(**options)).findings:
        sys.exit(str(findings[0]))
    return time.perf_counter() - start


def make_run(home: Path, **settings: object):
    declaration = {"name": "bench", "question": "How fast?", "game": "practice"}
    home.mkdir()
    (home / "e.json").write_text(json.dumps(declaration | {"agent": {"kind": "random"}} | settings))
    audit("run", home / "e.json", "--runs", home)
    return find_runs([home])[0]


def report(name: str, ours: float, baseline: float, more: str = "") -> bool:
    ratio = baseline / cores() / ours
    print(
        f"{name}: {ours:.2f} s against {baseline:.2f} s on one thread; {ratio:.2f} of {cores()} "
        f"cores{more} (target: {TARGET}) {'met' if ratio >= TARGET else 'MISSED'}",
        flush=True,
    )
    return ratio >= TARGET


def hashing(home: Path, megabytes: int) -> bool:
    run = make_run(home, budget={"actions": 1})
    checkpoint = run.checkpoint(0).rename(home / "large")
    shards = [checkpoint / f"shard-{n}.safetensors" for n in range(FILES)]
    for shard in shards:
        with shard.open("wb") as file:
            for _ in range(megabytes // FILES):
                file.write(os.urandom(10**6))
    manifest = json.loads((checkpoint / "manifest.json").read_bytes())
    del manifest["sha256"]
    manifest["files"] |= {shard.name: file_sha256(shard) for shard in shards}
    (checkpoint / "manifest.json").write_bytes(
        readable(manifest | {"sha256": json_sha256(manifest)})
    )
    os.sync()

    def baseline() -> float:
        start = time.perf_counter()
        for shard in shards:
            with shard.open("rb", buffering=0) as file:
                hashlib.file_digest(file, "sha256")
        return time.perf_counter() - start

    rounds = [(in_process(checkpoint), baseline(), *audit("verify", checkpoint)) for _ in range(5)]
    ours, theirs, command, peak = map(statistics.median, zip(*rounds, strict=True))
    report(f"verify of {megabytes:,} MB, as a command", command, theirs, f", in {peak:.0f} MB")
    return report(f"verify of {megabytes:,} MB", ours, theirs) and peak < 200


def replaying(home: Path, attempts: int) -> bool:
    """At Red's 24 frames an action. The baseline restores and presses, and judges nothing."""
    exams = {"attempts": attempts, "share": 0}
    run = make_run(home, frames=24, budget={"actions": 3000}, exams=exams)
    record = read_record(run)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from pyboy import PyBoy
    rom = io.BytesIO(load_rom(load_profile("practice")))
    pyboy = PyBoy(rom, window="null", sound_emulated=False, cgb=False, log_level="CRITICAL")
    pyboy.set_emulation_speed(0)

    def play(state: bytes | None, route) -> None:
        if state:
            pyboy.load_state(io.BytesIO(state))
        for button, hold, release in route:
            if button:
                pyboy.button_press(BUTTONS[button])
                pyboy.tick(hold, False, False)
                pyboy.button_release(BUTTONS[button])
            pyboy.tick(release if button else hold + release, False, False)

    def save() -> bytes:
        pyboy.save_state(state := io.BytesIO())
        return state.getvalue()

    work = [
        (record.task_of(each).start, idle(each.idle) + decode(each.steps))
        for each in record.final.attempts
    ]

    def baseline() -> float:
        start, states = time.perf_counter(), {"": power_on}
        for skill in record.skills:
            play(states[skill.start], decode(skill.shortened))
            play(states[skill.start], decode(skill.recorded))
            states[encode(decode(f"{skill.start} {skill.recorded}"))] = save()
        for origin, route in work:
            play(states[origin], route)
        return time.perf_counter() - start

    power_on = save()
    rounds = [(in_process(run.path, replay=True), baseline()) for _ in range(3)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return report(f"replay of {len(work):,} attempts", ours, theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--attempts", type=int, default=100)
    arguments = parser.parse_args()
    os.environ["AUDIT_MLFLOW"] = "off"
    with tempfile.TemporaryDirectory() as home:
        met = [
            hashing(Path(home, "hashing"), arguments.megabytes),
            replaying(Path(home, "replaying"), arguments.attempts),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
