"""A policy makes an actor for each attempt. A user's own may be offered in several forms."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from audit.base.errors import AuditError, InputError, StoppedError

Actor = Callable[[Any], Any]
"""From an observation to an action. Its memory lasts one attempt."""
Policy = Callable[[int], Actor]
"""Frozen: given an attempt's seed, makes an actor with a clear memory."""


class PolicyError(InputError):
    """A policy raised, chose what is no action, or changed its model."""

    reason = "the policy could not sit its exam"


def _no_model() -> AbstractContextManager["Examinee"]:
    raise PolicyError("there is no first checkpoint to play as the untrained control")


@dataclass(frozen=True)
class Examinee:
    """What sits an exam."""

    policy: Policy
    untrained: Callable[[], AbstractContextManager["Examinee"]] = _no_model
    """The same with the run's first checkpoint. While that is in use, this one is not."""
    check: Callable[[], None] = lambda: None
    """Raises if the policy has not stayed frozen."""
    platform: Mapping[str, Any] = field(default_factory=dict)
    """What its arithmetic depends on."""
    usage: Callable[[], Mapping[str, float]] = dict
    """What it has asked of language models so far."""


def checked_actor(policy: Policy, seed: int, to_move: Callable[[Any], Any], player: str) -> Actor:
    """An actor that returns moves. Whatever goes wrong in it is a `PolicyError` that says what."""
    who, advice = "the policy", "mend the policy"
    if player == "untrained":
        who = "the policy, with the run's first checkpoint,"
        advice = "it must act before training too, also on what it has never seen"
    actor: Actor | None = None

    def act(observation: Any) -> Any:
        nonlocal actor
        try:
            if actor is None:
                actor = policy(seed)
            choice = actor(observation)
        except (AuditError, StoppedError):
            raise
        except Exception as error:
            raise PolicyError(f"{who} raised {type(error).__name__}: {error}", advice) from error
        try:
            return to_move(choice)
        except Exception as error:
            message = f"{who} returned {choice!r:.80}, which is no action: {error}"
            raise PolicyError(message, "return one action, within the action space") from error

    return act


def as_policy(offered: Any) -> Policy:
    """Each attempt gets `offered.begin(seed)`, a copy that was `reset()`, or `offered` itself."""
    if not (callable(offered) or hasattr(offered, "begin")):
        hint = "pass a function from an observation to an action"
        raise InputError(f"a {type(offered).__name__} is not a policy", hint)

    def begin(seed: int) -> Actor:
        actor: Actor = offered
        if hasattr(offered, "begin"):
            actor = offered.begin(seed)
        elif hasattr(offered, "reset"):
            actor = copy = deepcopy(offered)
            copy.reset()
        return actor

    return begin
