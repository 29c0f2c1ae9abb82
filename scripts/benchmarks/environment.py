"""Measures the environment's speed against a bare PyBoy loop, and prints it beside its target.

python scripts/benchmarks/environment.py [--rom FILE] [--rounds N] [--steps N]

All players press the same random buttons from the end of the introduction, at 24 frames each. They
take turns of a few steps and are timed by CPU time, so a busy machine slows them alike. A first
round is not counted: in it the recording replays and shortens each milestone, once in a run's life.
"""

import argparse
import io
import random
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import audit
from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.steps import ACTIONS, BUTTONS, Step
from audit.kanto import KantoRedEnv
from audit.kanto.spaces import KEYS, sight_of

FRAMES, TURN, TARGET = 24, 50, 0.97


class BarePyBoy:
    """Presses a button, and draws the action's last frame. It reads nothing."""

    def __init__(self, game: Game) -> None:
        with warnings.catch_warnings(action="ignore"):
            from pyboy import PyBoy

        profile = game.profile
        settings = {"cgb": profile.cgb, "sound_emulated": profile.sound, "log_level": "CRITICAL"}
        self._pyboy = PyBoy(io.BytesIO(game.rom), window="null", **settings)
        self._pyboy.set_emulation_speed(0)
        self._steps = profile.timing.stretched(FRAMES).steps
        for step in profile.opening.route if profile.opening else ():
            self._play(step)
        self._start = io.BytesIO()
        self._pyboy.save_state(self._start)

    def reset(self) -> None:
        self._start.seek(0)
        self._pyboy.load_state(self._start)

    def step(self, button: int) -> None:
        self._play(self._steps[button])

    def _play(self, step: Step) -> None:
        if step.button:
            self._pyboy.button_press(BUTTONS[step.button])
            self._pyboy.tick(step.hold, False, False)
            self._pyboy.button_release(BUTTONS[step.button])
            self._pyboy.tick(step.release, True, False)
        else:
            self._pyboy.tick(step.hold + step.release, True, False)


def one_round(players: dict[str, Any], buttons: Sequence[int]) -> dict[str, float]:
    """The CPU seconds that each player takes, on any thread."""
    seconds = dict.fromkeys(players, 0.0)
    for player in players.values():
        player.reset()
    for first in range(0, len(buttons), TURN):
        for name, player in players.items():
            start = time.process_time()
            for button in buttons[first : first + TURN]:
                player.step(button)
            seconds[name] += time.process_time() - start
    return seconds


def measure(rom: Path | None, rounds: int, steps: int) -> list[dict[str, float]]:
    game = choose_game(None, rom)
    declaration = {
        "name": "benchmark",
        "question": "What does a recorded step cost?",
        "game": game.profile.name,
        "frames": FRAMES,
        "agent": {"kind": "external"},
        "sees": [sight_of(key) for key in KEYS],
        "assistance": ["shaped_reward", "scripted"],
        "budget": {"actions": (rounds + 1) * steps},
        "exams": {"shorten": 0},
    }
    buttons = random.Random(1).choices(range(ACTIONS), k=steps)
    with tempfile.TemporaryDirectory() as runs, audit.start(declaration, runs=runs, rom=rom) as run:
        plain, recorded = (KantoRedEnv(rom, frames=FRAMES, start="after_intro") for _ in range(2))
        players = {"bare PyBoy": BarePyBoy(game), "environment": plain}
        players["environment, recorded"] = run.record(recorded)
        return [one_round(players, buttons) for _ in range(rounds + 1)][1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rom", type=Path, help="by default, the practice cartridge")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--steps", type=int, default=2000, help="in each round")
    options = parser.parse_args()
    rounds = measure(options.rom, options.rounds, options.steps)
    for name in rounds[0]:
        rate = options.steps / statistics.median(each[name] for each in rounds)
        ratios = [each["bare PyBoy"] / each[name] for each in rounds]
        ratio = statistics.median(ratios)
        spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
        print(f"{name}: {rate:,.0f} steps a CPU second, {ratio:.3f} of bare ({spread})")
    print(f"target: at least {TARGET:.2f} when recorded, {'met' if ratio >= TARGET else 'MISSED'}")
    sys.exit(ratio < TARGET)


if __name__ == "__main__":
    main()
