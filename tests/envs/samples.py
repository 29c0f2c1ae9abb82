"""Cartridges and profiles that the tests make for themselves, and the two recorded games."""

import json
from pathlib import Path

from audit.base.files import shipped
from audit.base.hashing import sha256
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.profile import read_profile, shipped_profile
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.script import read_script

ROUTE_FILE = shipped("experiments") / "practice-script" / "route.txt"
RECORDING_FILE = Path(__file__).with_name("boulder-badge.jsonl")

HANG = bytes.fromhex("f3 18fe")  # di; jr $
# Copies the first byte of cartridge RAM to C000, then changes it, as a game that saves would.
READ_SAVE = bytes.fromhex("f3 3e0a ea0000 fa00a0 ea00c0 3e55 ea00a0 18fe")
WITH_BATTERY = 0x03


def practice():
    profile = shipped_profile("practice")
    return Game(profile, load_rom(profile))


def winning_route():
    return shipped_profile("practice").timing.spell(read_script(ROUTE_FILE))


def recording():
    """Red from power-on to the first badge: each action's button, and the bytes that it changed."""
    return [json.loads(line) for line in RECORDING_FILE.read_text().splitlines()]


def retitled(image, title):
    """Another cartridge with the same program."""
    data = bytearray(image)
    data[0x134:0x143] = title.encode().ljust(15, b"\0")
    data[0x14D] = -sum(byte + 1 for byte in data[0x134:0x14D]) % 256
    return bytes(data)


def cartridge(program, title="TINY", kind=0):
    data = bytearray(0x8000)
    data[0x100:0x103] = bytes.fromhex("c35001")  # jp 0x150
    data[0x147], data[0x149] = kind, 2 * (kind == WITH_BATTERY)
    data[0x150 : 0x150 + len(program)] = program
    return retitled(data, title)


def write_game(folder, image, name="mine", **changes):
    """Writes NAME.gb and a profile that pins it, and returns both paths. None drops a key."""
    values = shipped_profile("practice").as_json() | {
        "name": name,
        "title": name.title(),
        "rom": {"title": name.upper(), "bytes": len(image), "sha256": sha256(image)},
    }
    values = {key: value for key, value in (values | changes).items() if value is not None}
    profile, rom = folder / f"{name}.json", folder / f"{name}.gb"
    profile.write_text(json.dumps(values))
    rom.write_bytes(image)
    return profile, rom


def own_game(folder, image, **changes):
    path, rom = write_game(folder, image, **changes)
    profile = read_profile(path)
    return Game(profile, load_rom(profile, rom))
