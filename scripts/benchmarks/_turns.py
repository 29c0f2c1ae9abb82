"""Timing long commands side by side.

A machine's speed drifts by more than a target's margin. So the commands take turns of a few
seconds, and those that wait are suspended with all their processes.
"""

import math
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

TURN_SECONDS = 2.0


@dataclass
class Side:
    turns: list[tuple[float, float]] = field(default_factory=list)
    printed: bytes | None = None

    def seconds(self, start: float = 0, end: float = math.inf) -> float:
        """How long it ran: in all, or between two readings of `time.monotonic` that it took."""
        return sum(max(0, min(end, to) - max(start, since)) for since, to in self.turns)


def signal_all(process, action):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                action(each)


def take_turns(commands, shares=None, is_apart=lambda name: False) -> dict[str, Side]:
    """`shares` lengthens a slower command's turns, so that all end at about the same time.

    A command keeps its turn while it `is_apart`, doing what the others have no part in.
    """
    sides, processes = {name: Side() for name in commands}, {}
    try:
        while waiting := [name for name in sides if sides[name].printed is None]:
            for name in waiting:
                start, turn = time.monotonic(), TURN_SECONDS * (shares or {}).get(name, 1)
                if name not in processes:
                    processes[name] = psutil.Popen(commands[name], stdout=subprocess.PIPE)
                signal_all(process := processes[name], psutil.Process.resume)
                while sides[name].printed is None:
                    try:
                        sides[name].printed = process.communicate(timeout=turn)[0]
                    except subprocess.TimeoutExpired:
                        if not is_apart(name):
                            signal_all(process, psutil.Process.suspend)
                            break
                sides[name].turns.append((start, time.monotonic()))
                if process.returncode:
                    sys.exit(f"{name} failed")
    finally:
        for process in processes.values():
            signal_all(process, psutil.Process.kill)
    return sides
