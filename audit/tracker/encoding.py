"""From what a training loop has in hand to the file of an image, a video, a histogram or a text."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from audit.base.errors import InputError
from audit.base.hashing import canonical
from audit.base.text import read_bytes
from audit.tracker.media import MAX_BYTES, Encoded

BINS = 40
MAX_TEXT = 1_000_000

_VIDEO_FILES = ("mp4", "webm", "gif")
_CHANNELS = (1, 3, 4)


def image(value: Any) -> Encoded:
    """Of an array, a tensor, a Pillow image, a matplotlib figure or a file."""
    file = io.BytesIO()
    with _refusing("an image", "give an array of height × width × channels, or a figure"):
        if hasattr(value, "savefig"):
            value.savefig(file, format="png", metadata={"Software": None})
        elif isinstance(value, str | os.PathLike):
            with Image.open(Path(value)) as opened:
                _picture(opened).save(file, "PNG")
        else:
            _picture(value).save(file, "PNG")
    return Encoded("image", "png", file.getvalue())


def video(value: Any, fps: float = 30) -> Encoded:
    """Of frames, each as for `image`, or of a file."""
    hint = f"give a list of frames, or a file of {', '.join(_VIDEO_FILES)}"
    with _refusing("a video", hint):
        if isinstance(value, str | os.PathLike):
            if (suffix := Path(value).suffix.lower()[1:]) not in _VIDEO_FILES:
                raise ValueError(f"{value} is another kind of file")
            return Encoded("video", suffix, read_bytes(Path(value), MAX_BYTES))
        frames, file = list(map(_picture, value)), io.BytesIO()
        if len({frame.size for frame in frames}) != 1 or not fps > 0:
            raise ValueError("it needs frames of one size, and an fps above 0")
        options = {"duration": round(1000 / fps), "lossless": True, "method": 0}
        frames[0].save(file, "WEBP", save_all=True, append_images=frames[1:], **options)
    return Encoded("video", "webp", file.getvalue())


def histogram(values: Any) -> Encoded:
    with _refusing("a histogram", "give an array of numbers"):
        numbers = _array(values).astype(np.float64).ravel()
        finite = numbers[np.isfinite(numbers)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
        margin = 0 if high - low > 1e-9 * abs(high) else max(0.5, abs(high) / 100)
        counts, edges = np.histogram(finite, BINS, (low - margin, high + margin))
    held = {"edges": edges.tolist(), "counts": counts.tolist()}
    return Encoded(
        "histogram", "json", canonical(held | {"not_finite": len(numbers) - len(finite)})
    )


def text(value: Any) -> Encoded:
    if not isinstance(value, str) or len(value) > MAX_TEXT:
        hint = f"give a string of at most {MAX_TEXT:,} characters"
        raise InputError(f"this cannot be a text: {value!r:.60}", hint)
    return Encoded("text", "txt", value.encode(errors="backslashreplace"))


def from_layout(value: Any, layout: str) -> NDArray[Any]:
    """An image whose axes are as TensorBoard spells them, as `NCHW`. A batch becomes one row."""
    with _refusing("an image", f"give the axes {layout}"):
        axes = layout.upper() + "".join(axis for axis in "NC" if axis not in layout.upper())
        pixels = _array(value)
        whole = np.expand_dims(pixels, tuple(range(len(layout), 4)))
        rows = whole.transpose([axes.index(axis) for axis in "HNWC"])
        return rows.reshape(len(rows), -1, rows.shape[-1])


def from_batch_of_videos(value: Any, fps: float) -> Encoded:
    """As TensorBoard takes them: batch × time × channels × height × width."""
    with _refusing("a video", "give the axes NTCHW"):
        return video([from_layout(each, "NCHW") for each in _array(value).swapaxes(0, 1)], fps)


def _array(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value  # NumPy has no bfloat16
        return np.asarray(value.numpy())
    return np.asarray(value)


def _picture(value: Any) -> Image.Image:
    """Bytes are taken as they are, and so are numbers from 0 to 1. Others are stretched to that."""
    pixels = np.asarray(value.convert("RGBA")) if isinstance(value, Image.Image) else _array(value)
    if pixels.ndim == 3 and pixels.shape[-1] not in _CHANNELS:
        pixels = np.moveaxis(pixels, 0, -1)
    if (
        not pixels.size
        or pixels.shape[2:] not in ((), *((n,) for n in _CHANNELS))
        or pixels.ndim < 2
    ):
        raise ValueError(f"its shape is {np.shape(value)}")
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
        if pixels.min() < 0 or pixels.max() > 1:
            pixels = (pixels - pixels.min()) / (np.ptp(pixels) or 1)
        pixels = (255 * pixels).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


@contextmanager
def _refusing(what: str, hint: str) -> Iterator[None]:
    try:
        yield
    except (OSError, TypeError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"this cannot be {what}: {error!s:.200}", hint) from None
