"""Small real live games, in this process."""

from contextlib import contextmanager

from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.script import read_script
from audit.envs.gameboy.steps import BUTTONS, LETTERS
from audit.live.game.live_game import LiveGame
from audit.record.writer import RunWriter
from audit.runner import lifecycle
from audit.studies.variants import load_variants
from tests.runs import ROUTE, declare

GAME = choose_game(None, None)
WALKTHROUGH = [{"button": BUTTONS[LETTERS.index(letter)]} for letter in read_script(ROUTE)]
SIGHTS = ["pixels", "recent_actions", "position", "health", "level", "badges", "events"]


def create(home, name="seed-1", **more):
    values = {"agent": {"kind": "live"}, "assistance": ["restores"], "sees": SIGHTS}
    values |= {"exams": {"shorten": 0}, "checkpoints": {}} | more
    experiment = load_variants(declare(home, "live", 100_000, **values))[0]
    return lifecycle.create(experiment, 1, home / "runs" / name)


@contextmanager
def opened(folder, **options):
    """Leaving the block without closing the game is as if its process had been killed."""
    with RunWriter(folder) as writer:
        yield LiveGame(writer, GAME, folder.path.parent / ".saves", **options)


def press(game, *buttons, **asked):
    return game.play([{"button": button} for button in buttons], **asked)


def standings(summary):
    return {label["key"]: label["standing"] for label in summary["labels"]}
