"""Going on with a live game whose source has changed, in a child that records the change."""

from pathlib import Path

from audit.envs.gameboy.console import Game
from audit.live.declared import dependencies
from audit.live.game.live_game import LiveGame
from audit.record.folder import RunFolder
from audit.record.writer import RunWriter
from audit.runner.context import Context
from audit.runner.lifecycle import fork_of
from audit.runner.reopening import rebind


def has_changed(folder: RunFolder) -> bool:
    history = folder.read_history()
    return not history.finished and bool(
        rebind(folder, history, history.declaration, dependencies)[1]
    )


def fork(folder: RunFolder, game: Game, rom: Path | None) -> RunFolder:
    """The parent is sealed first, since a child begins at a checkpoint."""
    with RunWriter(folder) as writer:
        if writer.history.status == "running":
            LiveGame(writer, game, exact=False).suspend("its source was changed")
    child = fork_of(folder, dependencies, Context(rom))
    return RunFolder(folder.path.with_name(child.path.name))
