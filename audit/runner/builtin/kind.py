"""The kinds of agent that the built-in loop trains: a family, a script and a user's own learner."""

from pathlib import Path
from typing import TYPE_CHECKING

from audit.base.document import Document
from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.declare.own_code import read_own_name
from audit.declare.reader import report_error
from audit.envs.gameboy.script import read_script
from audit.runner.binding import Dependencies
from audit.runner.kinds import AgentKind, bind_source

if TYPE_CHECKING:
    from audit.envs.environment import Environment
    from audit.exams.results import Sitting
    from audit.record.writer import RunWriter
    from audit.runner.context import Context
    from audit.runner.recorder import Recorder


class LearnerKind(AgentKind):
    def dependencies(self, declaration: Declaration, home: Path) -> Dependencies:
        from audit.agents.families import family

        found = family(declaration.agent, home)
        return Dependencies(found.libraries, found.platform(declaration.agent, training=True))

    def check_startable(self, declaration: Declaration) -> None:
        from audit.agents.families import require_family

        require_family(declaration.agent["kind"])

    def check_ready(self, declaration: Declaration, home: Path) -> None:
        from audit.runner.builtin.rewards import check_reward

        check_reward(declaration, home)

    def train(
        self,
        writer: "RunWriter",
        environment: "Environment",
        context: "Context",
        checkpoint: int | None,
        resuming: bool,
    ) -> None:
        from audit.runner.builtin.loop import train
        from audit.runner.recorder import Recorder
        from audit.runner.reopening import reopen

        files = reopen(writer, checkpoint, self.dependencies) if resuming else None
        train(Recorder(writer, context, environment), files)

    def open_exam(self, writer: "RunWriter", context: "Context") -> "Environment":
        from audit.runner.builtin.loop import family_of
        from audit.runner.reopening import recorded_environment

        family_of(writer)
        return recorded_environment(writer.history, context.rom)

    def sit(self, recorder: "Recorder", kind: str) -> "Sitting | None":
        from audit.runner.builtin.loop import sittings_of

        return sittings_of(recorder)(kind)


class ScriptKind(LearnerKind):
    def read_declaration(self, document: Document, folder: Path) -> str | None:
        file = document.value["agent"].get("file")
        if not isinstance(file, str):
            return None
        try:
            return read_script(folder / file.replace("\\", "/"))
        except InputError as error:
            report_error(document, ("agent", "file"), "missing-file", error)
            return None


class OwnLearnerKind(LearnerKind):
    def read_declaration(self, document: Document, folder: Path) -> None:
        text = document.value["agent"].get("class")
        if isinstance(text, str) and (name := read_own_name(text)):
            bind_source(document, ("agent", "class"), name, folder)

    def dependencies(self, declaration: Declaration, home: Path) -> Dependencies:
        name = read_own_name(declaration.agent["class"])
        if name is None or name.file(home) is None:  # a home that the run has left
            return Dependencies()
        return super().dependencies(declaration, home)

    def check_ready(self, declaration: Declaration, home: Path) -> None:
        from audit.agents.families import check_own_learner

        super().check_ready(declaration, home)
        check_own_learner(declaration, home)


def learner_kind(name: str) -> LearnerKind:
    return {"script": ScriptKind, "custom": OwnLearnerKind}.get(name, LearnerKind)()
