"""A learner of one's own: Q-learning in a table, with a row for each hash of the screen.

audit run examples/learner
python examples/learner/q_table.py    # the conformance suite
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy

from audit.learner import ACTIONS, MAX_IDLE, MODEL, Agent, Needs, Start, check_learner

ROWS, RATE, DISCOUNT, CHANCE = 4096, 0.5, 0.9, 0.1


def row_of(pixels):
    return zlib.crc32(pixels[-1].tobytes()) % ROWS


def choose(values, generator):
    """One of the best buttons, or now and then any."""
    if generator.random() < CHANCE:
        return generator.integers(ACTIONS)
    return generator.choice(np.flatnonzero(values == values.max()))


class QTable(Agent):
    needs = Needs(sees=("pixels",))

    def __init__(self, setup):
        super().__init__(setup)
        self.episode = setup.settings.get("episode", 100)
        self.generator = np.random.default_rng(setup.seed)
        self.table = np.zeros((ROWS, ACTIONS), np.float32)

    def advance(self, arena):
        """One episode in each lane. It learns from the last action first."""
        idles = self.generator.integers(MAX_IDLE + 1, size=self.lanes)
        arena.restart({lane: Start(idle=idle) for lane, idle in enumerate(idles)})
        rows, moves = list(map(row_of, arena.observe()["pixels"])), []
        for _ in range(self.episode):
            buttons = [choose(self.table[row], self.generator) for row in rows[: arena.remaining]]
            rewards = arena.step(buttons).rewards
            following = list(map(row_of, arena.observe()["pixels"]))
            moves += zip(rows, buttons, rewards, following, strict=False)
            rows = following
        for row, button, reward, after in reversed(moves):
            target = reward + DISCOUNT * self.table[after].max()
            self.table[row, button] += RATE * (target - self.table[row, button])
        self.updates += 1
        arena.log(rows_used=self.table.any(axis=1).sum())

    def save(self):
        return {
            MODEL: safetensors.numpy.save({"table": self.table}),
            "generator.json": json.dumps(self.generator.bit_generator.state).encode(),
        }

    def load(self, files):
        self.table[:] = safetensors.numpy.load(files[MODEL])["table"]
        self.generator.bit_generator.state = json.loads(files["generator.json"])

    @classmethod
    def frozen(cls, setup, model):
        table = safetensors.numpy.load(model)["table"]

        def begin_attempt(seed):
            generator = np.random.default_rng(seed)
            return lambda observation: choose(table[row_of(observation["pixels"])], generator)

        return begin_attempt


if __name__ == "__main__":
    findings = check_learner(Path(__file__).parent)
    print(*findings or ["it conforms"], sep="\n")
    sys.exit(bool(findings))
