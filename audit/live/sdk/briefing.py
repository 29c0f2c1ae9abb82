"""Telling an agent what was declared for it, and asking it what it is."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from audit.base.errors import InputError
from audit.live.sdk.agent import PokemonAgent

_FROZEN = ("model", "prompt", "settings")


def check_needs(
    agent: PokemonAgent | type[PokemonAgent], sees: Sequence[str], assistance: Sequence[str]
) -> None:
    for key, word, declared in (("sees", "sight", sees), ("assistance", "assistance", assistance)):
        if missing := [name for name in needed(agent, key) if name not in declared]:
            names = " and ".join(f"'{name}'" for name in missing)
            message = f"the agent needs the {word} {names}, which is not declared"
            raise InputError(message, f"write {key}: [{', '.join([*declared, *missing])}]")


def needed(agent: PokemonAgent | type[PokemonAgent], key: str) -> list[str]:
    names = getattr(agent, key)
    return [names] if isinstance(names, str) else list(names)


def brief(
    agent: PokemonAgent,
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
    agent.prepare()
    vars(agent).update(deepcopy(kept))  # in case `prepare` read them from today's environment


def card(agent: PokemonAgent) -> dict[str, Any]:
    return {
        "name": agent.name,
        "model": agent.model or None,
        "prompt": agent.prompt,
        "settings": dict(agent.settings),
    }
