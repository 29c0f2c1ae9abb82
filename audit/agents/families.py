"""From an agent's `kind` to its class. A family is imported only when it is asked for."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple
from importlib import import_module
from inspect import getattr_static
from pathlib import Path
from typing import Any

from audit.agents.checked.agent import CheckedAgent, checked_family
from audit.agents.checked.errors import LearnerError, LearnerSource
from audit.agents.contract import Agent, Setup
from audit.base.errors import InputError
from audit.base.extras import require
from audit.declare.declaration import Declaration
from audit.declare.needs import Needs, refuse_unmet
from audit.declare.own_code import import_own, read_own_name, source_files

_FAMILIES = {
    "script": ("audit.agents.script", "ScriptAgent", None),
    "random": ("audit.agents.chance", "RandomAgent", None),
    "archive": ("audit.agents.archive", "ArchiveAgent", None),
    "evolution": ("audit.agents.evolution", "EvolutionAgent", None),
    "ppo": ("audit.agents.ppo", "PPOAgent", "learn"),
    "curiosity": ("audit.agents.curiosity", "CuriosityAgent", "learn"),
    "recovery": ("audit.agents.recovery", "RecoveryAgent", "learn"),
    "hindsight": ("audit.agents.hindsight", "HindsightAgent", "learn"),
    "curriculum": ("audit.agents.curriculum", "CurriculumAgent", "learn"),
    "imitation": ("audit.agents.imitation", "ImitationAgent", "learn"),
}


def require_family(kind: str) -> None:
    if kind in _FAMILIES and (extra := _FAMILIES[kind][2]):
        require(extra, f"the {kind} agent")


def family(agent: Mapping[str, Any], home: Path | None = None) -> type[Agent]:
    """The class for a declaration's `agent`. A user's own is imported only given its `home`."""
    if (kind := agent["kind"]) == "custom":
        return _own_family(agent, home)
    require_family(kind)
    module, name, _ = _FAMILIES[kind]
    found: type[Agent] = getattr(import_module(module), name)
    return found


def is_here(agent: Mapping[str, Any], home: Path) -> bool:
    """False if the agent is a user's own learner, and its file is not at `home`."""
    if agent["kind"] != "custom":
        return True
    name = read_own_name(agent["class"])
    return name is not None and name.file(home) is not None


def check_own_learner(declaration: Declaration, home: Path) -> None:
    """Refuses a user's learner that cannot be made, or lacks what it needs, before it has a run."""
    if declaration.agent["kind"] != "custom":
        return
    kind = _own_family(declaration.agent, home)
    refuse_unmet(kind.source.name, kind.needs, declaration.sees, declaration.assistance)
    with _as_bad_input():
        kind.platform(declaration.agent, training=True)
        kind(Setup(declaration.agent, declaration.sees, 0))


def _own_family(agent: Mapping[str, Any], home: Path | None) -> type[CheckedAgent]:
    name = read_own_name(agent["class"])
    if name is None or home is None or (file := name.file(home)) is None:
        raise InputError(
            f"the files of the learner {agent['class']} are missing, or not as the run bound them",
            "put them back beside the declaration, or train on with `audit resume RUN --fork`",
        )
    files = (file, *(home / each for each in source_files(name, home)))
    source = LearnerSource(str(name), tuple(each.resolve() for each in files))
    with _as_bad_input(), source.checked():
        found = import_own(name, home, "learner", "advance")
        if not (isinstance(found, type) and issubclass(found, Agent)):
            raise InputError(f"{name} is not a learner", "derive it from audit.learner.Agent")
        lacking = sorted(found.__abstractmethods__)
        lacking += ["frozen"] * (getattr_static(found, "frozen") is vars(Agent)["frozen"])
        if lacking:
            raise InputError(f"{name} has no {', '.join(lacking)}", "define each")
        needs = getattr(found, "needs", Needs())
        if not isinstance(needs, Needs) or str in map(type, astuple(needs)):
            hint = "write needs = Needs(sees=('pixels',), assistance=('restores',)), with tuples"
            raise InputError(f"the `needs` of {name} are {needs!r:.200}", hint)
        return checked_family(found, source, needs)


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except LearnerError as error:
        raise InputError(error.message, error.hint, error.findings) from None
