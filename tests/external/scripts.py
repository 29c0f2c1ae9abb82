"""Small training scripts, run as their users run them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from audit.exams.run_record import read_record
from audit.record.folder import find_runs

DECLARATION = {
    "name": "own",
    "question": "Does it hold?",
    "game": {"gymnasium": "CartPole-v1"},
    "agent": {"kind": "external"},
    "budget": {"actions": 100_000},
    "checkpoints": {"every": 40},
    "exams": {"attempts": 1},
}
HEAD = f"""\
import os, sys, time, multiprocessing as mp, gymnasium, numpy as np, audit
D = {DECLARATION}
def signal_at(*place):
    if os.environ.get("AT") == repr(place):
        os.killpg(0, int(os.environ.get("SIGNAL", 9)))
"""
TRAIN = """
# trian
def train(seed, rate=0.1):
    run = audit.start(D, seed, settings={"rate": rate})
    env, weights = run.record(gymnasium.make("CartPole-v1")), np.zeros(4)
    draws = np.random.default_rng(seed)
    seen, _ = env.reset(seed=seed)
    run.track(model=weights)
    for step in run.loop(range(200), lambda seen: int(weights @ seen > 0)):
        weights += rate * seen
        seen, _, terminated, truncated, _ = env.step(draws.integers(2))
        seen = env.reset()[0] if terminated or truncated else seen
        signal_at(seed, step)
    print(seed, weights.tolist())
"""


def write(body, name="train.py"):
    Path(name).write_text(HEAD + dedent(body))


def python(*arguments, at=None, **variables):
    """In a process group of its own, so that `signal_at` reaches all of it, as a terminal would."""
    variables |= {"AT": repr(at)} if at else {}
    return subprocess.run(
        [sys.executable, *(arguments or ["train.py"])],
        capture_output=True,
        text=True,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        start_new_session=True,
        timeout=120,
    )


def unbroken_and_resumed(*places):
    expected = python()
    assert expected.returncode == 0, expected.stderr
    shutil.rmtree("runs")
    assert [python(at=place).returncode for place in places] == [-9] * len(places)
    return expected.stdout, python()


def records():
    found = map(read_record, find_runs([Path("runs")]))
    return sorted(found, key=lambda each: (each.seed, each.status == "finished"))
