"""Telling an agent what was declared for it, and asking it what it is."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from typing import Any

from audit.base.errors import InputError
from audit.declare.kinds import Needs, refuse_unmet
from audit.live.llm.meter import NoCalls, metering
from audit.live.sdk.client import BaseAgent

_FROZEN = ("model", "prompt", "settings")


def check_needs(
    agent: BaseAgent | type[BaseAgent], sees: Sequence[str], assistance: Sequence[str]
) -> None:
    needs = Needs(tuple(needed(agent, "sees")), tuple(needed(agent, "assistance")))
    refuse_unmet("the agent", needs, sees, assistance)


def needed(agent: BaseAgent | type[BaseAgent], key: str) -> list[str]:
    names = getattr(agent, key)
    return [names] if isinstance(names, str) else list(names)


def configure(
    agent: BaseAgent,
    declared: Mapping[str, Any],
    sees: Sequence[str],
    assistance: Sequence[str],
    seed: int,
    frozen: Mapping[str, Any] = {},
) -> None:
    """Readies a new agent. `declared` is a declaration's `agent`, and `frozen` an earlier card."""
    check_needs(agent, sees, assistance)
    agent.name = declared.get("name") or agent.name or type(agent).__name__
    agent.model = declared.get("model") or agent.model
    agent.settings = deepcopy({**agent.settings, **declared.get("settings", {})})
    agent.sees, agent.assistance, agent.seed = tuple(sees), tuple(assistance), seed
    kept = {key: frozen[key] for key in _FROZEN if key in frozen}
    if "model" in kept:
        kept["model"] = kept["model"] or ""
    vars(agent).update(deepcopy(kept))
    with without_calls():
        agent.prepare()
    vars(agent).update(deepcopy(kept))  # in case `prepare` read them from today's environment


def without_calls() -> AbstractContextManager[None]:
    hint = "call it in run(), where the call is recorded and budgeted"
    return metering(NoCalls(InputError("the agent called a model before its play began", hint)))


def card(agent: BaseAgent) -> dict[str, Any]:
    return {
        "name": agent.name,
        "model": agent.model or None,
        "prompt": agent.prompt,
        "settings": dict(agent.settings),
    }
