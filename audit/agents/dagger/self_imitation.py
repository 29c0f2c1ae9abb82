"""DAgger imitates itself in battles, where the teacher has no advice.

A turn lasts until either side's health changes. If the enemy's health fell, the last button that
was pressed on each screen of the turn becomes an example to imitate. The newest example of each
screen is kept.
"""

import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
import zstandard
from torch import Tensor
from torch.nn import functional

from audit.agents.network import Network, save_tensors
from audit.agents.screens import PATCH
from audit.envs.gameboy.reading import Mode, Reading

_KEPT, _IN_A_TURN, _BATCH = 1024, 64, 32  # screens
_GOOD = -1  # in the place of a lane


class Example(NamedTuple):
    patches: Tensor
    others: Tensor
    memory: Tensor
    button: Tensor


class SelfImitation:
    def __init__(self) -> None:
        self._examples: defaultdict[int, dict[int, Example]] = defaultdict(dict)
        """By screen, oldest first: those of each lane's turn so far, and the good ones."""

    def __len__(self) -> int:
        return len(self._examples[_GOOD])

    def watch(self, lane: int, example: Example, before: Reading, after: Reading) -> None:
        """Takes in one action of a battle."""
        self._add(lane, Example(*(each.cpu().clone() for each in example)), _IN_A_TURN)
        if after.mode is Mode.BATTLE and after.enemy_health < before.enemy_health:
            for each in self._examples[lane].values():
                self._add(_GOOD, each, _KEPT)
        if after._replace(flags=before.flags) != before:
            self.forget_turn(lane)

    def forget_turn(self, lane: int) -> None:
        self._examples.pop(lane, None)

    def loss(self, network: Network, generator: np.random.Generator) -> Tensor:
        """The cross-entropy of a batch of the good examples. There must be one."""
        good, device = list(self._examples[_GOOD].values()), network.policy.weight.device
        batch = [good[index] for index in generator.integers(len(good), size=_BATCH)]
        patches, others, memory, buttons = (
            torch.stack(column).to(device) for column in zip(*batch, strict=True)
        )
        logs = network((patches, others), memory, torch.ones(1, _BATCH, device=device))[0]
        return functional.nll_loss(logs[0], buttons)

    def save(self) -> bytes:
        tensors = (
            (f"{lane}/{name}", torch.stack([getattr(each, name) for each in examples.values()]))
            for lane, examples in self._examples.items()
            for name in Example._fields
            if examples
        )
        return zstandard.compress(save_tensors(tensors), 1)

    def load(self, data: bytes) -> None:
        tensors = safetensors.torch.load(zstandard.decompress(data))
        for lane in {int(name.partition("/")[0]) for name in tensors}:
            for row in zip(*(tensors[f"{lane}/{name}"] for name in Example._fields), strict=True):
                self._add(lane, Example(*row), _KEPT)

    def _add(self, lane: int, example: Example, most: int) -> None:
        examples = self._examples[lane]
        screen = zlib.crc32(example.patches[:, -PATCH * PATCH :].numpy().tobytes())
        examples.pop(screen, None)
        examples[screen] = example
        if len(examples) > most:
            del examples[next(iter(examples))]
