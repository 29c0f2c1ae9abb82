"""Is this installation whole, and are the ROMs the ones that the profiles pin?"""

import os
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from audit.base import extras
from audit.base.errors import InputError
from audit.base.version import VERSION
from audit.envs.gameboy.choice import choose_game, game_in
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.profile import SHIPPED, Fingerprint, load_profile, shipped_profile
from audit.envs.gameboy.rom import fingerprint, identify, is_truncated, load_rom, read_rom
from audit.envs.gameboy.selftest import Check
from audit.envs.gameboy.steps import idle

_REQUIREMENT = re.compile(r"([\w.-]+)(?:==(\S+))?")
_NEW_PROFILE = "write a profile with the `rom:` block below, and name it with --game FILE"


@dataclass
class Diagnosis:
    checks: list[Check] = field(default_factory=list)
    absent: list[Check] = field(default_factory=list)
    """What is optional and not there, which is no fault."""
    game: str | None = None
    unknown_rom: Fingerprint | None = None
    """What a new profile would need, if the ROM is whole and no profile in use pins it."""


def diagnose(game: str | None, rom: Path | None) -> Diagnosis:
    """A game or a file that does not exist is bad input. Any other fault is a failed check."""
    if game is not None:
        load_profile(game)
    data = read_rom(rom) if rom else b""
    result = Diagnosis(list(_versions()))
    for check in _options():
        (result.checks if check.ok else result.absent).append(check)
    _check_variables(result)
    try:
        chosen = game_in(rom, data, game) if rom else choose_game(game, None)
    except InputError as error:
        if not identify(data) and not is_truncated(data):
            result.unknown_rom = fingerprint(data)
        hint = _NEW_PROFILE if result.unknown_rom and game is None else error.hint
        result.checks.append(Check("ROM", False, error.message, hint))
    else:
        result.game = chosen.profile.name
        result.checks += _check_game(chosen)
    return result


def _versions() -> Iterator[Check]:
    yield Check("playaudit", True, VERSION)
    yield Check("python", True, f"{platform.python_version()} on {platform.system()}")
    for requirement in metadata.requires("playaudit") or ():
        if ";" in requirement or not (match := _REQUIREMENT.match(requirement)):
            continue
        name, pin = match.groups()
        hint = "run: " + shlex.join([sys.executable, "-m", "pip", "install", requirement])
        try:
            found = metadata.version(name)
        except metadata.PackageNotFoundError:
            yield Check(name, False, "not installed", hint)
            continue
        if pin in (None, found):
            yield Check(name, True, f"{found} (pinned)" if pin else found)
        else:
            yield Check(name, False, f"{found} is installed, and routes are bound to {pin}", hint)


def _options() -> Iterator[Check]:
    for extra, module in extras.MODULES.items():
        there = extras.installed(extra)
        detail = f"{module} is {'installed' if there else 'not installed'}"
        yield Check(f"extra {extra}", there, detail, f"run: {extras.install_command(extra)}")
    if shutil.which("git"):
        yield Check("git", True, "found")
    else:
        yield Check("git", False, "not found, so no declaration counts as committed", "install it")


def _check_variables(result: Diagnosis) -> None:
    for profile in map(shipped_profile, SHIPPED):
        if not (variable := profile.rom.variable):
            continue
        if not os.environ.get(variable):
            hint = f"to play {profile.title}, set it to the path of your own ROM"
            result.absent.append(Check(variable, False, "not set", hint))
            continue
        try:
            load_rom(profile)
        except InputError as error:
            result.checks.append(Check(variable, False, error.message, error.hint))
        else:
            result.checks.append(Check(variable, True, f"names {profile.title}"))


def _check_game(game: Game) -> Iterator[Check]:
    profile, rom = game.profile, game.profile.rom
    yield Check("ROM", True, f"{profile.title}, {len(game.rom):,} bytes, SHA-256 {rom.sha256}")
    try:
        console = Console(game)
    except InputError as error:
        yield Check("emulator", False, error.message, error.hint)
    except ImportError as error:
        yield Check("emulator", False, f"PyBoy does not load: {error}", "install it again")
    else:
        console.follow(idle(1))
        height, width, _ = console.emulator.screen.shape
        yield Check("emulator", True, f"it starts, with a screen of {width}x{height}")
