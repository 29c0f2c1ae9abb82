"""Measures the memory that a large checkpoint takes, and the disk that a full replay buffer does.

python -m scripts.benchmarks.checkpoints

Memory is the rise in the process's peak while a 500 MB torch module is tracked and checkpointed
twice. The buffers hold a million transitions, and gain 10,000 between checkpoints: SAC's own from
Stable-Baselines3, with observations of 17 numbers, and a queue of tuples. Each is then restored.
"""

import os
import resource
import sys
import tempfile
import time
from collections import deque
from contextlib import contextmanager, suppress

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

import audit

TARGET, SIZE, ADDED = 1.2, 1_000_000, 10_000


@contextmanager
def left_unfinished(runs):
    declared = {"name": "large", "question": "Does it fit?", "game": {"gymnasium": "CartPole-v1"}}
    declared |= {"agent": {"kind": "external"}, "budget": {"actions": 1}}
    with suppress(KeyboardInterrupt), audit.start(declared, runs=runs) as run:
        yield run
        raise KeyboardInterrupt


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def memory(runs):
    model = torch.nn.ParameterList(torch.rand(12_500_000) for _ in range(10))
    with left_unfinished(runs) as run:
        before = peak()
        run.track(model=model)
        for each in model:
            each.data += 1
        run.checkpoint()
        share = (peak() - before) / 500e6
    verdict = "met" if share <= TARGET else "MISSED"
    print(f"500 MB take {share:.2f} times that in extra memory (target: 1.2; goal: 0.2) {verdict}")
    return share <= TARGET


def arrays():
    box = gymnasium.spaces.Box
    return ReplayBuffer(SIZE, box(-1, 1, (17,)), box(-1, 1, (6,)), "cpu")


def add(buffer, count, draws):
    for seen in draws.random((count, 17), np.float32):
        if isinstance(buffer, deque):
            buffer.append((seen.copy(), 1, 0.5, seen + 1, False))
        else:
            buffer.add(seen, seen + 1, seen[:6], seen[0], False, [{}])


def disk(name, make, runs):
    buffer, draws, written = make(), np.random.default_rng(0), {}
    with left_unfinished(runs) as run:
        run.track(model=None, buffer=buffer)
        sizes = []
        for count in (SIZE, ADDED, ADDED, ADDED):
            add(buffer, count, draws)
            began, before = time.monotonic(), sum(written.values())
            run.checkpoint()
            seconds = time.monotonic() - began
            written |= {each.name: each.stat().st_size for each in run.path.glob("*/*/parts/*")}
            sizes.append((sum(written.values()) - before) / 1e6)
    with left_unfinished(runs) as run:
        run.track(model=None, buffer=(restored := make()))
    ends = [
        np.stack([each[0][0], each[-1][0]]) if make is not arrays else each.observations
        for each in (buffer, restored)
    ]
    same = np.array_equal(*ends)
    print(
        f"{name}: {sizes[0]:.0f} MB, then at most {max(sizes[1:]):.0f} MB more for a checkpoint, "
        f"which takes {seconds:.1f} s; restored {'alike' if same else 'OTHERWISE'}"
    )
    return same and max(sizes[1:]) < sizes[0] / 4


def main():
    os.environ["AUDIT_MLFLOW"] = "off"
    with tempfile.TemporaryDirectory() as home:
        met = [memory(f"{home}/memory"), disk("SB3's buffer", arrays, f"{home}/arrays")]
        met.append(disk("a queue", lambda: deque(maxlen=SIZE), f"{home}/queue"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
