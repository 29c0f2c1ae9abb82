"""Telling a game screen from a chart, whatever size it was scaled to.

A region with a console's proportions is a screen if two things hold. It has no detail finer than
the console's pixels: scaling some picture of the console's size reproduces it. And that picture is
tile art: each small patch uses about four shades. Charts fail the first by their thin lines and
lettering or, when they are tiny, the second by their smoothed edges. Photographs fail the second.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

Pixels = NDArray[np.float32]
Box = tuple[int, int, int, int]

_CONSOLES = {"Game Boy": (160, 144), "Game Boy Advance": (240, 160), "Super Game Boy": (256, 224)}
_FILTERS = (Resampling.NEAREST, Resampling.BILINEAR, Resampling.BICUBIC, Resampling.LANCZOS)
_EDGE = 24  # the least step in brightness, out of 255, that counts as an edge
_MOST_MISFIT = 0.2
_LEAST_TILE_ART = 0.85


def find_screen(image: Image.Image) -> str | None:
    """The console whose screen the picture shows, if any."""
    if min(image.size) < 72:
        return None
    grey = image.convert("L")
    if grey.size in ((80, 72), (120, 108)):  # an agent's shrunken view: too small for a chart
        return "Game Boy" if _has_detail(np.asarray(grey, np.float32)) else None
    for console, size in _CONSOLES.items():
        if _has_shape(grey.size, size) and _is_screen(grey, size, framed=False):
            return console
    for box in dict.fromkeys(_regions(grey)):
        for console, size in _CONSOLES.items():
            shaped = _has_shape((box[2] - box[0], box[3] - box[1]), size)
            if shaped and _is_screen(grey.crop(box), size, framed=True):
                return console
    return None


def _regions(grey: Image.Image) -> Iterator[Box]:
    """Where a screen may lie in a larger picture."""
    width, height = grey.size
    for scale in (1, 2, 3, 4):
        across, down = 160 * scale, 144 * scale
        if width % across == 0 and height % down == 0:  # a sheet of frames
            yield 0, 0, across, down
            yield width - across, height - down, width, height
        if width == across and down < height <= down + 80:  # below a window's title bar
            yield 0, height - down, width, height
    if (across := round(height * 160 / 144)) < width:  # between the bars of a wide display
        yield (width - across) // 2, 0, (width + across) // 2, height
    pixels = np.asarray(grey)
    ink = pixels != pixels[0, 0]
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    if len(rows):  # inside a plain border, which may be the screen's own background
        left, top = int(columns[0]), int(rows[0])
        yield left, top, int(columns[-1]) + 1, int(rows[-1]) + 1
    ink = pixels < 128
    rows, columns = _ruled(ink.sum(axis=1)), _ruled(ink.sum(axis=0))
    if len(rows) and len(columns):  # inside the axes of a plot
        yield int(columns[0]), int(rows[0]), int(columns[-1]), int(rows[-1])


def _ruled(ink: NDArray[np.int_]) -> NDArray[np.intp]:
    return np.flatnonzero(ink >= max(100, 0.9 * ink.max()))


def _has_shape(size: tuple[int, int], console: tuple[int, int]) -> bool:
    across, down = size[0] / console[0], size[1] / console[1]
    return across >= 1 and abs(across / down - 1) < 0.015 if down else False


def _is_screen(grey: Image.Image, size: tuple[int, int], framed: bool) -> bool:
    if grey.width > 12 * size[0]:
        grey = grey.resize((size[0] * 8, size[1] * 8), Resampling.BOX)
    pixels = np.asarray(grey, np.float32)
    for method in _FILTERS:
        widen, narrow = _scaling(size[0], grey.width, method)
        heighten, shorten = _scaling(size[1], grey.height, method)
        native = shorten @ pixels @ narrow.T
        if not _has_detail(native) or (framed and not _has_thin_lines(native)):
            continue
        misfit = np.mean((heighten @ native @ widen.T - pixels) ** 2)
        contrast = np.mean(np.diff(native, axis=0) ** 2) + np.mean(np.diff(native, axis=1) ** 2)
        if misfit < _MOST_MISFIT**2 * contrast and _tile_art(native) >= _LEAST_TILE_ART:
            return True
    return False


@lru_cache(maxsize=32)
def _scaling(native: int, scaled: int, method: Resampling) -> tuple[Pixels, Pixels]:
    """The matrix that scales one axis as `method` does, and its least-squares inverse."""
    identity = Image.fromarray(np.eye(native, dtype=np.float32))
    forward = np.asarray(identity.resize((native, scaled), method))
    normal = forward.T @ forward + 1e-4 * np.eye(native, dtype=np.float32)
    return forward, np.linalg.solve(normal, forward.T).astype(np.float32)


def _has_detail(native: Pixels) -> bool:
    """False for a blank picture and for a few plain shapes."""
    columns = (np.abs(np.diff(native, axis=1)) > _EDGE).any(axis=0).sum()
    rows = (np.abs(np.diff(native, axis=0)) > _EDGE).any(axis=1).sum()
    return bool(min(columns, rows) >= 4 and columns + rows >= 20)


def _has_thin_lines(native: Pixels) -> bool:
    """False for the cells of a heat map and the bars of a bar chart."""
    edges = np.abs(np.diff(native[2:-2, 2:-2], axis=1)) > _EDGE
    return bool((edges[:, :-2] & (edges[:, 1:-1] | edges[:, 2:])).sum() >= 50)


def _tile_art(native: Pixels) -> float:
    """Of the pixels that are not their patch's background, the share in its next three shades."""
    # The patches straddle the console's tiles, so that plain tiles still show their edges.
    inner = native[4:-4, 4:-4].clip(0, 255)
    patches = inner.reshape(len(inner) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 64)
    spread = np.ptp(patches, axis=1)
    patches, spread = patches[spread > 2 * _EDGE], spread[spread > 2 * _EDGE]
    alike = np.abs(patches[:, :, None] - patches[:, None, :]) <= spread[:, None, None] / 14
    left = np.ones(patches.shape, bool)
    counts = []
    for _ in range(4):
        commonest = (alike & left[:, None, :]).sum(axis=2).argmax(axis=1)
        left &= ~alike[np.arange(len(patches)), commonest]
        counts.append(int(left.sum()))
    return 1 - counts[-1] / counts[0] if counts[0] else 0
