"""PyBoy, with everything that could make two plays differ taken out of its hands.

- The ROM goes in as bytes and nothing is saved, so no cartridge RAM or clock file is ever loaded.
- A cartridge clock is locked, and the time of day is taken out of its states.
- Every step ends with at least one released frame, so no input is pending in a snapshot.
- PyBoy keeps the window's line counter out of its states, and starts it one too high. Drawing one
  whole frame sets it right for good, so an emulator draws every frame until it has done that.
"""

import io
import warnings
import weakref
import zlib
from collections.abc import Mapping
from importlib.metadata import version
from shlex import quote
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.base.process import hide_module
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.steps import BUTTONS, Step

RAM_DIGITS = 16
"""How much of work RAM's SHA-256 the ledger keeps after each piece of training."""

_LCD_CONTROL, _LCD_ON = 0xFF40, 0x80
_CARTRIDGE_TYPE, _WITH_CLOCK = 0x147, (0x0F, 0x10)
_WORK_RAM = slice(0xC000, 0xE000)
_LIT_FRAMES = 3  # the frame that turns the LCD on and the next are not drawn
_PRIMING_LIMIT = 600
_SILENT = 5  # PyBoy ranks INFO, which it prints to stdout, above CRITICAL
_TIMES_OF_DAY = (slice(-10_450, -10_442), slice(-10_425, -10_417))
"""Where a state has the clock's zero and the time of saving. A locked clock reads neither."""

_power_on_states: dict[tuple[bytes, bool, bool], bytes] = {}
"""By ROM and settings. Nearly every emulator is asked for it, and PyBoy saves byte by byte."""


def version_change(recorded: Mapping[str, Any]) -> str | None:
    """What to install, if these recorded settings are another PyBoy's."""
    was, now = recorded["pyboy"], version("pyboy")
    if was == now:
        return None
    return f"it was played on PyBoy {was} and this is {now}: pip install {quote(f'pyboy=={was}')}"


class Emulator:
    """One Game Boy, just powered on."""

    def __init__(self, rom: bytes, profile: Profile) -> None:
        # These are for PyBoy's own windows, and are most of the time that importing it takes.
        with (
            hide_module("sdl2"),
            hide_module("glfw"),
            hide_module("OpenGL"),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")  # on import, SDL announces which binaries it uses
            from pyboy import PyBoy
            from pyboy.utils import PyBoyException

        try:
            self._pyboy = PyBoy(
                io.BytesIO(rom),
                window="null",
                cgb=profile.cgb,
                sound_emulated=profile.sound,
                log_level=_SILENT,
            )
        except (PyBoyException, KeyError) as error:  # an unknown RAM size is a KeyError
            hint = "it must be a whole, unpacked Game Boy image of a kind that PyBoy emulates"
            raise InputError(f"PyBoy cannot run {profile.title}: {error!r}", hint) from None
        # Left to its destructor, one that lasts until Python exits prints an error there.
        weakref.finalize(self, self._pyboy.stop, False)
        self._pyboy.set_emulation_speed(0)
        self._has_clock = rom[_CARTRIDGE_TYPE] in _WITH_CLOCK
        if self._has_clock:
            self._pyboy.rtc_lock_experimental(True)
        self._lit_frames = 0
        self._model = rom, profile.cgb, profile.sound
        self.read = self._pyboy.memory.__getitem__
        """The byte at an address, or the list of those in a slice. There is no way to write."""
        self.screen: NDArray[np.uint8] = self._pyboy.screen.ndarray
        """The last frame drawn, as a live 144×160 RGBA view."""

    def play(self, step: Step, draw: bool = True) -> None:
        """Plays one step. Only its last frame is drawn, and drawing never changes memory."""
        button, hold, release = step
        if button and hold:
            self._pyboy.button_press(BUTTONS[button])
            self._tick(hold, False)
            self._pyboy.button_release(BUTTONS[button])
            self._tick(release, draw)
        else:
            self._tick(hold + release, draw)

    def ram_sha256(self) -> str:
        return sha256(bytes(bytearray(self.read(_WORK_RAM))))  # quicker than from the list

    def screen_sha256(self) -> str:
        return sha256(self.screen.tobytes())

    def save(self) -> bytes:
        if self._pyboy.frame_count:  # a load plays frames too
            return self._save()
        if self._model not in _power_on_states:
            _power_on_states[self._model] = self._save()
        return _power_on_states[self._model]

    def load(self, state: bytes) -> None:
        self._prime(_PRIMING_LIMIT)
        self._pyboy.load_state(io.BytesIO(zlib.decompress(state)))

    def _save(self) -> bytes:
        state = io.BytesIO()
        self._pyboy.save_state(state)
        data = bytearray(state.getbuffer())
        for place in _TIMES_OF_DAY if self._has_clock else ():
            data[place] = bytes(8)
        return zlib.compress(data, 1)

    def _tick(self, frames: int, draw: bool) -> None:
        if self._lit_frames < _LIT_FRAMES:
            frames -= self._prime(frames)
        if frames:
            self._pyboy.tick(frames, draw, False)

    def _prime(self, limit: int) -> int:
        """Draws frames until one was whole or `limit` is spent, and returns how many."""
        frames = 0
        while self._lit_frames < _LIT_FRAMES and frames < limit:
            self._pyboy.tick(1, True, False)
            frames += 1
            self._lit_frames = self._lit_frames + 1 if self.read(_LCD_CONTROL) & _LCD_ON else 0
        return frames
