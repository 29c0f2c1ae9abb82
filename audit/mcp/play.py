"""The run that an MCP client plays."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from audit.base.errors import InputError
from audit.envs.gameboy.console import Game
from audit.envs.gameboy.environment import game_of
from audit.envs.opening import open_environment
from audit.live import forking
from audit.live.game import saves
from audit.live.game.live_game import LiveGame
from audit.live.game.refusals import Refusal
from audit.record.folder import RunFolder, is_run
from audit.record.writer import RunWriter
from audit.runner import lifecycle
from audit.runner.experiment import Experiment
from audit.runner.jobs import plan


class Play:
    """It opens the run at the first move or look, since clients start servers that they never use.

    The same declaration and seed always lead to the same run, so a restart goes on with it.
    """

    def __init__(
        self,
        variants: Sequence[Experiment],
        runs: Path,
        seed: int | None,
        rom: Path | None,
        tell: Callable[[str], None],
    ) -> None:
        self.declaration = declaration = variants[0].declaration
        if not declaration.kind.plays_live or "module" in declaration.agent or variants[1:]:
            hint = "declare agent: {kind: live}, or start from `audit new NAME --template mcp`"
            raise InputError("an MCP client plays one live agent that names no module", hint)
        self.game: Game = game_of(open_environment(variants[0].profile, rom))
        self._job = plan(variants, runs, () if seed is None else [seed])[0]
        self._runs, self._rom, self._tell = runs, rom, tell
        self._held = ExitStack()
        self._live: LiveGame | None = None

    def open(self, client: str | None) -> LiveGame:
        if self._live is None:
            with ExitStack() as held:
                writer = held.enter_context(RunWriter(self._folder()))
                if writer.history.finished:
                    raise _over(writer.history.reason)
                live = LiveGame(writer, self.game, self._runs / saves.FOLDER)
                live.set_paused(False)
                live.introduce({"name": client})
                self._live, self._held = live, held.pop_all()
            self._tell(f"playing in {writer.folder.path}")
        live = self._live
        if reason := self.settle():
            raise _over(reason)
        return live

    def settle(self) -> str | None:
        """Closes the run if its budget is spent, and returns why."""
        if self._live is None or not (reason := self._live.over):
            return None
        is_asked = self._live.recorder.stop_file_reason() is not None
        (self._live.suspend if is_asked else self._live.close)(reason)
        self._let_go()
        return reason

    def suspend(self, reason: str) -> None:
        if self._live is not None:
            self._live.suspend(reason)
            self._let_go()

    def _let_go(self) -> None:
        self._live = None
        self._held.close()

    def _folder(self) -> RunFolder:
        """After an upgrade, play goes on in a fork."""
        job, path = self._job, self._job.folder.path
        if not is_run(path):
            return lifecycle.create(job.experiment, job.seed, path)
        while is_run(child := path.with_name(f"{path.name}-fork-1")):
            path = child
        folder = RunFolder(path)
        return forking.fork(folder, self.game, self._rom) if forking.has_changed(folder) else folder


def _over(reason: str | None) -> Refusal:
    hint = "stop playing, and tell the user, who can start another run with --seed"
    return Refusal("over", f"the game is over: {reason}", hint)
