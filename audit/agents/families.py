"""From an agent's `kind` to its class. A family is imported only when it is asked for."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from audit.agents.contract import Agent
from audit.base.errors import InputError
from audit.base.extras import require
from audit.declare.own_code import import_own, read_own_name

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
        return _own_family(agent["class"], home)
    require_family(kind)
    module, name, _ = _FAMILIES[kind]
    found: type[Agent] = getattr(import_module(module), name)
    return found


def _own_family(path: str, home: Path | None) -> type[Agent]:
    name = read_own_name(path)
    if name is None or home is None:
        raise InputError(f"the learner {path} is not here", "run where its declaration lies")
    try:
        found = import_own(name, home, "learner", "advance")
    except InputError:
        raise
    except Exception as error:
        message = f"importing the learner {name} raised {type(error).__name__}: {error}"
        raise InputError(message, f"correct {name.path}") from None
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise InputError(f"{name} is not a learner", "make it a subclass of audit.learner.Agent")
    if lacking := sorted(found.__abstractmethods__):
        raise InputError(f"{name} has no {', '.join(lacking)}", "define each")
    return found
