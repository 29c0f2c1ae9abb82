"""The game on which a run is played again."""

from pathlib import Path

from audit.base.hashing import sha256
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import load_game
from audit.envs.gameboy.rom import read_rom
from audit.envs.spec import EnvironmentSpec


def rom_for(profile: EnvironmentSpec, rom: Path | None) -> Path | None:
    """The server has one ROM at most, and its folder may hold runs of other games."""
    return rom if rom and sha256(read_rom(rom)) == profile.identity_sha256 else None


def game_for(profile: EnvironmentSpec, rom: Path | None) -> Game:
    return load_game(profile, rom_for(profile, rom))
