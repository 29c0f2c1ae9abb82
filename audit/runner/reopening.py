"""Taking a stored run up again. Whatever is refused is refused before anything changes."""

import shlex
from pathlib import Path

from audit.base.errors import EvidenceError, InputError
from audit.declare.declaration import Declaration
from audit.envs.environment import Environment
from audit.envs.opening import open_environment
from audit.envs.specs import read_spec
from audit.record import fingerprints
from audit.record.checkpoint import read_checkpoint
from audit.record.entry_types import Binding
from audit.record.folder import RunFolder
from audit.record.history import History
from audit.record.home import possible_homes
from audit.record.integrity import check_declaration, check_sealed
from audit.record.writer import RunWriter
from audit.runner.binding import DependenciesOf, bind

IF_CHANGED = "AUDIT_IF_CHANGED"


def reopen(
    writer: RunWriter, checkpoint: int | None, dependencies_of: DependenciesOf
) -> dict[str, bytes] | None:
    """Takes an unfinished run back to a checkpoint, and returns its files; None if it has none."""
    folder, history = writer.folder, writer.history
    number, declaration = intact_checkpoint(folder, history, checkpoint), history.declaration
    if changes := rebind(folder, history, declaration, dependencies_of)[1]:
        raise EvidenceError(
            "\n  ".join([f"{folder.path} cannot resume exactly, because these changed:", *changes]),
            f"undo the changes, or go on in a child run: {resume_command(folder)} --fork",
        )
    files = read_checkpoint(folder.checkpoint(number)) if number is not None else None
    writer.go_back(number)
    return files


def intact_checkpoint(
    folder: RunFolder, history: History, asked: int | None = None, forking: bool = False
) -> int | None:
    """The number of the checkpoint to go on from, once all that will be kept has been read.

    A fork keeps that checkpoint and the first. The run itself keeps the earlier ones and loses the
    later, so it may pass over only damaged ones.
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
    kept = history.forked_with(number) if forking else [n for n in held if n <= number]
    damaged = [n for n in kept if faults[n]]
    if not damaged:
        return number
    hint = "restore it from a copy"
    usable = [n for n in sound if n <= number]
    if usable and not any(faults[n] for n in history.forked_with(usable[-1])):
        which = "the one before" if usable[-1] < number else "the newest"
        way = f"{command} --checkpoint {usable[-1]}"
        if forking or history.finished or damaged[0] < usable[-1]:
            way += " --fork"
        hint += f", or go on from {which}: {way}"
    findings = [finding for n in damaged for finding in faults[n]]
    raise EvidenceError(f"checkpoint {damaged[-1]} of {folder.path} is damaged", hint, findings)


def rebind(
    folder: RunFolder, history: History, declaration: Declaration, dependencies_of: DependenciesOf
) -> tuple[Binding, list[str]]:
    """The binding here and now, and how it differs from the run's."""
    start = history.start
    profile = read_spec(start["profile"])
    homes = possible_homes(folder.path, start)
    bindings = [bind(declaration, profile, home, dependencies_of) for home in homes]
    compared = [(now, fingerprints.differences(start["binding"], now)) for now in bindings]
    return min(compared, key=lambda pair: len(pair[1]))


def recorded_environment(history: History, rom: Path | None) -> Environment:
    start = history.start
    return open_environment(read_spec(start["profile"]), rom, start["binding"]["emulator"])


def resume_command(folder: RunFolder) -> str:
    return f"audit resume {shlex.quote(str(folder.path))}"


def how_to_examine(folder: RunFolder) -> str:
    return (
        f"to examine what {folder.path.name} has trained, mend the program so that it calls "
        f"finish(policy), and run it with {IF_CHANGED}=fork"
    )
