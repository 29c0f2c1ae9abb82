"""Reading a provider's answer: what the model said, and what that used."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from audit.base.document import value_at
from audit.live.llm.replies import LLMResponse, ToolCall

Prices = tuple[float, float] | None

_THOUGHT = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)
_TICKS_A_DOLLAR = 1e10


def read_completion(body: Any, headers: Mapping[str, str], prices: Prices = None) -> LLMResponse:
    """A chat completion. Whatever it lacks is empty or unknown."""
    message = value_at(body, "choices", 0, "message")
    content = _text(value_at(message, "content"))
    reasoning = _text(value_at(message, "reasoning") or value_at(message, "reasoning_content"))
    if thought := _THOUGHT.match(content):
        content, reasoning = content[thought.end() :], reasoning or thought[1]
    return LLMResponse(
        content,
        reasoning,
        *_usage(value_at(body, "usage"), headers, prices),
        finish_reason=_text(value_at(body, "choices", 0, "finish_reason")) or None,
        raw=body,
        answered_by=_text(value_at(body, "model")) or None,
        tool_calls=[
            _tool_call(value_at(each, "function")) for each in _list(message, "tool_calls")
        ],
        refusal=_text(value_at(message, "refusal")),
    )


def read_response(body: Any, headers: Mapping[str, str]) -> LLMResponse:
    """An answer of OpenAI's Responses API."""
    items = _list(body, "output")
    said = [item for item in items if value_at(item, "type") == "message"]
    parts = [part for item in said for part in _list(item, "content")]
    return replace(
        read_completion(body, headers),
        content=_text(parts),
        refusal="".join(_text(value_at(part, "refusal")) for part in parts),
        tool_calls=[
            _tool_call(item) for item in items if value_at(item, "type") == "function_call"
        ],
        finish_reason=_text(value_at(body, "incomplete_details", "reason")) or None,
    )


def join_chunks(chunks: list[Any]) -> Any:
    """The answer that a stream comes to."""
    if whole := next((each["response"] for each in reversed(chunks) if "response" in each), None):
        return whole
    choices = [value_at(each, "choices", 0) for each in chunks]
    deltas = [value_at(each, "delta") for each in choices]
    message: dict[str, Any] = {
        key: "".join(_text(value_at(delta, key)) for delta in deltas)
        for key in ("content", "refusal", "reasoning", "reasoning_content")
    }
    tools: dict[Any, dict[str, str]] = {}
    for part in (part for delta in deltas for part in _list(delta, "tool_calls")):
        function = tools.setdefault(value_at(part, "index"), {"name": "", "arguments": ""})
        for key in function:
            function[key] += _text(value_at(part, "function", key))
    message["tool_calls"] = [{"function": each} for each in tools.values()]

    def last(values: list[Any], key: str) -> Any:
        return next(filter(None, (value_at(each, key) for each in reversed(values))), None)

    choice = {"message": message, "finish_reason": last(choices, "finish_reason")}
    return {"choices": [choice], "model": last(chunks, "model"), "usage": last(chunks, "usage")}


def _usage(
    usage: Any, headers: Mapping[str, str], prices: Prices
) -> tuple[int | None, int | None, float | None]:
    def count(*names: str) -> int | None:
        amounts = (_amount(value_at(usage, f"{name}_tokens")) for name in names)
        return next((int(each) for each in amounts if each is not None), None)

    sent, written = count("prompt", "input"), count("completion", "output")
    if not (sent or written):  # no request is empty, so zeros say that nothing was counted
        sent = written = None
    cost = _cost(usage, headers)
    if sent is not None and (total := count("total")) and total >= sent:
        written = max(written or 0, total - sent)  # Gemini counts reasoning in the total alone
    if cost is None and prices and sent is not None and written is not None:
        cost = (sent * prices[0] + written * prices[1]) / 1e6
    return sent, written, 0.0 if cost is None and prices == (0, 0) else cost


def _cost(usage: Any, headers: Mapping[str, str]) -> float | None:
    """As OpenRouter, Perplexity, xAI or a LiteLLM proxy reports it. The others report none."""
    if (cost := _amount(value_at(usage, "cost"))) is not None:
        if value_at(usage, "is_byok") is not True:
            return cost
        # With the user's own key for the model's maker, OpenRouter's `cost` is only its fee.
        upstream = _amount(value_at(usage, "cost_details", "upstream_inference_cost"))
        return None if upstream is None else cost + upstream
    if (cost := _amount(value_at(usage, "cost", "total_cost"))) is not None:
        return cost
    if (ticks := _amount(value_at(usage, "cost_in_usd_ticks"))) is not None:
        return ticks / _TICKS_A_DOLLAR
    with suppress(ValueError):
        return _amount(float(headers.get("x-litellm-response-cost", "")))
    return None


def _tool_call(function: Any) -> ToolCall:
    given = value_at(function, "arguments")
    arguments = given if isinstance(given, str) else json.dumps(given)
    return {"name": _text(value_at(function, "name")), "arguments": arguments}


def _list(holder: Any, key: str) -> list[Any]:
    return found if isinstance(found := value_at(holder, key), list) else []


def _text(content: Any) -> str:
    """Content is text, null or a list of parts."""
    if isinstance(content, list):
        return "".join(_text(value_at(part, "text")) for part in content)
    return content if isinstance(content, str) else ""


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value <= 1e12 else None
