"""From a declaration's `game: {gymnasium: ID}` to its spec."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import gymnasium

from audit.base.document import Document
from audit.base.errors import InputError
from audit.base.text import suggest
from audit.declare.kinds import KINDS
from audit.declare.reader import report_error
from audit.envs.gymnasium.environment import package_of
from audit.envs.gymnasium.spec import SUCCESS, GymnasiumSpec, episode_rule
from audit.envs.gymnasium.time_limit import time_limit


def declared_environment(document: Document) -> GymnasiumSpec | None:
    if document.findings:
        return None
    values = document.value
    success = values.get("success", {})

    def refuse(*key: str, hint: str) -> None:
        document.report(key, "unknown-value", "this is for Game Boy games alone", hint)

    if not KINDS[values["agent"]["kind"]].own_loop:
        refuse("agent", "kind", hint="write kind: external")
    if "frames" in values:
        refuse("frames", hint="remove it")
    if not set(values["sees"]) <= {"observation", "pixels"}:
        refuse("sees", hint="write [observation]")
    if success.get("milestone", SUCCESS) != SUCCESS:
        refuse("success", "milestone", hint="remove it")
    try:
        return find_spec(values["game"], success)
    except InputError as error:
        report_error(document, ("game", "gymnasium"), "unknown-game", error)
        return None


def find_spec(game: Mapping[str, Any], success: Mapping[str, Any]) -> GymnasiumSpec:
    """Looks an id up in Gymnasium's registry. `MODULE:ID` first imports the user's module."""
    module, _, name = game["gymnasium"].rpartition(":")
    try:
        if module:
            import_module(module)
        registered = gymnasium.spec(name)
    except (gymnasium.error.Error, ImportError) as error:
        hint = f"{suggest(name, gymnasium.registry)[:80]} Write MODULE:ID if a module registers it."
        raise InputError(f"no Gymnasium environment is called {name!r}: {error}", hint) from None
    rule = episode_rule(success)
    facts = {"id": registered.id, "options": game.get("options", {}), "success": rule}
    facts |= package_of(registered)
    try:
        env = gymnasium.make(registered.id, **facts["options"])
    except Exception as error:  # an environment's constructor may raise anything
        hint = "check game.options, and that its package is installed"
        raise InputError(f"{registered.id} cannot be made: {error!s:.200}", hint) from None
    with env:
        facts["time_limit"] = time_limit(env, registered.id)
    threshold = registered.reward_threshold
    facts["reward_threshold"] = None if threshold is None else float(threshold)
    return GymnasiumSpec.from_json({"version": 2, "gymnasium": facts})
