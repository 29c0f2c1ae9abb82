"""A declared live agent: where its code is."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from audit.base.errors import InputError
from audit.base.hashing import file_sha256
from audit.declare.declaration import Declaration
from audit.declare.own_code import OwnName, read_own_name
from audit.runner.binding import Dependencies

SHIPPED = "audit.live.agents."
WHOLE_MODULE = "__dict__"
"""The attribute of a name that gives no class."""


def dependencies(declaration: Declaration, home: Path) -> Dependencies:
    return Dependencies(files=installed_source(declaration.agent, home))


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
