"""Telling a game screen from a chart, whatever size it was scaled to.

A region with a console's proportions is a screen if two things hold. It has no detail finer than
the console's pixels: scaling some picture of the console's size reproduces it. And that picture is
tile art: each small patch uses about four shades. Charts fail the first by their thin lines and
lettering or, when they are tiny, the second by their smoothed edges. Photographs fail the second.
A picture of any shape is also a screen if it has almost nothing but an emulator's own palette.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

Pixels = NDArray[np.float32]
Box = tuple[int, int, int, int]

_CONSOLES = {"Game Boy": (160, 144), "Game Boy Advance": (240, 160), "Super Game Boy": (256, 224)}
_SHRUNKEN = ((80, 72), (120, 108))  # what agents are shown, and too small for a chart
_MIDDLE_SHADES = (
    {"999999", "555555"},
    {"84a563", "396139"},
    {"8bac0f", "306230"},
    {"a89f94", "706b64"},
    {"8b956d", "4d533c"},
)
_FILTERS = (Resampling.NEAREST, Resampling.BILINEAR, Resampling.BICUBIC, Resampling.LANCZOS)
_EDGE = 24  # the least step in brightness, out of 255, that counts as an edge
_MOST_MISFIT = 0.2
# How near two shades must be, as a share of their patch's range, and the least `_tile_art`.
_ROUGH, _EXACT = (1 / 12, 0.83), (1 / 100, 0.93)
_MOST_COLOURS = 56  # that a Game Boy Color shows at once
_LEAST_DRAWN = 6
_MOST_PANELS = 16


def find_screen(image: Image.Image) -> str | None:
    """The console whose screen the picture shows, if any."""
    if min(image.size) < 72:
        return None
    grey = image.convert("L")
    if image.size in _SHRUNKEN or (image.size, image.mode) == ((84, 84), "L"):
        return "Game Boy" if _has_detail(np.asarray(grey, np.float32)) else None
    if _has_emulator_shades(image, grey):
        return "Game Boy"
    lossy = image.format in ("JPEG", "WEBP", "AVIF")
    whole = (0, 0, *grey.size)
    for box in dict.fromkeys([whole, *_regions(grey)]):
        for console, size in _CONSOLES.items():
            shaped = _has_shape((box[2] - box[0], box[3] - box[1]), size)
            if shaped and _is_screen(grey.crop(box), size, lossy, framed=box != whole):
                return console
    stretched = grey.height >= 288 and grey.width * 3 == grey.height * 4
    return "Game Boy" if stretched and _is_screen(grey, (160, 144), lossy, framed=True) else None


def _has_emulator_shades(image: Image.Image, grey: Image.Image) -> bool:
    """Any crop or collage of screens, if it has little more than one of PyBoy's palettes."""
    if not grey.getcolors(8):
        return False
    counted = image.convert("RGB").getcolors(8) or []
    colours = {bytes(colour).hex() for _, colour in counted if isinstance(colour, tuple)}
    known = any(shades <= colours for shades in _MIDDLE_SHADES)
    return known and _has_detail(np.asarray(grey, np.float32))


def _regions(grey: Image.Image) -> Iterator[Box]:
    """Where a screen may lie in a larger picture."""
    width, height = grey.size
    for scale in (1, 2, 3, 4) if grey.getcolors(_MOST_COLOURS) else ():
        across, down = 160 * scale, 144 * scale
        if any(_divides(width, across, gap) and _divides(height, down, gap) for gap in range(9)):
            yield 0, 0, across, down
            yield width - across, height - down, width, height
        if width == across and down < height <= down + 80:  # below a window's title bar
            yield 0, height - down, width, height
    if (across := round(height * 160 / 144)) < width:  # between the bars of a wide display
        yield (width - across) // 2, 0, (width + across) // 2, height
    pixels = np.asarray(grey)
    ink = pixels != pixels[0, 0]
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    if len(rows):  # inside a plain border
        left, top = int(columns[0]), int(rows[0])
        yield left, top, int(columns[-1]) + 1, int(rows[-1]) + 1
    for left, top, right, bottom in islice(_panels(ink, 0, 0), _MOST_PANELS):
        yield left, top, right, bottom  # a subplot with no axes
        dark = pixels[top:bottom, left:right] < 128
        spans = _spans(dark.sum(axis=1)), _spans(dark.sum(axis=0))
        for (above, below), (before, after) in product(*spans):  # inside a plot's axes
            yield left + before, top + above, left + after, top + below


def _panels(ink: NDArray[np.bool_], left: int, top: int) -> Iterator[Box]:
    """The parts that blank rows and columns separate, if they are large enough for a screen."""
    height, width = ink.shape
    rows, columns = _runs(ink.max(axis=1), 144), _runs(ink.max(axis=0), 160)
    if (rows, columns) == ([(0, height)], [(0, width)]):
        yield left, top, left + width, top + height
        return
    for (above, below), (before, after) in product(rows, columns):
        yield from _panels(ink[above:below, before:after], left + before, top + above)


def _runs(inked: NDArray[np.bool_], least: int) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, end) for start, end in edges if end - start >= least]


def _divides(length: int, frame: int, gap: int) -> bool:
    """Whether one side of a sheet holds whole frames, with a gap between each two."""
    return (length + gap) % (frame + gap) == 0


def _spans(ink: NDArray[np.int_]) -> list[tuple[int, int]]:
    """Where a picture may begin and end, under the outermost ruled lines, however thick."""
    ruled = np.flatnonzero(ink >= max(100, 0.9 * ink.max())).tolist()
    return [(ruled[0] + a, ruled[-1] - b) for a, b in product((0, 1), (-1, 0, 1))] if ruled else []


def _has_shape(size: tuple[int, int], console: tuple[int, int]) -> bool:
    across, down = size[0] / console[0], size[1] / console[1]
    return across >= 1 and abs(across / down - 1) < 0.015 if down else False


def _is_screen(grey: Image.Image, size: tuple[int, int], lossy: bool, framed: bool) -> bool:
    """`framed` says that the region is a guess, which plain shapes are not enough to confirm."""
    if grey.width > 12 * size[0]:
        grey = grey.resize((size[0] * 8, size[1] * 8), Resampling.BOX)
    pixels = np.asarray(grey, np.float32)
    # Near the console's own size anything fits, so the shades must be all the more exact.
    enlarged = grey.width >= (1.25 if framed else 1.4) * size[0]
    if enlarged or grey.getcolors(8) or (lossy and not framed):
        tolerance, needed = _ROUGH
    elif not framed:
        tolerance, needed = _EXACT
    else:
        return False
    inside = slice(6, -6) if framed else slice(None)  # a frame's line covers the picture's edge
    for native in _originals(grey, pixels, size, inside):
        if not _has_detail(native):
            continue
        drawn, plain = _patches(native)
        blurred = grey.width < 2 * size[0] and not grey.getcolors(8)
        if framed and (_repeated(drawn) if blurred else len(drawn)) < _LEAST_DRAWN:
            continue
        if _tile_art(drawn if len(drawn) else plain, tolerance) >= needed:
            return True
    return False


def _originals(
    grey: Image.Image, pixels: Pixels, size: tuple[int, int], inside: slice
) -> Iterator[Pixels]:
    """Pictures of the console's size that give this one when they are scaled."""
    if (scale := grey.width // size[0]) >= 3 and _is_in_blocks(pixels[inside, inside], scale):
        yield np.asarray(grey.resize(size, Resampling.NEAREST), np.float32)
    for method in _FILTERS:
        widen, narrow = _scaling(size[0], grey.width, method)
        heighten, shorten = _scaling(size[1], grey.height, method)
        native = shorten @ pixels @ narrow.T
        misfit = np.mean((heighten @ native @ widen.T - pixels)[inside, inside] ** 2)
        native = native.clip(0, 255)
        contrast = np.mean(np.diff(native, axis=0) ** 2) + np.mean(np.diff(native, axis=1) ** 2)
        if misfit < _MOST_MISFIT**2 * contrast:
            yield native


def _is_in_blocks(pixels: Pixels, side: int) -> bool:
    """Whether each pixel was repeated, wherever the blocks begin, as Matplotlib enlarges."""
    changes = (np.flatnonzero(np.diff(each, axis=0).any(axis=1)) for each in (pixels, pixels.T))
    return all(np.diff(each).min(initial=side) >= side for each in changes)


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


def _patches(native: Pixels) -> tuple[Pixels, Pixels]:
    """The patches with something drawn in them, and those with only straight edges."""
    # They straddle the console's tiles, so that tiles of one shade still show their edges.
    inner = native[4:-4, 4:-4]
    patches = inner.reshape(len(inner) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 8, 8)
    patches = patches[np.ptp(patches, axis=(1, 2)) > 2 * _EDGE]
    corners = (np.abs(np.diff(np.diff(patches, axis=1), axis=2)) > _EDGE).sum(axis=(1, 2))
    return patches[corners >= 8].reshape(-1, 64), patches[corners < 8].reshape(-1, 64)


def _repeated(patches: Pixels) -> int:
    """How many have a twin. Tiles do, and the pieces of a chart's curve do not."""
    differences = np.abs(patches[:, None] - patches[None]).max(axis=2, initial=0)
    return int(((differences < _EDGE).sum(axis=1) > 1).sum())


def _tile_art(patches: Pixels, tolerance: float) -> float:
    """Of the pixels that are not their patch's background, the share in its next three shades."""
    near = tolerance * np.ptp(patches, axis=1)[:, None, None]
    alike = np.abs(patches[:, :, None] - patches[:, None, :]) <= near
    left = np.ones(patches.shape, bool)
    counts = []
    for _ in range(4):
        commonest = (alike & left[:, None, :]).sum(axis=2).argmax(axis=1)
        left &= ~alike[np.arange(len(patches)), commonest]
        counts.append(int(left.sum()))
    return 1 - counts[-1] / counts[0] if counts[0] else 0
