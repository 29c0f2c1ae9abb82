"""A live agent with no server, under `audit run`, `audit resume` and `audit exam`."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from audit.base.document import Document, Key
from audit.base.errors import EvidenceError, InputError
from audit.declare.declaration import Declaration
from audit.declare.reader import report_error
from audit.envs.environment import Environment
from audit.envs.gameboy.environment import game_of
from audit.exams.results import Sitting
from audit.live import declared
from audit.live.game import saves, spending
from audit.live.game.driver import AGENT
from audit.live.game.live_game import LiveGame
from audit.live.game.scrubbing import Scrubber
from audit.live.sdk import configuration
from audit.live.sdk.agent import PokemonAgent
from audit.live.sdk.budget import LimitError
from audit.live.sdk.exam import play_sitting
from audit.live.sdk.faults import AgentError, agents_code
from audit.live.sdk.loading import AgentModule
from audit.live.sdk.playing import RecordedClient
from audit.record.checkpoint import read_checkpoint
from audit.record.fingerprints import changed_values
from audit.record.home import home_of
from audit.record.writer import RunWriter
from audit.runner.binding import Dependencies
from audit.runner.context import Context
from audit.runner.kinds import AgentKind, bind_source
from audit.runner.recorder import Recorder
from audit.runner.reopening import recorded_environment, resume_command

_SECRET = re.compile(r"(?i)(?:api[_-]?key|authorization|password|secret)$")


class LiveKind(AgentKind):
    def read_declaration(self, document: Document, folder: Path) -> None:
        agent = document.value["agent"]
        hint = "put the key in an environment variable, and give its name as key_variable"
        for place in _secrets(agent, ("agent",)):  # a declaration is recorded and published
            document.report(place, "credential", "a key here would be recorded with the run", hint)
        try:
            if name := declared.own_module(agent, folder):
                bind_source(document, ("agent", "module"), name, folder)
            elif str(agent.get("module")).startswith(declared.SHIPPED) and not document.findings:
                declaration = Declaration.from_json(document.value)
                with _opened(declaration, folder) as module:
                    sees, assistance = declaration.sees, declaration.assistance
                    configuration.check_needs(module.find(), sees, assistance)
        except InputError as error:
            report_error(document, ("agent", "module"), "unknown-value", error)

    def dependencies(self, declaration: Declaration, home: Path) -> Dependencies:
        return declared.dependencies(declaration, home)

    def check_startable(self, declaration: Declaration) -> None:
        if "module" not in declaration.agent:
            raise InputError(
                "this live agent names no module, so playaudit cannot start it",
                "play it through `audit serve` or `audit mcp`, or declare "
                "agent: {kind: live, module: my_agent}",
            )

    def check_ready(self, declaration: Declaration, home: Path, card: bytes = b"{}") -> None:
        try:
            with _opened(declaration, home) as module:
                _configured(module, declaration, declaration.seeds[0], card)
        except AgentError as error:
            raise InputError(error.message, error.hint) from None

    def train(
        self,
        writer: RunWriter,
        environment: Environment,
        context: Context,
        checkpoint: int | None,
        resuming: bool,
    ) -> None:
        if checkpoint is not None:
            command = f"{resume_command(writer.folder)} --checkpoint {checkpoint} --fork"
            message = "a live run goes on from its last event, not from a checkpoint"
            raise InputError(message, f"go back in a child: {command}")
        declaration, home = writer.history.declaration, _home(writer)
        if writer.history.checkpoints:
            self.check_ready(declaration, home)
        runs = writer.folder.path.resolve().parent.parent
        live = LiveGame(writer, game_of(environment), runs / saves.FOLDER, context=context)
        recorder, shown = live.recorder, -1

        def asked_to_stop() -> bool:
            nonlocal shown
            if recorder.actions != shown:
                shown = recorder.actions
                recorder.report("playing")
            return bool(recorder.stop_reason() or live.held_by)

        try:
            live.allow(context.spend)
            if live.control()["status"] == "paused":  # as a served game may have been left
                live.set_paused(False)
            with _opened(declaration, home) as module:
                client = RecordedClient(module.new(), live, asked_to_stop)
                if not (live.over or live.held_by):
                    client.run()
            if stop := recorder.stop_reason():
                live.suspend(stop)
            elif live.held_by and not live.over:
                raise _limit_error(live, resume_command(writer.folder))
            else:
                reason = live.end_reason
                if not live.recording.trace.ending:  # a sitting that waits is not to reopen play
                    live.announce("over", reason, then="exam")
                live.seal()
                recorder.examine(partial(self.sit, recorder), closing=reason)
        except Exception as error:
            raise live.fail(error) from error
        recorder.report(writer.history.status)

    def open_exam(self, writer: RunWriter, context: Context) -> Environment:
        environment = recorded_environment(writer.history, context.rom)
        declaration = writer.history.declaration
        if "module" in declaration.agent:
            self.check_ready(declaration, _home(writer), _card(writer))
        return environment

    def take_up(
        self, writer: RunWriter, environment: Environment | None, checkpoint: int
    ) -> str | None:
        """A live game keeps all of its work."""
        assert environment is not None
        live = LiveGame(writer, game_of(environment), exact=False)
        reason = live.over
        live.seal()
        return reason

    def sit(self, recorder: Recorder, kind: str) -> Sitting | None:
        writer, declaration = recorder.writer, recorder.declaration
        if "module" not in declaration.agent:
            return None
        card = _card(writer)
        with _opened(declaration, _home(writer)) as module:

            def new_agent(seed: int) -> PokemonAgent:
                _home(writer)  # each attempt imports the files again, and they may have been edited
                return _configured(module, declaration, seed, card)

            return play_sitting(recorder, kind, new_agent)


def _limit_error(live: LiveGame, command: str) -> LimitError:
    recording = live.recording
    limits = spending.of_play(recording.declaration, recording.trace.limits)
    options = spending.higher(recording.history.tally.usage, limits, {})
    message = f"it has reached {live.held_by}, which holds when no budget for models is declared"
    return LimitError(message, f"to go on, run `{command} {options}`")


def _secrets(value: Any, place: Key) -> Iterator[Key]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secrets(inner, (*place, key))
    elif isinstance(value, str) and (
        _SECRET.search(str(place[-1])) or Scrubber().secrets_in(value)
    ):
        yield place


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


def _home(writer: RunWriter) -> Path:
    start, run = writer.history.start, writer.folder.path
    agent, files = start["declaration"]["agent"], start["binding"]["source"]["files"]
    installed = {name: digest for name, digest in files.items() if name.startswith("installed/")}
    home = home_of(run, start)
    if home is None or any(changed_values(installed, declared.installed_source(agent, home))):
        raise EvidenceError(
            f"the files of {agent['module']} are not here as they were when it played {run}",
            "undo the changes, or go on in a child run with `audit resume --fork`",
        )
    return home
