"""Measures the length of shortened skills against a competent player's, on every cartridge.

python -m scripts.benchmarks.shortening [--seeds N] [GAME]...

The archive of hard-mastery explores until it has discovered every milestone, and each
skill is shortened under the default settings. The competent player is a script that knows the
layout. Its length for a skill is the median of 11 games, begun after different idle frames.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from audit.base.files import shipped
from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.steps import BUTTONS, idle
from audit.envs.routes import length
from audit.exams.run_record import read_record
from audit.games.practice import LAYOUT
from audit.record.folder import RunFolder
from audit.runner.context import Context
from audit.runner.jobs import Job
from audit.studies.variants import load_variants
from tests.envs import cartridge_player, hard_player

CARTRIDGES = ["practice", "practice-long", "practice-hard"]
LAYOUTS = {"practice": "practice-1", "practice-long": "practice-2"}
TIMES, LEAST, GAMES = 3, 64, 11


def competent_game(game, frames):
    """The actions that each skill took."""
    console = Console(game)
    console.follow(idle(frames))
    if game.profile.name in LAYOUTS:
        world = cartridge_player.World(LAYOUT.with_stem(LAYOUTS[game.profile.name]))
        player = cartridge_player.Console(game.rom, frames)
        pressed = cartridge_player.play(player, limit=2000, world=world).pressed
        route = [game.profile.timing.steps[BUTTONS.index(button)] for button in pressed]
    else:
        start = console.snapshot()
        route = hard_player.play(console)
        console.restore(start)
    reached = console.follow(route)
    befores = [0, *reached.values()]
    return {key: reached[key] - before for key, before in zip(reached, befores, strict=False)}


def competent_lengths(name):
    game = choose_game(name, None)
    games = [competent_game(game, 23 * number) for number in range(GAMES)]
    return {key: statistics.median(each[key] for each in games) for key in games[0]}


def explored(name, seed):
    """The skills of a run that ends at the last milestone's discovery."""
    settings = [f"game={name}", "budget.until=hall_of_fame", "exams.attempts=1", "exams.pass=1"]
    (experiment,) = load_variants(shipped("experiments") / "hard-mastery", settings)
    with tempfile.TemporaryDirectory() as runs:
        folder = RunFolder(Path(runs) / "run")
        if failure := Job(experiment, seed, folder).execute(Context()):
            raise failure
        return read_record(folder).skills


def report(name, competent, skills):
    """Prints the skills, and returns how many are too long."""
    too_long = 0
    for skill in skills:
        found, short, theirs = length(skill.recorded), length(skill.shortened), competent[skill.key]
        too_long += (is_missed := short > max(LEAST, TIMES * theirs))
        print(
            f"{name} {skill.key}: found in {found:,} actions, shortened to {short:,}, "
            f"competent {theirs:,} ({short / theirs:.1f} times){' MISSED' * is_missed}",
            flush=True,
        )
    return too_long


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("games", nargs="*", default=CARTRIDGES)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    os.environ["AUDIT_MLFLOW"] = "off"
    too_long = 0
    for name in options.games:
        competent = competent_lengths(name)
        for seed in range(1, options.seeds + 1):
            too_long += report(name, competent, explored(name, seed))
    print(f"skills over {TIMES} times a competent player's and {LEAST} actions: {too_long}")
    return too_long > 0


if __name__ == "__main__":
    sys.exit(main())
