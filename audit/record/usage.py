"""What a live game's events add up to: its model's calls, and what people did in it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from audit.declare.declaration import Budget
from audit.record.entry_types import Event

MODEL_CALLS = ("model_call", "llm_call")
"""The types of event that are counted as calls."""

_STEERING = ("action", "loaded", "memory", "agent")


@dataclass(frozen=True)
class Usage:
    """A call that failed is not expected to say what it used."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    known_cost: float = 0.0
    unpriced: int = 0
    """Calls that were answered with no cost given."""
    uncounted: int = 0
    """Likewise, with no count of tokens."""
    errors: int = 0
    empty: int = 0
    unparsable: int = 0
    cut_off: int = 0
    refusals: int = 0
    retries: int = 0
    abandoned: int = 0
    """Requests whose answer was not waited for, or was lost. What they cost is unknown."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """In US dollars. None if that of any call is unknown."""
        return None if self.unpriced or self.abandoned else self.known_cost

    def plus(self, call: Mapping[str, Any]) -> Self:
        """With one more call, given as the payload of its event."""
        status = call.get("status") or ("error" if call.get("error") else "ok")
        sent, written, cost = map(call.get, ("input_tokens", "output_tokens", "cost"))
        answered, late = status not in ("error", "abandoned"), call.get("was_abandoned") is True
        requests, abandoned = (_whole(call.get(key)) for key in ("attempts", "abandoned_requests"))
        return replace(
            self,
            calls=self.calls + (not late),
            input_tokens=self.input_tokens + (sent or 0),
            output_tokens=self.output_tokens + (written or 0),
            seconds=round(self.seconds + (call.get("latency_ms") or 0) / 1000, 6),
            known_cost=round(self.known_cost + (cost or 0), 12),
            unpriced=self.unpriced + (answered and cost is None),
            uncounted=self.uncounted + (answered and None in (sent, written)),
            errors=self.errors + (status == "error"),
            empty=self.empty + (status == "empty"),
            unparsable=self.unparsable + (status == "unparsable"),
            cut_off=self.cut_off + (status == "cut_off"),
            refusals=self.refusals + (status == "refused"),
            retries=self.retries + max(0, requests - 1),
            abandoned=self.abandoned + abandoned - late,
        )

    def tokens_in_words(self) -> str:
        if not self.tokens:
            return "unknown"
        return f"{'at least ' if self.uncounted or self.abandoned else ''}{self.tokens:,}"

    def cost_in_words(self) -> str:
        if not self.known_cost and (self.cost is None or self.errors == self.calls):
            return "unknown"
        return f"{'at least ' if self.cost is None else ''}${self.known_cost:,.4f}"

    def spends(self, budget: Budget) -> str | None:
        """Why the model may not be called again. A limit that cannot be kept counts as reached."""
        if budget.model_calls is not None and self.calls >= budget.model_calls:
            return "model calls budget"
        if budget.tokens is not None and (self.uncounted or self.tokens >= budget.tokens):
            return "tokens unknown" if self.uncounted else "tokens budget"
        if budget.cost is not None and (self.unpriced or self.known_cost >= budget.cost):
            return "cost unknown" if self.unpriced else "cost budget"
        return None

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"tokens": self.tokens, "cost": self.cost}


@dataclass(frozen=True)
class Tally:
    """Going back in the game takes nothing off these."""

    turns: int = 0
    human_actions: int = 0
    interventions: int = 0
    """Times that a person pressed, waited, loaded, rewound or changed the agent or its memory."""
    imports: int = 0
    """Loads of a save that another run made."""
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{**values, "usage": Usage(**values["usage"])})

    def plus(self, event: Event, actions: int = 0) -> Self:
        """With one more event, which played so many actions."""
        kind, by, payload = event["type"], event["by"], event["payload"]
        if kind in MODEL_CALLS:
            return replace(self, usage=self.usage.plus(payload))
        if kind == "turn_started":
            return replace(self, turns=self.turns + 1)
        steered = by == "human" and (kind in _STEERING or "memory" in event)
        imported = kind == "loaded" and payload["source"] == "shared"
        if not (steered or imported):
            return self
        return replace(
            self,
            human_actions=self.human_actions + actions,
            interventions=self.interventions + steered,
            imports=self.imports + imported,
        )


def _whole(value: object) -> int:
    return value if type(value) is int and 0 <= value <= 1000 else 0
