"""Evolution trains a small recurrent network, whose weights lie in one vector: its genome.

It is given the brightness of each tile of the screen and its own last button, and presses the
button that it scores highest.
"""

import math

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from audit.agents.screens import TILE, pool
from audit.envs.gameboy.sights import SHAPES, Observation
from audit.envs.gameboy.steps import ACTIONS

Floats = NDArray[np.float32]

_TILES = math.prod(SHAPES["pixels"][1:]) // TILE**2


def _shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    return {
        "screen": (hidden, _TILES),
        "button": (hidden, ACTIONS),
        "memory": (hidden, hidden),
        "bias": (hidden,),
        "scores": (ACTIONS, hidden),
        "score_bias": (ACTIONS,),
    }


def random_genome(hidden: int, generator: np.random.Generator) -> Floats:
    """A random genome, scaled so that no unit starts saturated. Biases start at zero."""
    layers = (
        generator.standard_normal(shape) / math.sqrt(shape[-1]) * (len(shape) > 1)
        for shape in _shapes(hidden).values()
    )
    return np.concatenate([layer.ravel() for layer in layers], dtype=np.float32)


class Network:
    def __init__(self, genome: Floats, hidden: int) -> None:
        self.genome = genome
        self.memory: Floats = np.zeros(hidden, np.float32)
        self.button = 0
        shapes = _shapes(hidden)
        parts = np.split(genome, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
        self._layers = {n: part.reshape(shapes[n]) for n, part in zip(shapes, parts, strict=True)}

    def press(self, tiles: NDArray[np.uint8]) -> int:
        layers = self._layers
        brightness = tiles.ravel().astype(np.float32) / 127.5 - 1
        self.memory = np.tanh(
            _apply(layers["screen"], brightness)
            + _apply(layers["memory"], self.memory)
            + layers["button"][:, self.button]
            + layers["bias"]
        )
        self.button = int((_apply(layers["scores"], self.memory) + layers["score_bias"]).argmax())
        return self.button

    def save(self) -> bytes:
        return safetensors.numpy.save(self._layers)


def tiles_of(observation: Observation) -> NDArray[np.uint8]:
    return pool(observation["pixels"][..., -1, :, :])


def _apply(weights: Floats, inputs: Floats) -> Floats:
    """Not by BLAS, whose sums depend on its number of threads."""
    outputs: Floats = np.einsum("oi,i->o", weights, inputs)
    return outputs
