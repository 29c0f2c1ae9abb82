"""From an agent's `kind` to its class. A family is imported only when it is asked for."""

from importlib import import_module

from audit.agents.contract import Agent
from audit.base.extras import require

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


def family(kind: str) -> type[Agent]:
    require_family(kind)
    module, name, _ = _FAMILIES[kind]
    agent: type[Agent] = getattr(import_module(module), name)
    return agent
