"""One request to an OpenAI-compatible server."""

import json
import time
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from audit.base.document import value_at
from audit.base.extras import require
from audit.live.llm.completions import read_completion
from audit.live.llm.config import LLMProviderConfig
from audit.live.llm.messages import Message
from audit.live.llm.provider_errors import error_in, read_error
from audit.live.llm.replies import LLMError, LLMResponse

if TYPE_CHECKING:
    import httpx2

MAX_REPLY_BYTES = 8 * 1024 * 1024

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TOKEN_LIMITS = {
    "openai": ("max_tokens", "max_completion_tokens"),
    "ollama": ("max_completion_tokens", "max_tokens"),
}
"""The name that a preset refuses or ignores, and the one that it heeds."""


class CompatibleProvider:
    """Follows no redirect, so a key and a prompt go to the named host alone."""

    def __init__(self, config: LLMProviderConfig) -> None:
        require("live", "a model's server", "httpx2")
        self.name, self._config = config.name, config

    def complete(self, messages: Sequence[Message], model: str, **options: Any) -> LLMResponse:
        other, own = _TOKEN_LIMITS.get(self.name, ("", ""))
        if other in options:
            options.setdefault(own, options.pop(other))
        status, headers, data = self._post({"model": model, "messages": list(messages), **options})
        text = data.decode(errors="replace")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = text
        if status != 200 or error_in(body):
            raise read_error(self.name, status, body, headers)
        if not isinstance(value_at(body, "choices", 0, "message"), dict):
            raise LLMError(f"{self.name} answered with no chat completion: {text}", "malformed")
        return read_completion(body, headers, self._config.prices)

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
            lost = LLMError(message, "connection")
            lost.may_be_billed = not isinstance(error, httpx2.ConnectError)
            raise lost from None


@cache
def _client(proxied: bool) -> "httpx2.Client":
    """Shared, so that connections are kept. A proxy could not reach this machine's loopback."""
    import httpx2

    return httpx2.Client(trust_env=proxied)
