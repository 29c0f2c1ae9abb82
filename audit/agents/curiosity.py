"""Curiosity: PPO that is paid for new screens, and for nothing that comes from game memory.

The screen is cut into twelve regions, and each is hashed by its tiles' brightness. A region pays
the first time that an episode shows it: 1 / sqrt(n), where n episodes have now shown it. The reward
is the mean over regions. So a new place pays in full, and a new page of text pays for its share of
the screen. Moving characters, water and menus pay little, since their many different screens are
made of the same few regions.

Counts live in a table of fixed size. Regions that share a slot look more familiar than they are.

Metrics, beside PPO's: `novelty` is the mean reward of an action in the rollout. `regions_seen` is
the number of slots in use, and `table_full` is their share of all slots.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from audit.agents.contract import Arena, Feedback, Setup
from audit.agents.ppo import PPOAgent, Score
from audit.agents.screens import pool, signatures

_COUNTS = "curiosity.safetensors"
_ROWS, _COLUMNS = 3, 4
_REGIONS = _ROWS * _COLUMNS


class Novelty:
    """How often each region was seen: in all episodes, and in each lane's present one."""

    def __init__(self, lanes: int, slots: int) -> None:
        self.counts = np.zeros(slots, np.uint32)
        self._shown = np.zeros((lanes, slots), np.bool_)

    def begin(self, lanes: NDArray[np.intp], screens: NDArray[np.uint8]) -> None:
        """Begins an episode in these lanes. What it opens on is not the actor's find."""
        self._shown[lanes] = False
        self._shown[lanes[:, None], self._slots(screens)] = True

    def pay(self, screens: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Counts the screen that each lane shows, and returns its reward."""
        lanes, slots = np.arange(len(screens))[:, None], self._slots(screens)
        first = ~self._shown[lanes, slots]
        self._shown[lanes, slots] = True
        np.add.at(self.counts, slots[first], np.uint32(1))
        rewards: NDArray[np.float32] = (first / np.sqrt(self.counts[slots].clip(1))).mean(1)
        return rewards.astype(np.float32)

    def save(self) -> bytes:
        return safetensors.numpy.save({"counts": self.counts, "shown": np.packbits(self._shown, 1)})

    def load(self, data: bytes) -> None:
        arrays = safetensors.numpy.load(data)
        self.counts[:] = arrays["counts"]
        self._shown[:] = np.unpackbits(arrays["shown"], 1, len(self.counts))

    def _slots(self, screens: NDArray[np.uint8]) -> NDArray[np.intp]:
        """One for each region of each screen. The same picture elsewhere takes another slot."""
        tiles = pool(screens)
        count, height, width = tiles.shape
        regions = tiles.reshape(count, _ROWS, height // _ROWS, _COLUMNS, width // _COLUMNS)
        hashes = signatures(regions.swapaxes(2, 3)).reshape(count, _REGIONS)
        slots = (hashes >> np.uint64(32)).astype(np.intp) + np.arange(_REGIONS)
        return slots % len(self.counts)


class CuriosityAgent(PPOAgent):
    paid = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._novelty = Novelty(self.lanes, setup.settings["slots"])
        self._earned: list[NDArray[np.float32]] = []

    def advance(self, arena: Arena) -> None:
        self._earned = []
        super().advance(arena)
        if self._earned:
            counts = self._novelty.counts
            used = np.count_nonzero(counts)
            arena.log(
                novelty=np.mean(self._earned), regions_seen=used, table_full=used / len(counts)
            )

    def save(self) -> dict[str, bytes]:
        return super().save() | {_COUNTS: self._novelty.save()}

    def load(self, files: Mapping[str, bytes]) -> None:
        super().load(files)
        self._novelty.load(files[_COUNTS])

    def _restart(self, arena: Arena, lanes: Iterable[int]) -> None:
        starting = np.fromiter(lanes, np.intp)
        super()._restart(arena, starting.tolist())
        self._novelty.begin(starting, arena.observe()["pixels"][starting, -1])

    def _score(self, arena: Arena, buttons: list[int], feedback: Feedback) -> Score:
        rewards = self._novelty.pay(arena.observe()["pixels"][:, -1])
        self._earned.append(rewards)
        return super()._score(arena, buttons, feedback)._replace(rewards=rewards)
