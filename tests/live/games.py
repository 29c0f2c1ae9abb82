"""Small real live games, in this process."""

from contextlib import contextmanager

from audit.games.choice import choose_game
from audit.games.script import read_script
from audit.games.steps import BUTTONS, LETTERS
from audit.record.writer import RunWriter
from audit.running import lifecycle
from audit.running.experiment import load_variants
from audit.running.live.game import LiveGame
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
