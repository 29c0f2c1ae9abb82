"""What an agent may spend on models before a person says that it may spend more.

A declared budget ends play for good. These limits only hold play, or a sitting, until they are
raised, so they never change a result.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress

from audit.base.errors import InputError
from audit.base.wording import count
from audit.declare.declaration import Budget, Declaration
from audit.record.usage import Usage

Limits = Mapping[str, float]

DEFAULT: Limits = {"model_calls": 100, "tokens": 1_000_000, "cost": 1.0}
REASON = "the spending limit"

_RAISED_BY = 5
_NOUNS = {"model_calls": "call", "tokens": "token"}


def declared(budget: Budget) -> Limits:
    return {key: limit for key in DEFAULT if (limit := getattr(budget, key)) is not None}


def of_play(declaration: Declaration, raised: Limits) -> Limits:
    return {} if declared(declaration.budget) else {**DEFAULT, **raised}


def of_sitting(declaration: Declaration, raised: Limits) -> Limits:
    """The run's budget once more, but for what `per_attempt` bounds."""
    limits, per_attempt = declared(declaration.budget), declaration.agent.get("per_attempt", {})
    return {**{k: n for k, n in (limits or DEFAULT).items() if k not in per_attempt}, **raised}


def reached(usage: Usage, limits: Limits) -> str | None:
    """The key of a limit, going by what the provider has reported."""
    used = _used(usage)
    return next((key for key, limit in limits.items() if used[key] >= limit), None)


def has_room(usage: Usage, under_way: int, limits: Limits) -> bool:
    """Whether one more call may start."""
    return usage.calls + under_way < limits.get("model_calls", math.inf)


def describe(limits: Limits) -> str:
    words = [count(round(limits[key]), noun) for key, noun in _NOUNS.items() if key in limits]
    if cost := limits.get("cost"):
        words.append(f"${cost:,.2f}" if cost >= 0.01 else f"${cost:g}")
    return " or ".join(words)


def higher(usage: Usage, limits: Limits, raised: Limits) -> str:
    """Options with which a command gets past these limits."""
    wanted = dict(raised)
    while key := reached(usage, {**limits, **wanted}):
        wanted[key] = _RAISED_BY * _used(usage)[key]
    return " ".join(f"--spend {key}={limit:.12g}" for key, limit in wanted.items())


def read(options: Iterable[str]) -> Limits:
    """Those of `--spend KEY=N`."""
    limits = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        limit = math.nan
        with suppress(ValueError):
            limit = float(text.lstrip("$"))
        if key not in DEFAULT or not 0 < limit <= 1e12:
            hint = "write model_calls=500, tokens=5_000_000 or cost=2.50, in US dollars"
            raise InputError(f"--spend cannot be {option[:60]!r}", hint)
        limits[key] = limit
    return limits


def _used(usage: Usage) -> Limits:
    return {"model_calls": usage.calls, "tokens": usage.tokens, "cost": usage.known_cost}
