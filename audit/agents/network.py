"""The recurrent visual policy that torch learners share. graphs.py has its frozen form."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from audit.agents.screens import PATCH, multipliers
from audit.agents.unroll import unroll
from audit.envs.gameboy.sights import SHAPES, Observation
from audit.envs.gameboy.steps import ACTIONS

FRAMES, _HEIGHT, _WIDTH = SHAPES["pixels"]
_PATCHES = (_HEIGHT // PATCH) * (_WIDTH // PATCH)

Inputs = tuple[Tensor, Tensor]
"""The screen as patches of bytes, and every other sight as one vector."""


def to_inputs(observation: Observation, device: torch.device | None = None) -> Inputs:
    """From a batch of observations. `pixels` may hold any number of frames."""
    pixels = np.ascontiguousarray(observation["pixels"])
    rows = len(pixels)
    # A patch's row is eight bytes, so it moves as one word: many times faster than byte by byte.
    grid = pixels.view(np.uint64).reshape(rows, -1, _HEIGHT // PATCH, PATCH, _WIDTH // PATCH)
    words = np.ascontiguousarray(grid.transpose(0, 2, 4, 1, 3))
    patches = words.view(np.uint8).reshape(rows, _PATCHES, -1)
    parts = [np.zeros((rows, 0), np.float32)]
    for name in sorted(observation.keys() - {"pixels"}):
        values = observation[name]
        if name == "recent_actions":
            values = np.eye(ACTIONS, dtype=np.float32)[values]
        scale = np.float32(255 if values.dtype == np.uint8 else 1)
        parts.append(values.reshape(rows, -1).astype(np.float32) / scale)
    return torch.from_numpy(patches).to(device), torch.from_numpy(np.hstack(parts)).to(device)


def distinct(batch: Tensor) -> tuple[Tensor, Tensor]:
    """The different rows along the last axis, and which of them each one is.

    A console draws from a few tiles, and often the same screen, so training reads each once.
    """
    rows = batch.cpu().numpy().reshape(-1, batch.shape[-1])
    words = rows.view(np.uint32)  # in a wider word, the highest bits would hardly move the hash
    hashes = np.einsum("ij,j", words, multipliers(words.shape[1]))
    _, firsts, which = np.unique(hashes, return_index=True, return_inverse=True)
    table, index = torch.from_numpy(rows[firsts]), torch.from_numpy(which)
    return table.to(batch.device), index.to(batch.device).view(batch.shape[:-1])


class Network(nn.Module):
    """Patches -> dense layer -> GRU. The heads read both the GRU and the dense layer."""

    def __init__(
        self, sees: Sequence[str], channels: int, hidden: int, memory: int, frames: int
    ) -> None:
        super().__init__()
        others = sum(
            prod(SHAPES[name]) * (ACTIONS if name == "recent_actions" else 1)
            for name in sees
            if name != "pixels"
        )
        self.patch = nn.Linear(frames * PATCH * PATCH, channels)
        self.dense = nn.Linear(_PATCHES * channels, hidden)
        self.norm = nn.LayerNorm(hidden)
        self.gru = nn.GRUCell(hidden + others, memory)
        self.policy = nn.Linear(memory + hidden, ACTIONS)
        self.value = nn.Linear(memory + hidden, 1)
        gains = (self.patch, 2**0.5), (self.dense, 2**0.5), (self.policy, 0.01), (self.value, 0.1)
        for layer, gain in gains:
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def forward(self, inputs: Inputs, state: Tensor, keep: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities and values for (time, lane), and the memory after the last time.

        `keep` is 0 where an episode begins, which clears that lane's memory.
        """
        patches, others = inputs
        logs, values, states = self.decide(self.read(self.embed(patches)), others, state, keep)
        return logs, values, states[-1]

    def embed(self, patches: Tensor) -> Tensor:
        # The layer reads each byte as 1 - byte / 127.5. Scaling its weights saves scaling them all.
        weight, bias = self.patch.weight, self.patch.bias
        return functional.linear(patches.float(), weight / -127.5, bias + weight.sum(1)).relu_()

    def read(self, embedded: Tensor) -> Tensor:
        """The features of each screen, from its embedded patches."""
        features: Tensor = self.norm(self.dense(embedded.flatten(-2)))
        return features.relu()

    def read_distinct(self, patches: Tensor, screens: Tensor, shown: Tensor) -> Tensor:
        """As `read(embed(patches[screens[shown]]))`, with each patch and screen read once."""
        used, which = torch.unique(shown, return_inverse=True)
        embedded = functional.embedding(screens[used], self.embed(patches))
        return functional.embedding(which, self.read(embedded))

    def decide(
        self, features: Tensor, others: Tensor, state: Tensor, keep: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """As `forward`, from features, and with the memory after every time."""
        features = features.view(*keep.shape, -1)
        drive = torch.cat((features, others.view(*keep.shape, others.shape[-1])), -1)
        if len(drive) == 1:
            states = self.gru(drive[0], state * keep[0, :, None])[None]
        else:
            states = unroll(self.gru, drive, state, keep)
        both = torch.cat((states, features), -1)
        return functional.log_softmax(self.policy(both), -1), self.value(both)[..., 0], states


def build_network(
    settings: Mapping[str, Any], sees: Sequence[str], seed: int, frames: int = FRAMES
) -> Network:
    """Random weights that depend on the seed alone, leaving torch's own generator as it was."""
    torch.set_num_threads(settings["threads"])
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Network(sees, settings["channels"], settings["hidden"], settings["memory"], frames)


def sample(log_probabilities: Tensor, generator: np.random.Generator) -> NDArray[np.int64]:
    """One button for each row, drawn with NumPy so that no device has a generator to store."""
    cumulative = log_probabilities.exp().cpu().numpy().cumsum(-1)[:, :-1]
    buttons: NDArray[np.int64] = (generator.random((len(cumulative), 1)) >= cumulative).sum(-1)
    return buttons


def save_tensors(tensors: Iterable[tuple[str, Tensor]]) -> bytes:
    return safetensors.torch.save(
        {name: tensor.detach().cpu().contiguous() for name, tensor in tensors}
    )


def save_optimizer(optimizer: torch.optim.Optimizer) -> bytes:
    """Its running state. Its settings come from the declaration."""
    state = optimizer.state_dict()["state"]
    return save_tensors((f"{n}.{key}", tensor) for n in state for key, tensor in state[n].items())


def load_optimizer(optimizer: torch.optim.Optimizer, data: bytes) -> None:
    state: dict[int, dict[str, Tensor]] = {}
    for name, tensor in safetensors.torch.load(data).items():
        index, _, key = name.partition(".")
        state.setdefault(int(index), {})[key] = tensor.clone()
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
