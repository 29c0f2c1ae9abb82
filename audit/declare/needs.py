"""What each kind of agent cannot do without. A declaration that gives it less is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from audit.base.errors import InputError


@dataclass(frozen=True)
class Needs:
    sees: tuple[str, ...] = ()
    assistance: tuple[str, ...] = ()
    weights: bool | None = False
    """Whether it has a model. None if that is up to its author."""
    only_sees: tuple[str, ...] | None = None
    """All that it may be shown, if there is such a limit."""


_LEARNER = Needs(sees=("pixels",), weights=True)
_RESTORING = replace(_LEARNER, assistance=("restores",))

NEEDS = {
    "script": Needs(assistance=("scripted",)),
    "random": Needs(),
    "archive": Needs(assistance=("restores",)),
    "evolution": _LEARNER,
    "ppo": _LEARNER,
    "curiosity": replace(_LEARNER, only_sees=("pixels", "recent_actions")),
    "recovery": _LEARNER,
    "hindsight": _LEARNER,
    "curriculum": _RESTORING,
    "imitation": _RESTORING,
    "live": Needs(weights=None),
    "custom": Needs(weights=None),
    "external": Needs(weights=None),
}


def needs_of(agent: Mapping[str, Any], assistance: Sequence[str]) -> Needs:
    """What this agent uses, with its settings. Code of a user's own uses all that is declared."""
    needs = NEEDS[agent["kind"]]
    if needs.weights is None:
        return replace(needs, assistance=tuple(assistance))
    explorer = agent if agent["kind"] == "archive" else agent.get("archive")
    if not isinstance(explorer, Mapping):
        return needs
    if explorer.get("cells", "memory") != "memory":
        return replace(needs, sees=("pixels",))
    return replace(needs, assistance=(*needs.assistance, "memory_cells"))


def refuse_unmet(who: str, needs: Needs, sees: Sequence[str], assistance: Sequence[str]) -> None:
    """For a user's own code, whose needs are known only once it is imported."""
    for key, word, needed, declared in (
        ("sees", "sight", needs.sees, sees),
        ("assistance", "assistance", needs.assistance, assistance),
    ):
        if missing := [name for name in needed if name not in declared]:
            names = " and ".join(map(repr, missing))
            message = f"{who} needs the {word} {names}, which is not declared"
            raise InputError(message, f"write {key}: [{', '.join([*declared, *missing])}]")
    allowed = needs.only_sees
    if allowed is not None and (beyond := [n for n in sees if n not in allowed]):
        message = f"{who} may not see {', '.join(beyond)}"
        raise InputError(message, f"write sees: [{', '.join(allowed)}]")
