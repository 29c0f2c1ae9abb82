"""A live game for `audit replay`: all of it checked against its record, and one branch to film."""

from audit.base.errors import EvidenceError, InputError
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import GameBoyEnvironment
from audit.envs.routes import Place
from audit.exams.replay import replay_training
from audit.live.game.reader import TraceReader
from audit.report.clips import Scene


def branch_scene(recording: TraceReader, number: int | None) -> Scene:
    """From power-on to the end of a branch: by default, the last."""
    branches = recording.trace.branches
    number = len(branches) - 1 if number is None else number
    if not 0 <= number < len(branches):
        raise InputError(f"this game has no branch {number}", f"give 0 to {len(branches) - 1}")
    route = branches.route(Place(number, len(branches[number].steps)))
    title = f"power-on to the end of branch {number}"
    return Scene(f"branch-{number}", title, (), route, frozenset(), True)


def check_replays(recording: TraceReader, game: Game) -> None:
    """Raises unless RAM and the screen are as recorded after every press and load."""
    entries = recording.folder.entries(recording.history, "actions")
    pieces = (piece for entry, _ in entries for piece in entry["pieces"])
    if problems := replay_training(GameBoyEnvironment(game), pieces, {}).problems:
        message = f"the game does not replay: {problems[0]}"
        raise EvidenceError(message, "`audit verify --replay` names all that differs")
