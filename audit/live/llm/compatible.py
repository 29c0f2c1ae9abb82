"""One request to an OpenAI-compatible server, and all the ways in which it can be answered."""

import json
import math
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from audit.base.document import value_at
from audit.base.extras import require
from audit.live.llm.config import LLMProviderConfig
from audit.live.llm.messages import Message
from audit.live.llm.replies import LLMError, LLMResponse, kind_of

if TYPE_CHECKING:
    import httpx2

MAX_REPLY_BYTES = 8 * 1024 * 1024

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_THOUGHT = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)


class CompatibleProvider:
    """Follows no redirect, so a key and a prompt go to the named host alone."""

    def __init__(self, config: LLMProviderConfig) -> None:
        require("live", "a model's server", "httpx2")
        self.name, self._config = config.name, config

    def complete(self, messages: Sequence[Message], model: str, **options: Any) -> LLMResponse:
        status, headers, data = self._post({"model": model, "messages": list(messages), **options})
        text = data.decode(errors="replace")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = text
        if isinstance(body, list) and len(body) == 1:  # Gemini wraps its errors so
            body = body[0]
        choice = value_at(body, "choices", 0)
        if (error := value_at(body, "error") or value_at(choice, "error")) or status != 200:
            raise self._refusal(status, error or body, _retry_after(headers))
        if not isinstance(message := value_at(choice, "message"), dict):
            raise LLMError(f"{self.name} answered with no chat completion: {text}", "malformed")
        content = _text(message.get("content"))
        reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
        if thought := _THOUGHT.match(content):
            content, reasoning = content[thought.end() :], reasoning or thought[1]
        ending = _text(choice.get("finish_reason")) or None
        return LLMResponse(content, reasoning, *self._usage(body.get("usage")), ending, body)

    def _post(self, request: Mapping[str, Any]) -> tuple[int, Mapping[str, str], bytes]:
        import httpx2

        config, data = self._config, bytearray()
        key = {"Authorization": f"Bearer {config.api_key}"} if config.api_key else {}
        address, deadline = urlsplit(config.base_url), time.monotonic() + config.timeout
        try:
            with _client(proxied=address.hostname not in _LOOPBACK).stream(
                "POST",
                f"{config.base_url.rstrip('/')}/chat/completions",
                content=json.dumps(request),
                headers={"Content-Type": "application/json", **key, **config.headers},
                timeout=config.timeout,
            ) as reply:
                for chunk in reply.iter_bytes():
                    data += chunk
                    if len(data) > MAX_REPLY_BYTES:
                        raise LLMError(f"{self.name} sent more than {MAX_REPLY_BYTES:,} bytes")
                    if time.monotonic() > deadline:  # some servers send spaces while they wait
                        raise httpx2.ReadTimeout("")
                return reply.status_code, reply.headers, bytes(data)
        except httpx2.TimeoutException:
            message = f"{self.name} did not answer within {config.timeout:g} s"
            raise LLMError(message, "timeout") from None
        except httpx2.RequestError as error:
            message = f"cannot reach {self.name} at {address.netloc}: {error}"
            raise LLMError(message, "connection") from None

    def _refusal(self, status: int, error: Any, retry_after: float | None) -> LLMError:
        """An error inside a 200 goes by its own code, and without one is the server's fault."""
        code = str(value_at(error, "code"))
        if status == 200:
            status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
        kind = "credit" if code == "insufficient_quota" else kind_of(status)
        words = value_at(error, "message") or error or "no reason given"
        return LLMError(f"{self.name} answered {status}: {words}", kind, status, retry_after)

    def _usage(self, usage: Any) -> tuple[int | None, int | None, float | None]:
        sent, written, total = (
            None if (count := _amount(value_at(usage, f"{name}_tokens"))) is None else int(count)
            for name in ("prompt", "completion", "total")
        )
        cost, prices = _amount(value_at(usage, "cost")), self._config.prices
        if sent is not None and written is not None:
            written = max(written, (total or 0) - sent)  # some count reasoning in the total alone
            if cost is None and prices:
                cost = (sent * prices[0] + written * prices[1]) / 1e6
        return sent, written, 0.0 if cost is None and prices == (0, 0) else cost


@cache
def _client(proxied: bool) -> "httpx2.Client":
    """Shared, so that connections are kept. A proxy could not reach this machine's loopback."""
    import httpx2

    return httpx2.Client(trust_env=proxied)


def _text(content: Any) -> str:
    """Content is text, null or a list of parts."""
    if isinstance(content, list):
        return "".join(_text(value_at(part, "text")) for part in content)
    return content if isinstance(content, str) else ""


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value <= 1e12 else None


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
