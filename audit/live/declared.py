"""A declared live agent: where its code is, and the way up to the SDK that runs it."""

import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from audit.base.document import Document, Key
from audit.base.errors import InputError
from audit.base.hashing import file_sha256
from audit.declare.declaration import Declaration
from audit.declare.own_code import OwnName, read_own_name

if TYPE_CHECKING:
    from collections.abc import Callable

    from audit.envs.gameboy.console import Game
    from audit.exams.results import Sitting
    from audit.exams.rules import Task
    from audit.record.writer import RunWriter
    from audit.runner.context import Context

SHIPPED = "audit.live.agents."
WHOLE_MODULE = "__dict__"
"""The attribute of a name that gives no class."""

_SECRET = re.compile(r"(?i)(?:api[_-]?key|authorization|password|secret)$")


class Sdk(Protocol):
    """`audit.live.kind`, which lies above this layer and so is imported by name."""

    def check_needs(self, declaration: Declaration, home: Path) -> None: ...

    def check_ready(self, declaration: Declaration, home: Path) -> None: ...

    def check_frozen(self, writer: "RunWriter") -> None: ...

    def play(self, writer: "RunWriter", game: "Game", context: "Context") -> None: ...

    def sit(
        self,
        writer: "RunWriter",
        game: "Game",
        kind: str,
        between: "Callable[[Task], None]",
        notice: "Callable[[str], None]",
    ) -> "Sitting | None": ...


def sdk() -> Sdk:
    return cast(Sdk, import_module("audit.live.kind"))


def is_live(agent: Mapping[str, Any]) -> bool:
    return bool(agent.get("kind") == "live")


def module_name(text: str) -> OwnName:
    if name := read_own_name(text) or read_own_name(f"{text}:{WHOLE_MODULE}"):
        return name
    hint = "write my_agent, folder/my_agent.py or my_agent:MyAgent, with no hyphen in the name"
    raise InputError(f"{text[:80]!r} cannot name a Python module", hint)


def installed_source(agent: Mapping[str, Any], home: Path) -> dict[str, str]:
    """The hashes of the installed package that holds the agent, unless that is playaudit."""
    if "module" not in agent or (name := module_name(agent["module"])).file(home):
        return {}
    top = name.module.partition(".")[0]
    if top == "audit" or (spec := find_spec(top)) is None:
        return {}
    roots = [Path(each) for each in spec.submodule_search_locations or [spec.origin or ""]]
    return {
        f"installed/{file.relative_to(root.parent)}": file_sha256(file)
        for root in roots
        for file in ([root] if root.is_file() else sorted(root.rglob("*.py")))
    }


def own_module(agent: Mapping[str, Any], home: Path) -> OwnName | None:
    """The agent's module, unless it is an installed one."""
    if not isinstance(agent.get("module"), str):
        return None
    name = module_name(agent["module"])
    installed = not name.folder and not name.file(home) and find_spec(name.module.split(".")[0])
    return None if installed else name


def refuse_keys(document: Document) -> None:
    """A declaration is recorded and published, so it must hold no key."""
    hint = "put the key in an environment variable, and give its name as key_variable"
    for place in _secrets(document.value["agent"], ("agent",)):
        document.report(place, "credential", "a key here would be recorded with the run", hint)


def _secrets(value: Any, place: Key) -> Iterator[Key]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secrets(each, (*place, key))
    elif isinstance(value, str):
        from audit.live.game.scrubbing import Scrubber

        if _SECRET.search(str(place[-1])) or Scrubber().secrets_in(value):
            yield place
