"""Real training programs, each with and without playaudit, to be run and killed.

Each runs in a process of its own, forked from a server that has imported torch already.
"""

import hashlib
import multiprocessing
import os
import runpy
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).parents[2] / "examples/single-file"
SB3 = Path(__file__).with_name("sb3_models.py")
_QUICK = "checkpoints: {every: 100}\nexams: {attempts: 1, final_attempts: 1, every: 300}\n"


class Program(NamedTuple):
    script: Path
    arguments: str
    steps: int
    frames: int = 1
    """Of the declared environment, for each step."""

    @property
    def actions(self):
        return self.steps * self.frames

    def command(self, folder, audited, quick=True):
        """Puts its files in `folder`, and returns its command line there."""
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.script, folder)
        command = [self.script.name, *self.arguments.split(), "--total-steps", str(self.steps)]
        if audited and self.script == SB3:
            return [*command, "--audit"]
        if audited:
            difference = self.script.with_suffix(".diff").read_bytes()
            outside_git = os.environ | {"GIT_DIR": os.devnull}
            subprocess.run(
                ["git", "apply"], input=difference, cwd=folder, env=outside_git, check=True
            )
            for each in EXAMPLES.glob("*.yaml"):
                (folder / each.name).write_text(each.read_text() + _QUICK * quick)
        return command


_ALGORITHMS = (
    *("ppo", "ppo-sde", "ppo-workers", "several-calls", "several-sittings", "a2c", "dqn", "sac"),
    *("td3", "ddpg", "her", "recurrent", "maskable", "trpo", "qrdqn", "tqc", "crossq", "ars"),
    "mujoco",
)
_OFF_POLICY = "--learning-starts 100 --batch-size 16"
PROGRAMS = {
    "ppo": Program(EXAMPLES / "ppo.py", "--rollout-steps 16", 768),
    "ppo-async": Program(EXAMPLES / "ppo.py", "--rollout-steps 16 --vector async", 768),
    "ppo-normalized": Program(
        EXAMPLES / "ppo_normalized.py", "--rollout-steps 32 --epochs 1", 1280
    ),
    "dqn": Program(EXAMPLES / "dqn.py", f"{_OFF_POLICY} --buffer-size 1100", 1500),
    "sac": Program(EXAMPLES / "sac.py", f"{_OFF_POLICY} --width 16", 500),
    **{f"sb3-{name}": Program(SB3, name, 384) for name in _ALGORITHMS},
    "sb3-atari": Program(SB3, "atari", 384, frames=4),
}


def run(command, folder, kill_after=None, delay=0.0):
    """Returns its exit code. SIGKILL comes `delay` seconds after so many actions are recorded."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["scripts.trainers.preloaded"])
    arguments = command, folder, dict(os.environ), kill_after, delay
    process = context.Process(target=_main, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def weights(folder):
    import torch

    tensors = torch.load(folder / "weights.pt").values()
    return hashlib.sha256(b"".join(each.numpy().tobytes() for each in tensors)).hexdigest()


def _main(command, folder, environment, kill_after, delay):
    os.setsid()
    os.chdir(folder)
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)
    with Path("output.txt").open("a") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    if kill_after is not None:
        _arrange_kill(kill_after, delay)
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")


def _arrange_kill(actions, delay):
    from audit.runner.external.recording.lane import Lane

    step, timer = Lane.step, threading.Timer(delay, os.killpg, (0, signal.SIGKILL))
    timer.daemon = True

    def step_and_count(lane, *arguments):
        step(lane, *arguments)
        if lane._shared.recorder.actions >= actions and timer.ident is None:
            timer.start()
            timer.join(None if delay == 0 else 0)

    Lane.step = step_and_count
