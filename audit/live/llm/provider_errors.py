"""Reading a provider's error. The status alone misleads: a bad key or no credit can be a 400."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from audit.base.document import value_at
from audit.live.llm.keys import scrub
from audit.live.llm.replies import CONTEXT, FLAGGED, LLMError

_BY_STATUS = {
    401: "key",
    402: "credit",
    403: "key",
    404: "model",
    408: "timeout",
    409: "server",
    413: CONTEXT,
    429: "rate_limit",
}
_BY_WORDS = {
    "credit": r"insufficient_quota|credit.balance|spend_limit|usage.limit|FAILED_PRECONDITION"
    r"|\"quotaId\": \"\w*PerDay",
    "rate_limit": r"rate.limit",
    "key": r"API_KEY_INVALID|invalid_api_key|API key (?:not valid|expired)|valid API key",
    "model": r"model_not_found|not a valid model",
    CONTEXT: r"context.(?:length|size|window)|prompt is too long|input token count.*exceeds",
    FLAGGED: r"flagged_input|\"reasons\":|content_policy_violation|content_filter|invalid_prompt",
}
"""Of a 4xx, in the codes and messages of OpenAI, OpenRouter, Gemini, Anthropic and llama.cpp."""
_DELAY = re.compile(r'"retryDelay": "(\d{1,9}(?:\.\d+)?)s"')
_MAX_BODY = 20_000


def error_in(body: Any) -> Any:
    """Gemini wraps its errors in a list, and OpenRouter puts a late one in the choice."""
    body = body[0] if isinstance(body, list) and len(body) == 1 else body
    if value_at(body, "choices", 0, "finish_reason") == "error":
        return value_at(body, "choices", 0, "error") or "the reply ended in an error"
    return value_at(body, "error") or value_at(body, "choices", 0, "error")


def read_error(provider: str, status: int, body: Any, headers: Mapping[str, str]) -> LLMError:
    """An error inside a 200 goes by its own code, and without one is the server's fault."""
    error, had_begun = error_in(body) or body, status == 200
    if had_begun:
        code = str(value_at(error, "code"))
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
    text = (error if isinstance(error, str) else json.dumps(error))[:_MAX_BODY]
    delay = _retry_after(headers)
    if delay is None and (asked := _DELAY.search(text)):
        delay = float(asked[1])
    words = value_at(error, "message") or error or "no reason given"
    if upstream := value_at(error, "metadata", "raw"):
        words = f"{words}: {upstream}"
    found = LLMError(f"{provider} answered {status}: {words}", _kind(status, text, delay), status)
    found.retry_after, found.body, found.may_be_billed = delay, scrub(text), had_begun
    return found


def _kind(status: int, text: str, delay: float | None) -> str:
    if status >= 500:
        return "server"
    if status == 402 and delay is not None:  # OpenRouter, with too many requests under way
        return "rate_limit"
    for kind, words in _BY_WORDS.items():
        if (kind == "credit" or status not in (401, 402, 429)) and re.search(words, text):
            return kind
    return _BY_STATUS.get(status, "request")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds, from either header, and from a number or a date."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * scale):
                return max(seconds, 0.0)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0.0)
    return None
