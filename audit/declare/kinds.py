"""What is known of each kind of agent without its code: what it needs, and how it is judged.

How a kind is checked, run and examined is its `AgentKind`, in the layers above.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from audit.base.errors import InputError


@dataclass(frozen=True)
class Needs:
    """The sights and the assistance that an agent cannot do without."""

    sees: tuple[str, ...] = ()
    assistance: tuple[str, ...] = ()
    weights: bool | None = False
    """Whether it has a model. None if that is up to its author."""
    only_sees: tuple[str, ...] | None = None
    """All that it may be shown, if there is such a limit."""


@dataclass(frozen=True)
class KindTraits:
    needs: Needs
    """A declaration that gives it less is refused."""
    own_code: bool = False
    """Whether its code is its author's, which playaudit cannot see into or examine again."""
    own_loop: bool = False
    """Whether its author's program does the training, and playaudit is only told of it."""
    plays_live: bool = False
    """Whether it plays one request at a time. Each is in the ledger before it is answered, so no
    work is ever abandoned. No button is pressed for it, so it may give an attempt up."""
    has_policy: bool = True

    @property
    def must_sit(self) -> bool:
        """Whether a finished run always has a final sitting. Others may have had no policy."""
        return self.has_policy and not (self.own_loop or self.plays_live)


_LEARNER = Needs(sees=("pixels",), weights=True)
_RESTORING = replace(_LEARNER, assistance=("restores",))

KINDS = {
    "script": KindTraits(Needs(assistance=("scripted",)), has_policy=False),
    "random": KindTraits(Needs()),
    "archive": KindTraits(Needs(assistance=("restores",))),
    "evolution": KindTraits(_LEARNER),
    "ppo": KindTraits(_LEARNER),
    "curiosity": KindTraits(replace(_LEARNER, only_sees=("pixels", "recent_actions"))),
    "recovery": KindTraits(_LEARNER),
    "hindsight": KindTraits(_LEARNER),
    "curriculum": KindTraits(_RESTORING),
    "imitation": KindTraits(_RESTORING),
    "dagger": KindTraits(replace(_LEARNER, assistance=("restores", "memory_cells"))),
    "live": KindTraits(Needs(weights=False), own_code=True, plays_live=True),
    "custom": KindTraits(Needs(weights=None), own_code=True),
    "external": KindTraits(Needs(weights=None), own_code=True, own_loop=True),
}


def traits_of(declaration: Mapping[str, Any]) -> KindTraits:
    """For a declaration as it is stored."""
    return KINDS[declaration["agent"]["kind"]]


def needs_of(agent: Mapping[str, Any], assistance: Sequence[str]) -> Needs:
    """What this agent uses, with its settings. Code of a user's own uses all that is declared."""
    traits = KINDS[agent["kind"]]
    needs = traits.needs
    if traits.own_code:
        return replace(needs, assistance=tuple(assistance))
    explorer = agent if agent["kind"] == "archive" else agent.get("archive")
    if not isinstance(explorer, Mapping):
        return needs
    if explorer.get("cells", "memory") != "memory":
        return replace(needs, sees=("pixels",))
    return replace(needs, assistance=tuple(dict.fromkeys((*needs.assistance, "memory_cells"))))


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
