"""What a live game takes from a call to a model: its checked amounts, and its metric points."""

from collections.abc import Mapping
from typing import Any

from audit.live.game.refusals import Refusal
from audit.record.usage import Usage

_MOST = 10**12
_AMOUNTS = {
    "input_tokens": (int,),
    "output_tokens": (int,),
    "latency_ms": (int, float),
    "cost": (int, float),
}


def check_call(call: Mapping[str, Any]) -> None:
    for key, kinds in _AMOUNTS.items():
        value = call.get(key)
        if value is not None and not (type(value) in kinds and 0 <= value <= _MOST):
            wanted = "a number" if float in kinds else "a whole number"
            hint = f"give {wanted} from 0, or null if it is not known"
            raise Refusal("invalid", f"a model call's {key} cannot be {value!r:.40}", hint)


def curves(usage: Usage, call: Mapping[str, Any]) -> dict[str, float]:
    """The metric points of one call, given the usage with it. What is unknown has no point."""
    points = {
        "model/calls": usage.calls,
        "model/tokens": None if usage.uncounted else usage.tokens,
        "model/cost": usage.cost,
        "model/latency_ms": call.get("latency_ms"),
    }
    return {name: value for name, value in points.items() if value is not None}
