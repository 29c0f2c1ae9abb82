"""Which game a command means, when no declaration says."""

import shlex
from pathlib import Path

from audit.base.errors import InputError
from audit.games.console import Game
from audit.games.profile import Profile, load_profile, shipped_profile
from audit.games.rom import describe, identify, load_rom, read_rom


def choose_game(name: str | None, rom: Path | None) -> Game:
    """The named game; or else the shipped one with this ROM; or else the practice cartridge."""
    if name is not None:
        profile = load_profile(name)
    else:
        profile = shipped_profile("practice") if rom is None else _profile_of(rom)
    return Game(profile, load_rom(profile, rom))


def _profile_of(rom: Path) -> Profile:
    data = read_rom(rom)
    if profile := identify(data):
        return profile
    given, remedy = describe(data)
    doctor = f"audit doctor --rom {shlex.quote(str(rom))}"
    hint = remedy or f"name its profile with --game FILE; `{doctor}` prints the block that pins it"
    raise InputError(f"{rom} is not the ROM of a shipped game: it is {given}", hint)
