"""One real run of one kind of program on one environment, under the default settings."""

import contextlib
import io
import time
import warnings
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import audit
from audit.envs.gymnasium.spec import GymnasiumSpec
from audit.exams.controls import PLAYERS
from audit.exams.episodes import grade_episodes
from scripts.calibration.kinds import KINDS, play
from scripts.calibration.tasks import TASKS

FEWER = (20, 50, 100)


def verdict(name, kind, seed, whole=False):
    """Unless it is `whole`, the sitting leaves out what cannot change the verdict here.

    That is rote and blind, and playing each attempt a second time, since these environments replay.
    """
    task = TASKS[name]
    declared = {"name": "calibration", "question": "Did it learn?", "agent": {"kind": "external"}}
    declared |= task.declared() | {"budget": {"actions": 1_000_000}}
    with contextlib.ExitStack() as stack:
        runs = stack.enter_context(TemporaryDirectory())
        stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if not whole:
            stack.enter_context(patch.object(GymnasiumSpec, "deterministic", True))
            deciding = {key: each for key, each in PLAYERS.items() if not each.sightless}
            stack.enter_context(patch.dict(PLAYERS, deciding, clear=True))
        run = stack.enter_context(audit.start(declared, seed, runs=runs))
        env = run.record(task.make())
        policy = KINDS[kind](run, env, task, np.random.default_rng([seed, *kind.encode()]))
        if not run.actions:  # so that there is a discovery, and a length of training's episodes
            best = task.best()
            for _ in range(1 if name == "practice" else 3):
                play(env, lambda seen: task.act(best, seen))
        began = time.process_time()
        retention = run.finish(policy)["retention"]
        seconds, record = time.process_time() - began, run._driver.record()
        attempts = record.final.attempts
        fewer = {
            str(count): grade_episodes([a for a in attempts if a.number < count], 0, True).earned
            for count in FEWER
            if record.whole_episodes
        }
        return {
            "environment": name,
            "kind": kind,
            "seed": seed,
            "retention": retention,
            "with_fewer": fewer,
            "reason": run.reasons["retention"],
            "actions": sum(len(record.profile.read_route(each.steps)) for each in attempts),
            "seconds": seconds,
        }
