"""The game on which a run is played again."""

from pathlib import Path

from audit.base.hashing import sha256
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.rom import load_rom, read_rom


def rom_for(profile: Profile, rom: Path | None) -> Path | None:
    """The server has one ROM at most, and its folder may hold runs of other games."""
    return rom if rom and sha256(read_rom(rom)) == profile.rom.sha256 else None


def game_for(profile: Profile, rom: Path | None) -> Game:
    return Game(profile, load_rom(profile, rom_for(profile, rom)))
