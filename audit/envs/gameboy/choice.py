"""Which game a command means, when no declaration says."""

import shlex
from pathlib import Path

from audit.base.errors import InputError
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.profile import Profile, load_profile
from audit.envs.gameboy.rom import accept_rom, describe, identify, load_rom, read_rom


def choose_game(name: str | None, rom: Path | None) -> Game:
    """The named game; or else the shipped one with this ROM; or else the practice cartridge."""
    if rom is not None:
        return game_in(rom, read_rom(rom), name)
    profile = load_profile("practice" if name is None else name)
    return Game(profile, load_rom(profile))


def game_in(rom: Path, data: bytes, name: str | None) -> Game:
    """As `choose_game`, for a file already read. It may be a pipe, which cannot be read twice."""
    profile = _profile_of(rom, data) if name is None else load_profile(name)
    return Game(profile, accept_rom(profile, rom, data))


def _profile_of(rom: Path, data: bytes) -> Profile:
    if profile := identify(data):
        return profile
    given, remedy = describe(data)
    doctor = f"audit doctor --rom {shlex.quote(str(rom))}"
    hint = remedy or f"name its profile with --game FILE; `{doctor}` prints the block that pins it"
    raise InputError(f"{rom} is not the ROM of a shipped game: it is {given}", hint)
