"""A live agent with no server, under `audit run`, `audit resume` and `audit exam`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from audit.base.errors import EvidenceError, InputError
from audit.declare.declaration import Declaration
from audit.envs.gameboy.console import Game
from audit.exams.results import Sitting
from audit.exams.rules import Task
from audit.live.declared import installed_source
from audit.live.game import saves
from audit.live.game.driver import AGENT
from audit.live.game.live_game import LiveGame
from audit.live.sdk import configuration
from audit.live.sdk.agent import PokemonAgent
from audit.live.sdk.exam import hold_sitting
from audit.live.sdk.faults import AgentError, agents_code
from audit.live.sdk.loading import AgentModule
from audit.live.sdk.playing import RecordedClient
from audit.record.checkpoint import read_checkpoint
from audit.record.fingerprints import changed_values
from audit.record.folder import STOP
from audit.record.home import home_of
from audit.record.writer import RunWriter
from audit.runner import examining
from audit.runner.context import Context, Progress
from audit.runner.sealing import seal_failure
from audit.runner.stopping import PAUSED, stop_file_reason


def check_needs(declaration: Declaration, home: Path) -> None:
    with _opened(declaration, home) as module:
        configuration.check_needs(module.find(), declaration.sees, declaration.assistance)


def check_ready(declaration: Declaration, home: Path, card: bytes = b"{}") -> None:
    """Refuses an agent that cannot start, before it has a run or a sitting to fail."""
    try:
        with _opened(declaration, home) as module:
            _configured(module, declaration, declaration.seeds[0], card)
    except AgentError as error:
        raise InputError(error.message, error.hint) from None


def check_frozen(writer: RunWriter) -> None:
    """Refuses unless the agent's own files are just as they played, and it can start."""
    if "module" in (declaration := _declaration(writer)).agent:
        check_ready(declaration, _home(writer), _card(writer))


def play(writer: RunWriter, game: Game, context: Context) -> None:
    """From the run's last event until it stops, fails, or has had its final sitting."""
    declaration, home = _declaration(writer), _home(writer)
    if writer.history.checkpoints:
        check_ready(declaration, home)
    runs = writer.folder.path.resolve().parent.parent
    live = LiveGame(writer, game, runs / saves.FOLDER)
    watch = _Watch(writer, declaration, context)
    try:
        if live.control()["status"] == "paused":  # as a served game may have been left
            live.set_paused(False)
        with _opened(declaration, home) as module:
            client = RecordedClient(module.new(), live, watch.leaving)
            if not live.over:
                client.run()
        if watch.leaving():
            live.suspend(watch.reason)
        else:
            reason = live.parting
            live.seal()
            examining.sit(writer, game, context, reason)
    except Exception as error:
        with suppress(Exception):  # what was played before the failure is still worth having
            live.seal()
        raise seal_failure(writer, error) from error
    watch.report(writer.history.status)


def sit(
    writer: RunWriter,
    game: Game,
    kind: str,
    between: Callable[[Task], None],
    notice: Callable[[str], None],
) -> Sitting | None:
    """None if the run names no module. Records nothing."""
    declaration, card = _declaration(writer), _card(writer)
    if "module" not in declaration.agent:
        return None
    with _opened(declaration, _home(writer)) as module:

        def candidate(seed: int) -> PokemonAgent:
            _home(writer)  # each attempt imports the files again, and they may have been edited
            return _configured(module, declaration, seed, card)

        return hold_sitting(writer, game, kind, candidate, between, notice)


class _Watch:
    """Shows progress, and hears of a request to stop."""

    def __init__(self, writer: RunWriter, declaration: Declaration, context: Context) -> None:
        self._writer, self._context, self._budget = writer, context, declaration.budget.actions
        self._name, self._shown = writer.folder.title(declaration.name), -1
        self.reason = ""

    def leaving(self) -> bool:
        actions, context = self._writer.history.work.actions, self._context
        if actions != self._shown:
            self._shown = actions
            self.report("playing")
        paused = context.pause_at is not None and actions >= context.pause_at
        asked = context.stop.reason or stop_file_reason(self._writer.folder.path / STOP)
        self.reason = self.reason or asked or PAUSED * paused
        return bool(self.reason)

    def report(self, phase: str) -> None:
        work = self._writer.history.work
        found = tuple(key for skill in work.skills for key in skill["milestones"])
        self._context.on_progress(Progress(self._name, phase, work.actions, self._budget, found))


@contextmanager
def _opened(declaration: Declaration, home: Path) -> Iterator[AgentModule]:
    """What the agent prints is not the command's data, so it goes to stderr."""
    with redirect_stdout(sys.stderr), AgentModule(declaration.agent["module"], home) as module:
        yield module


def _configured(
    module: AgentModule, declaration: Declaration, seed: int, card: bytes
) -> PokemonAgent:
    agent, sees, assistance = module.new(), declaration.sees, declaration.assistance
    with agents_code():
        configuration.configure(agent, declaration.agent, sees, assistance, seed, json.loads(card))
    return agent


def _card(writer: RunWriter) -> bytes:
    """What the agent said that it was, as the newest checkpoint holds it."""
    number, sealed = max(writer.history.checkpoints.items())
    return read_checkpoint(writer.folder.checkpoint(number), sealed.entry["sha256"])[AGENT]


def _declaration(writer: RunWriter) -> Declaration:
    return Declaration.from_json(writer.history.start["declaration"])


def _home(writer: RunWriter) -> Path:
    start, run = writer.history.start, writer.folder.path
    agent, files = start["declaration"]["agent"], start["binding"]["source"]["files"]
    installed = {name: digest for name, digest in files.items() if name.startswith("installed/")}
    home = home_of(run, start)
    if home is None or any(changed_values(installed, installed_source(agent, home))):
        raise EvidenceError(
            f"the files of {agent['module']} are not here as they were when it played {run}",
            "undo the changes, or go on in a child run with `audit resume --fork`",
        )
    return home
