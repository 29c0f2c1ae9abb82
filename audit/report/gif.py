"""A scene as an animated GIF, played again from its buttons.

A film has at most `MAX_FRAMES` frames, however long its route: the actions between them are played
and not drawn. Each frame is encoded at once, as the rectangle in which it differs from the last.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import GifImagePlugin, Image, ImageChops, ImageDraw, ImageFont

from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.steps import BUTTONS
from audit.report.clips import Scene

MAX_FRAMES = 600
SCALE = 2
SCREEN = (160 * SCALE, 144 * SCALE)

_SIZE = (SCREEN[0], SCREEN[1] + 16)  # with the caption
_MARGIN = 4
_FRAME_MS, _PAUSE_MS = 100, 1200
_HEADER = b"GIF89a" + struct.pack("<HHBBB", *_SIZE, 0, 0, 0)
_LOOP_FOREVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_TRAILER = b";"


@dataclass(frozen=True)
class Film:
    gif: bytes
    frames: int
    stride: int
    """Actions from one frame to the next."""
    succeeded: bool
    """Whether this play reached the scene's goals."""


def shoot(game: Game, scene: Scene, max_frames: int = MAX_FRAMES) -> Film:
    console, reel, total = Console(game), _Reel(), len(scene.route)
    stride = stride_for(total, max_frames)
    for taken, button in stills(console, scene, stride):
        frame = _frame(console, f"{taken}/{total} {button or ''}".rstrip())
        reel.add(frame, _FRAME_MS if taken < total else _PAUSE_MS)
    return Film(reel.gif(), reel.frames, stride, scene.goals <= set(console.referee.latched))


def stride_for(actions: int, max_frames: int = MAX_FRAMES) -> int:
    return max(1, -(-actions // (max_frames - 1)))


def stills(console: Console, scene: Scene, stride: int) -> Iterator[tuple[int, str | None]]:
    """Plays on a console just powered on. Stops at each frame, with the actions and the button."""
    console.follow(scene.lead_in)
    yield 0, None
    for start in range(0, len(scene.route), stride):
        steps = scene.route[start : start + stride]
        console.follow(steps)
        yield start + len(steps), BUTTONS[steps[-1].button]


def _frame(console: Console, progress: str) -> Image.Image:
    """The screen, above a caption with the action and the newest milestone."""
    frame = Image.new("RGB", _SIZE)
    screen = Image.fromarray(console.emulator.screen[:, :, :3])
    frame.paste(screen.resize(SCREEN, Image.Resampling.NEAREST))
    pen, font = ImageDraw.Draw(frame), ImageFont.load_default_imagefont()
    milestone = "".join(console.referee.latched[-1:])[:30]
    top, right = SCREEN[1] + 2, SCREEN[0] - _MARGIN
    pen.text((_MARGIN, top), progress, "white", font)
    pen.text((right - pen.textlength(milestone, font), top), milestone, "white", font)
    return frame


class _Reel:
    """Pillow's own writer would keep every frame, uncompressed, until the last."""

    def __init__(self) -> None:
        self.frames = 0
        self._parts = [_HEADER, _LOOP_FOREVER]
        self._last: Image.Image | None = None

    def add(self, frame: Image.Image, milliseconds: int) -> None:
        changed = self._last and ImageChops.difference(self._last, frame).getbbox()
        box = changed or (0, 0, *_SIZE)
        self._parts += GifImagePlugin.getdata(
            frame.crop(box).quantize(), box[:2], duration=milliseconds, include_color_table=True
        )
        self._last = frame
        self.frames += 1

    def gif(self) -> bytes:
        return b"".join([*self._parts, _TRAILER])
