"""Pooling, hashing and comparing screens, in whole numbers, so every processor agrees.

Each function takes any number of leading axes. A tile is the console's own: 8 pixels, or 4 as the
actor sees them. Water that ripples or a flower that sways hardly changes its tile's brightness.
"""

from functools import cache
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

TILE = 4
PATCH = 8  # a 16-pixel map cell, at the half resolution that the actor sees
BLANK = 128  # a grey that the console cannot show, and that a network reads as zero
_SHADE = 16  # two tiles look alike if their brightness, of 255, differs by no more than this


def pool(screens: NDArray[np.uint8], size: int = TILE) -> NDArray[np.uint8]:
    """The mean brightness of each square of `size` pixels. It is 1, 2, 4 or 8."""
    *leading, height, width = screens.shape
    rows = screens.reshape(*leading, height // size, size, width).sum(-2, dtype=np.uint16)
    sums = sum((rows[..., column::size] for column in range(1, size)), rows[..., ::size])
    means: NDArray[np.uint8] = (sums // size**2).astype(np.uint8)
    return means


def signatures(pooled: NDArray[np.uint8], shades: int = 8) -> NDArray[np.uint64]:
    """A 64-bit hash of each pooled picture, once its brightness is cut to a few shades."""
    levels = (pooled.astype(np.uint64) * np.uint64(shades) >> np.uint64(8)) + np.uint64(1)
    levels = levels.reshape(*pooled.shape[:-2], -1)
    hashes: NDArray[np.uint64] = levels @ multipliers(levels.shape[-1])
    return hashes


def alike(
    first: NDArray[np.uint8], second: NDArray[np.uint8], tolerance: float
) -> NDArray[np.bool_]:
    """Whether two pooled screens differ in no more than this share of their tiles."""
    changed = np.maximum(first, second) - np.minimum(first, second) > _SHADE
    tiles = changed.reshape(*changed.shape[:-2], -1)
    same: NDArray[np.bool_] = tiles.sum(-1, dtype=np.uint16) <= tolerance * tiles.shape[-1]
    return same


@cache
def multipliers(count: int) -> NDArray[np.uint64]:
    """Fixed numbers that look random, for hashing by a dot product."""
    digests = b"".join(sha256(b"%d" % index).digest()[:8] for index in range(count))
    return np.frombuffer(digests, "<u8")
