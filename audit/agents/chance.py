"""Random buttons: the `random` agent and the archive's explorer."""

import json
import random
from collections.abc import Mapping
from typing import Any

from audit.agents.contract import Actor, Agent, Arena, Policy, Setup
from audit.base.hashing import canonical
from audit.envs.gameboy import steps

GENERATORS = "generators.json"

_UNIT = 100


def draw_button(generator: random.Random, last: int = 0, repeat: float = 0.0) -> int:
    """A uniform button or, with the probability `repeat`, the last one again."""
    if repeat and generator.random() < repeat:
        return last
    return steps.draw_button(generator)


def random_actor(seed: int, repeat: float = 0.0) -> Actor:
    generator, last = random.Random(seed), 0

    def act(_: object) -> int:
        nonlocal last
        last = draw_button(generator, last, repeat)
        return last

    return act


def save_generator(generator: random.Random) -> dict[str, bytes]:
    return {GENERATORS: canonical({"python": generator.getstate()})}


def load_generator(generator: random.Random, files: Mapping[str, bytes]) -> None:
    state: list[Any] = json.loads(files[GENERATORS])["python"]
    generator.setstate((state[0], tuple(state[1]), state[2]))


class RandomAgent(Agent):
    """One long life from power-on."""

    looks = paid = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._generator = random.Random(setup.seed)

    def advance(self, arena: Arena) -> None:
        for _ in range(min(_UNIT, arena.remaining)):
            arena.step([draw_button(self._generator)])

    def save(self) -> dict[str, bytes]:
        return save_generator(self._generator)

    def load(self, files: Mapping[str, bytes]) -> None:
        load_generator(self._generator, files)

    @classmethod
    def frozen(cls, setup: Setup, model: bytes | None) -> Policy:
        return random_actor
