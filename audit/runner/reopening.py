"""What must hold before a stored run is taken up again. These refuse, and change nothing."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from audit.base.errors import EvidenceError, InputError
from audit.declare.declaration import Declaration
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.emulator import version_change
from audit.envs.gameboy.profile import Profile
from audit.envs.gameboy.rom import load_rom
from audit.live.declared import is_live
from audit.record import fingerprints
from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.integrity import check_declaration, check_sealed
from audit.runner.binding import bind
from audit.runner.context import Context


def intact_checkpoint(
    folder: RunFolder, history: History, asked: int | None = None, forking: bool = False
) -> int | None:
    """The number of the checkpoint to go on from, once all that will be kept has been read.

    A fork keeps that checkpoint alone. The run itself keeps the earlier ones and loses the later,
    so it may pass over only damaged ones.
    """
    if findings := check_declaration(folder, history):
        raise EvidenceError(f"{folder.path} is damaged", "restore these from a copy", findings)
    held, command = history.checkpoints, resume_command(folder)
    if asked is not None and asked not in held:
        raise InputError(f"{folder.path} has no checkpoint {asked}", f"it has {list(held)}")
    if not held:
        return None
    number = max(held) if asked is None else asked
    faults = {n: check_sealed(folder.checkpoint(n), sealed) for n, sealed in held.items()}
    sound = [n for n in held if not faults[n]]
    if not forking and (later := [n for n in sound if n > number]):
        message = f"going back to checkpoint {number} would lose checkpoint {later[-1]}"
        raise InputError(message, f"go back in a child run: {command} --checkpoint {number} --fork")
    damaged = [n for n in held if faults[n] and (n == number or (n < number and not forking))]
    if not damaged:
        return number
    hint = "restore it from a copy"
    if usable := [n for n in sound if n <= number]:
        which = "the one before" if usable[-1] < number else "the newest"
        needs_fork = forking or history.finished or damaged[0] < usable[-1]
        way = f"{command} --checkpoint {usable[-1]}" + " --fork" * needs_fork
        if history.start["declaration"]["agent"]["kind"] == "external":
            way = f"audit.start(..., checkpoint={usable[-1]})"
        hint += f", or go on from {which}: {way}"
    findings = [finding for n in damaged for finding in faults[n]]
    raise EvidenceError(f"checkpoint {damaged[-1]} of {folder.path} is damaged", hint, findings)


def rebind(
    folder: RunFolder, history: History, declaration: Declaration
) -> tuple[dict[str, Any], list[str]]:
    """The binding here and now, and how it differs from the run's."""
    start = history.start
    profile = Profile.from_json(start["profile"])
    # The run may have been moved together with its workspace, or away from it.
    homes = dict.fromkeys(Path(os.path.normpath(folder.path.resolve() / h)) for h in start["home"])
    bindings = [bind(declaration, profile, home) for home in homes]
    compared = [(each, fingerprints.differences(start["binding"], each)) for each in bindings]
    return min(compared, key=lambda pair: len(pair[1]))


def refuse_external(agent: Mapping[str, Any]) -> None:
    if agent["kind"] == "external":
        raise InputError(
            "this experiment's training loop and policy are your own code",
            "run your script: its `audit.start` begins the run, or resumes it",
        )
    if is_live(agent) and "module" not in agent:
        raise InputError(
            "this live agent names no module, so playaudit cannot start it",
            "play it through `audit serve`, or declare agent: {kind: live, module: my_agent}",
        )


def recorded_game(history: History, context: Context) -> Game:
    if change := version_change(history.start["binding"]["emulator"]):
        raise EvidenceError("the run's routes hold only on the emulator that played them", change)
    profile = Profile.from_json(history.start["profile"])
    return Game(profile, load_rom(profile, context.rom))


def resume_command(folder: RunFolder) -> str:
    return f"audit resume {shlex.quote(str(folder.path))}"
