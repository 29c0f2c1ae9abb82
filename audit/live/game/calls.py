"""A call to a model as a live game records it: its events, checked amounts and metric points."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from audit.base.document import value_at
from audit.live.game.refusals import Refusal
from audit.record.usage import Usage

STARTED, RETRIED, ENDED = "model_call_started", "model_call_retried", "model_call"
"""The types of a call's events, which its `call` joins. One with only the last counts too."""
ABANDONED: dict[str, Any] = {"status": "abandoned", "abandoned_requests": 1}

_MOST, _MOST_AT_ONCE = 10**12, 64
_IN_USAGE = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "latency_ms": ("latency_ms",),
    "cost": ("cost", "cost_usd"),
}
_AMOUNTS = {
    "input_tokens": (int,),
    "output_tokens": (int,),
    "latency_ms": (int, float),
    "cost": (int, float),
}


class Echoes:
    """An agent may report, as `llm_call`, a call that our client has just recorded."""

    TYPE = "llm_call_echo"

    def __init__(self) -> None:
        self._recorded: deque[tuple[Any, Any]] = deque(maxlen=_MOST_AT_ONCE)

    def note(self, call: Mapping[str, Any]) -> None:
        if type_of(call) == ENDED:
            self._recorded.append(_tokens(call))

    def is_one(self, type: str, payload: Any) -> bool:
        """Each recorded call excuses one report, which must have the same tokens."""
        if type != "llm_call" or not isinstance(payload, Mapping):
            return False
        try:
            self._recorded.remove(_tokens(counted(payload)))
        except ValueError:
            return False
        return True


def _tokens(call: Mapping[str, Any]) -> tuple[Any, Any]:
    return call.get("input_tokens"), call.get("output_tokens")


def type_of(call: Mapping[str, Any]) -> str:
    return {"started": STARTED, "retry": RETRIED}.get(str(call.get("status")), ENDED)


def counted(call: Mapping[str, Any]) -> dict[str, Any]:
    """With its amounts at the top, if they are in a provider's `usage`. They are checked."""
    call = {key: value for key, value in call.items() if key != "was_abandoned"}
    for key, names in _IN_USAGE.items():
        given = (each for name in names if (each := value_at(call, "usage", name)) is not None)
        if call.get(key) is None and (amount := next(given, None)) is not None:
            call[key] = amount
    _check(call)
    return call


def shortened(value: Any, most: int) -> Any:
    """With the middle of each long text, and the start of each long list, left out and marked."""
    if isinstance(value, Mapping):
        return {key: shortened(each, most) for key, each in value.items()}
    if isinstance(value, list | tuple):
        kept = [shortened(each, most) for each in value[-max(1, most // 100) :]]
        gone = len(value) - len(kept)
        return [f"({gone:,} items left out)", *kept] if gone else kept
    if isinstance(value, str) and len(value) > most:
        half = most // 2
        return f"{value[:half]} ({len(value) - 2 * half:,} characters left out) {value[-half:]}"
    return value


def _check(call: Mapping[str, Any]) -> None:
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
