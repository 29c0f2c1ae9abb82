"""agents.yaml, and the declaration of each game that the server begins."""

import glob
import os
import re
import shlex
import shutil
import sys
import unicodedata
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from json import dumps
from pathlib import Path
from typing import Any

from audit.base.document import Document, Key, read_document
from audit.base.errors import DocumentError
from audit.base.files import PACKAGE
from audit.base.schema import conform
from audit.base.text import suggest
from audit.envs.gameboy.profile import Profile
from audit.live.game.observations import usual_sights
from audit.live.game.refusals import Refusal
from audit.runner.experiment import Experiment
from audit.studies.variants import variants_of

FILE_NAMES = ("agents.yaml", "agents.yml")
SHIPPED = PACKAGE / "live" / "agents" / FILE_NAMES[0]

_ACTIONS = 100_000
_REQUEST = "the request"
_OF_AGENT = ("name", "module", "model", "settings", "per_attempt")
_OF_DECLARATION = ("question", "sees", "assistance", "budget", "exams", "checkpoints", "source")


@dataclass(frozen=True)
class AgentSpec:
    """An entry of agents.yaml or, with no command, whoever holds the game's token."""

    values: Mapping[str, Any]
    path: Path
    command: tuple[str, ...] = ()
    lines: Mapping[Key, int] = field(default_factory=dict)
    """The file's line of each key of the declaration."""

    @property
    def examined(self) -> bool:
        return "module" in self.values and bool(self.values["examine"])


class AgentRegistry:
    """Raises `DocumentError` with every mistake in the file. `game` is as a declaration has it."""

    def __init__(self, path: Path, game: str, profile: Profile) -> None:
        self._game, self._profile = game, profile
        self.specs: dict[str, AgentSpec] = {}
        self.descriptions: list[dict[str, Any]] = []
        document = read_document(path)
        conform(document, "agents")
        document.raise_findings()
        for index, values in enumerate(document.value["agents"]):
            self._register(document, path, ("agents", index), values)
        document.raise_findings()

    def find(self, name: str) -> AgentSpec:
        if (name := _normalised(name)) not in self.specs:
            hint = suggest(name, self.specs) if self.specs else f"add it to {FILE_NAMES[0]}"
            raise Refusal("not_found", f"no agent is called {name!r}", hint)
        return self.specs[name]

    def declare(self, spec: AgentSpec, changes: Mapping[str, Any]) -> Experiment:
        """Changes to an entry of the file are recorded as deviations from it."""
        if not spec.command:
            spec, changes = replace(spec, values={**spec.values, **changes}), {}
        overrides = []
        for key, value in changes.items():
            setting = f"agent.{key}" if key in _OF_AGENT else key
            overrides.append(f"{setting}={dumps(_with_limit(value) if key == 'budget' else value)}")
        as_written = spec.command and not overrides
        name, lines = (str(spec.path), spec.lines) if as_written else (_REQUEST, {})
        document = Document(name, self._values(spec), dict(lines))
        return variants_of(document, spec.path, overrides, _REQUEST)[0]

    def _register(self, document: Document, path: Path, key: Key, values: dict[str, Any]) -> None:
        values["name"] = _normalised(values["name"])
        if values["name"] in self.specs:
            document.report(
                (*key, "name"), "duplicate-value", "two agents have this name", "rename one"
            )
        if not (command := _command(document, path.parent, key, values)):
            return
        own = {place[2:]: line for place, line in document.lines.items() if place[:2] == key}
        lines = own | {("agent", *place): line for place, line in own.items()}
        spec = self.specs[values["name"]] = AgentSpec(values, path, command, lines)
        try:
            declaration = self.declare(spec, {}).declaration
        except DocumentError as error:
            document.findings += error.findings
            return
        self.descriptions.append(
            {
                "name": values["name"],
                "description": values.get("description"),
                "model": declaration.agent.get("model"),
                "sees": list(declaration.sees),
                "assistance": list(declaration.assistance),
            }
        )

    def _values(self, spec: AgentSpec) -> dict[str, Any]:
        given = deepcopy({key: value for key, value in spec.values.items() if value is not None})
        name = given.get("name")
        values = {
            "name": _slug(name or "") or "live",
            "question": f"How far does {name or 'the player'} get in {self._profile.title}?",
            "game": self._game,
            "agent": {"kind": "live"} | {key: given[key] for key in _OF_AGENT if key in given},
            "sees": usual_sights(self._profile),
            "assistance": ["restores"],
            "source": _files_in(spec.command, spec.path.parent) if "command" in given else [],
        } | {key: given[key] for key in _OF_DECLARATION if key in given}
        if "description" in given:
            values["card"] = {"description": given["description"]}
        return values | {"budget": _with_limit(given.get("budget", {}))}


def find_agents_file(named: Path | None) -> Path:
    """The file that was named, or else the working folder's, or else the shipped one."""
    return named or next(filter(Path.exists, map(Path, FILE_NAMES)), SHIPPED)


def _normalised(name: str) -> str:
    """One spelling of a name, however its accents and spaces were typed."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _slug(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "-", letters).strip("-")[:64]


def _command(document: Document, home: Path, key: Key, values: dict[str, Any]) -> tuple[str, ...]:
    if ("module" in values) == ("command" in values):
        hint = "write module: my_agent for Python, or command: ./my-agent for any other program"
        document.report(key, "missing-key", "an agent has either a module or a command", hint)
        return ()
    if "module" in values:
        return sys.executable, "-m", "audit.live.launch", values["module"]
    try:
        words = values["command"]
        words = shlex.split(words) if isinstance(words, str) else words
    except ValueError as error:
        document.report((*key, "command"), "wrong-form", str(error).lower(), "balance its quotes")
        return ()
    if not shutil.which(home.absolute() / words[0] if "/" in words[0] else words[0]):
        hint = "check its path and that it is executable, or write sh FILE"
        document.report((*key, "command"), "missing-file", f"cannot run {words[0]!r}", hint)
        return ()
    return tuple(words)


def _files_in(command: tuple[str, ...], home: Path) -> list[str]:
    """The words of a command that name files beside agents.yaml, which the run is then bound to."""
    relative = (os.path.normpath(word) for word in command if not Path(word).is_absolute())
    return [glob.escape(word) for word in relative if os.path.isfile(home / word)]  # noqa: PTH113


def _with_limit(budget: Any) -> Any:
    if isinstance(budget, dict) and budget.keys().isdisjoint(("actions", "work", "minutes")):
        return budget | {"actions": _ACTIONS}
    return budget
