"""Opening pictures: their frames may be game screens, and their metadata is text."""

import warnings
from itertools import islice

from PIL import Image, ImageSequence

from audit.guard.blob import Blob, Contents, Part, chunks_of
from audit.guard.rules import Hit, Rule
from audit.guard.screens import find_screen

MAX_PIXELS = 64_000_000
# A recording may open on blank frames, so frames are sampled ever more sparsely.
_SAMPLED_FRAMES = {0, 1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256}
_PNG_END = b"IEND\xaeB`\x82"
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "AVIF", "QOI")


def picture(blob: Blob) -> Contents:
    with blob.seekable() as file:
        with warnings.catch_warnings(action="ignore"), Image.open(file, "r", _FORMATS) as image:
            hit = _judge(image)
            notes = [f"{key}: {note}" for key, note in image.info.items() if isinstance(note, str)]
        if hit:
            yield hit
        if notes:
            yield Part("metadata", ["\n".join(notes).encode(errors="replace")], unit="line")
        file.seek(0)
        yield Part("", chunks_of(file), unit="line", guessed=True)
    if blob.whole and (appended := blob.head.partition(_PNG_END)[2]) and appended[:2] != b"PK":
        yield Part("after the picture", [appended])


def _judge(image: Image.Image) -> Hit | None:
    if image.width * image.height > MAX_PIXELS:
        return Hit(Rule.LIMIT, f"a picture of more than {MAX_PIXELS:,} pixels")
    frames = islice(ImageSequence.Iterator(image), max(_SAMPLED_FRAMES) + 1)
    for number, frame in enumerate(frames):
        if number in _SAMPLED_FRAMES and (screen := find_screen(frame)):
            size = f"{image.width}×{image.height}"
            if getattr(image, "is_animated", False):
                return Hit(Rule.RECORDING, f"an animation of a {screen} screen ({size})")
            return Hit(Rule.SCREENSHOT, f"a picture of a {screen} screen ({size})")
    return None
