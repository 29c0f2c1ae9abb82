"""A window that shows the game at its real speed, through the SDL that comes with PyBoy."""

import os
import sys
import time
import warnings

import numpy as np
from numpy.typing import NDArray

FRAME_RATE = 59.73

_WIDTH, _HEIGHT, _ZOOM = 160, 144, 4
_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_UNSEEN = (b"dummy", b"offscreen")


class Window:
    """With no display, or once it is closed, it shows nothing and never waits."""

    def __init__(self, title: str) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # on import, SDL announces which binaries it uses
            import sdl2

        self._sdl, self._window, self._shown = sdl2, None, 0.0
        if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAYS)):
            return
        sdl2.SDL_SetHint(sdl2.SDL_HINT_NO_SIGNAL_HANDLERS, b"1")
        if sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_VIDEO) == 0:
            if sdl2.SDL_GetCurrentVideoDriver() not in _UNSEEN or "SDL_VIDEODRIVER" in os.environ:
                place, size = sdl2.SDL_WINDOWPOS_UNDEFINED, (_WIDTH * _ZOOM, _HEIGHT * _ZOOM)
                self._window = sdl2.SDL_CreateWindow(title.encode(), place, place, *size, 0)
            if not self._window:
                sdl2.SDL_QuitSubSystem(sdl2.SDL_INIT_VIDEO)

    @property
    def is_open(self) -> bool:
        return bool(self._window)

    def show(self, screen: NDArray[np.uint8], frames: int) -> None:
        """Draws an RGBA screen, once the frames that led to it would have passed on a Game Boy."""
        if not self._window:
            return
        time.sleep(max(0.0, self._shown + frames / FRAME_RATE - time.monotonic()))
        self._shown = time.monotonic()
        sdl, pixels = self._sdl, np.ascontiguousarray(screen)
        picture = sdl.SDL_CreateRGBSurfaceFrom(
            pixels.ctypes.data, _WIDTH, _HEIGHT, 32, 4 * _WIDTH, 0xFF, 0xFF00, 0xFF0000, 0
        )
        sdl.SDL_BlitScaled(picture, None, sdl.SDL_GetWindowSurface(self._window), None)
        sdl.SDL_FreeSurface(picture)
        sdl.SDL_UpdateWindowSurface(self._window)
        event, closing = sdl.SDL_Event(), (sdl.SDL_WINDOWEVENT, sdl.SDL_WINDOWEVENT_CLOSE)
        while self._window and sdl.SDL_PollEvent(event):
            if (event.type, event.window.event) == closing:
                self.close()

    def close(self) -> None:
        if self._window:
            self._sdl.SDL_DestroyWindow(self._window)
            self._sdl.SDL_QuitSubSystem(self._sdl.SDL_INIT_VIDEO)
            self._window = None
