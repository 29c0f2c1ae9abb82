"""An agent's kind: how a declaration of it is checked, run and examined.

Whoever calls the runner hands the kind down, since that of a live agent lies in a higher layer.
`audit check` loads these classes, so each imports what it plays with only when it plays.
"""

import glob
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from audit.base.document import Document
from audit.base.errors import InputError
from audit.declare.declaration import Declaration
from audit.declare.own_code import OwnName, source_files
from audit.declare.reader import report_error
from audit.record import fingerprints
from audit.runner.binding import Dependencies

if TYPE_CHECKING:
    from audit.envs.environment import Environment
    from audit.exams.results import Sitting
    from audit.record.writer import RunWriter
    from audit.runner.context import Context
    from audit.runner.recorder import Recorder

_LEARNING_LIBRARIES = ("gymnasium", "torch", "jax", "stable_baselines3", "sb3_contrib")


class AgentKind(ABC):
    """The `check_` methods raise `InputError` or `EvidenceError`, and change nothing."""

    def read_declaration(self, document: Document, folder: Path) -> str | None:
        """Reports mistakes in the `agent`, and adds its files to `source`. Returns its script."""
        return None

    @abstractmethod
    def dependencies(self, declaration: Declaration, home: Path) -> Dependencies:
        """What its results depend on here and now. `home` is the declaration's folder."""

    @abstractmethod
    def check_startable(self, declaration: Declaration) -> None:
        """Refuses unless playaudit itself can start such an agent on this machine."""

    def check_ready(self, declaration: Declaration, home: Path) -> None:  # noqa: B027
        """Tries the author's own files, before there is a run for them to fail."""

    @abstractmethod
    def train(
        self,
        writer: "RunWriter",
        environment: "Environment",
        context: "Context",
        checkpoint: int | None,
        resuming: bool,
    ) -> None:
        """Plays until the run stops, fails or has had its final sitting."""

    @abstractmethod
    def open_exam(self, writer: "RunWriter", context: "Context") -> "Environment | None":
        """Refuses unless its newest checkpoint can sit. None if no sitting can be held for it."""

    def take_up(
        self, writer: "RunWriter", environment: "Environment | None", checkpoint: int
    ) -> str | None:
        """Leaves an unfinished run with only sealed work. Says why play had ended, if it had."""
        writer.go_back(checkpoint)
        return None

    @abstractmethod
    def sit(self, recorder: "Recorder", kind: str) -> "Sitting | None":
        """Plays a sitting of this kind by the newest checkpoint. None if it has no policy."""


KindOf = Callable[[str], AgentKind]
"""From the `kind` of a declaration's agent."""


class OwnLoopKind(AgentKind):
    """Its training and its policy are in the user's program, which calls `audit.start`."""

    def dependencies(self, declaration: Declaration, home: Path) -> Dependencies:
        """The learning libraries that the program has imported, and torch's arithmetic."""
        libraries = tuple(name for name in _LEARNING_LIBRARIES if name in sys.modules)
        platform: dict[str, Any] = fingerprints.numerics()
        if torch := sys.modules.get("torch"):
            platform["cpu_capability"] = torch.backends.cpu.get_cpu_capability()
            platform["threads"] = torch.get_num_threads()
        return Dependencies(libraries, platform)

    def check_startable(self, declaration: Declaration) -> NoReturn:
        raise InputError(
            "this experiment's training loop and policy are your own code",
            "run your script: its `audit.start` begins the run, or resumes it",
        )

    def train(self, writer: "RunWriter", *_: object, **__: object) -> NoReturn:
        self.check_startable(writer.history.declaration)

    def open_exam(self, writer: "RunWriter", context: "Context") -> None:
        return None

    def sit(self, recorder: "Recorder", kind: str) -> None:
        return None


def bind_source(document: Document, key: tuple[str, ...], name: OwnName, folder: Path) -> None:
    """Adds the files of the user's class, which the declaration names at `key`, to its `source`."""
    patterns = document.value["source"]
    if not isinstance(patterns, list):
        return
    try:
        files = [glob.escape(file) for file in source_files(name, folder)]
    except InputError as error:
        report_error(document, key, "missing-file", error)
    else:
        patterns += [file for file in files if file not in patterns]
