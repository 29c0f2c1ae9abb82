"""Measures the cost of auditing: a recorded PPO run against the same training with no record.

python -m scripts.benchmarks.overhead [--actions N]

The audited side is an ordinary run, with its ledger, checkpoints, the replay of each discovery and
a mirror to a new MLflow store. It is paused before its first sitting, and shortens no route for
one. The bare side drives the same agent over the same emulators, and must end with the same
weights. Each is timed from start to exit.

The sides take turns. Clocks run on while one waits, so the ledger is flushed and mirrored more
often than in a run of its own.
"""

import argparse
import os
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from audit.agents.contract import Feedback, Setup
from audit.base.hashing import cores, derive_seed, sha256
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.steps import idle
from audit.kanto.declared_reward import RewardSpec
from audit.record.checkpoint import MODEL
from audit.runner.builtin.lanes import Lanes, LaneSpec
from audit.studies.variants import load_variants
from scripts.benchmarks._training import declare
from scripts.benchmarks._turns import take_turns

TARGET = 0.03
SEED = 1


class BareArena:
    """As much of an arena as PPO uses, remembering nothing."""

    remaining, progress = sys.maxsize, 0.0

    def __init__(self, lanes):
        self.actions, self._lanes, self._outcomes = 0, lanes, {}

    def restart(self, starts):
        plans = {lane: ([], idle(start.idle)) for lane, start in starts.items()}
        self._outcomes |= self._lanes.each("begin", plans)

    def observe(self):
        rows = [outcome.observation for outcome in self._outcomes.values()]
        return {name: np.stack([row[name] for row in rows]) for name in rows[0]}

    def step(self, buttons):
        self.actions += len(buttons)
        self._outcomes = self._lanes.each("press", dict(enumerate(buttons)))
        return Feedback([outcome.reward for outcome in self._outcomes.values()], [], [])

    def log(self, **metrics):
        pass


def bare(experiment, actions):
    from audit.agents.ppo import PPOAgent

    declaration, profile = experiment.declaration, experiment.profile
    agent = PPOAgent(Setup(declaration.agent, declaration.sees, derive_seed("training", SEED)))
    game, reward = Game(profile, load_rom(profile)), RewardSpec(dict(declaration.reward))
    spec = LaneSpec(game, declaration.sees, reward, paid=True, cells=False)
    with closing(Lanes(spec, agent.lanes, cores())) as lanes:
        agent.begin(arena := BareArena(lanes))
        while arena.actions < actions:
            agent.advance(arena)
    return sha256(agent.save()[MODEL])


def audited(experiment, actions):
    from audit.exams.run_record import read_record
    from audit.mirror.background import mirroring
    from audit.runner.context import Context
    from audit.runner.jobs import plan

    runs = experiment.path.parent / "runs"
    (job,) = plan([experiment], runs, [SEED])
    with mirroring(runs, [job.folder.path], tell=sys.exit):
        if failure := replace(job, pause_at=actions).execute(Context()):
            raise failure
    return read_record(job.folder).model_sha256


def main():
    sides = {"bare": bare, "audited": audited}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--actions", type=int, default=204_800)
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        side, path = options.side
        print(sides[side](load_variants(Path(path))[0], options.actions))
        return 0
    os.environ |= {"AUDIT_MLFLOW": "on", "AUDIT_MLFLOW_WAIT": "120"}
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder:
        path = declare(Path(folder), options.actions, shorten=0)
        command = [sys.executable, "-m", __spec__.name, "--actions", str(options.actions), "--side"]
        ran = take_turns({side: [*command, side, path] for side in sides})
        mirrored = any(Path(folder).rglob("*.db"))
    seconds = {name: side.seconds() for name, side in ran.items()}
    cost, same = (
        seconds["audited"] / seconds["bare"] - 1,
        len({s.printed for s in ran.values()}) == 1,
    )
    print(
        f"{options.actions:,} actions: " + ", ".join(f"{k} {v:.1f} s" for k, v in seconds.items())
    )
    print(f"the weights: {'the same' if same else 'DIFFERENT'}")
    print(f"the MLflow store: {'made' if mirrored else 'NOT MADE'}")
    verdict = "met" if cost <= TARGET else "MISSED"
    print(f"auditing costs {cost:.1%} (target: at most {TARGET:.0%}) {verdict}")
    return 0 if same and mirrored and cost <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
