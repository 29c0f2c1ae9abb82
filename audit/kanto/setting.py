"""From the environment's arguments to a game, and to the place where its episodes start."""

import os
import zlib
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from audit.base.errors import InputError
from audit.base.hashing import sha256
from audit.base.text import read_bytes
from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.console import Console, Game, Snapshot
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.steps import Route

PathLike = str | os.PathLike[str]

_MOST_FRAMES = 600
_LARGEST_STATE = 16 * 1024 * 1024


class Origin(NamedTuple):
    """Where every episode starts, before its idle frames."""

    snapshot: Snapshot
    route: Route = ()
    state_sha256: str = ""
    """Of the user's state file. If there is one, the route does not lead here from power-on."""


def open_game(game: PathLike | Profile | None, rom: PathLike | None, frames: int | None) -> Game:
    """With no `game`, the ROM's fingerprint picks the profile. With neither, it is `practice`."""
    path = None if rom is None else Path(rom)
    if isinstance(game, Profile):
        found = Game(game, load_rom(game, path))
    else:
        found = choose_game(None if game is None else os.fspath(game), path)
    if frames is None:
        return found
    timing = found.profile.timing.stretched(whole_number("frames", frames, 2, _MOST_FRAMES))
    return Game(replace(found.profile, timing=timing), found.rom)


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        hint = f"give a whole number from {least:,} to {most:,}"
        raise InputError(f"`{name}` cannot be {value!r}", hint)
    return int(value)


def find_origin(console: Console, start: PathLike) -> Origin:
    """The console must be just powered on. An opening keeps the timing that it was written for."""
    if start == "power_on":
        return Origin(console.snapshot())
    if start != "after_intro":
        return _from_state_file(console, Path(start))
    if (opening := console.profile.opening) is None:
        hint = "add an 'opening' to its profile, or start at 'power_on'"
        raise InputError(f"{console.profile.title} has no way through its introduction", hint)
    console.follow(opening.route)
    if opening.reaches not in console.referee.latched:
        message = f"the opening of {console.profile.title} did not reach '{opening.reaches}'"
        raise InputError(message, "`audit bootstrap-test` shows where it went")
    return Origin(console.snapshot(), opening.route)


def _from_state_file(console: Console, path: Path) -> Origin:
    try:
        state = read_bytes(Path(os.path.expanduser(path)), _LARGEST_STATE)  # noqa: PTH111
    except InputError as error:
        hint = "`start` is 'power_on', 'after_intro' or the path of a PyBoy state file"
        raise InputError(error.message, hint) from None
    try:
        console.restore(Snapshot(zlib.compress(state, 0), ()))
    except Exception as error:  # PyBoy raises whatever a wrong byte happens to cause
        hint = "save it with this version of PyBoy, from the same ROM and with the same `cgb`"
        raise InputError(f"PyBoy cannot load {path} as a state: {error}", hint) from None
    console.referee.observe()
    return Origin(console.snapshot(), (), sha256(state))
