"""What a call to a model comes to, in one shape for every provider."""

from dataclasses import dataclass, field
from typing import Any

from audit.base.errors import RunError
from audit.live.llm.keys import scrub

TRANSIENT = ("connection", "timeout", "rate_limit", "server", "malformed")
"""The kinds of error that are worth another request."""
OUTAGES = (*TRANSIENT, "key", "credit")
"""Those that are no fault of what was asked."""

_MAX_MESSAGE = 500
_KINDS = {401: "key", 402: "credit", 403: "key", 408: "timeout", 409: "server", 429: "rate_limit"}
_HINTS = {
    "connection": "check base_url, and that the model's server is running",
    "timeout": "raise the provider's timeout, or ask for fewer tokens",
    "rate_limit": "wait, or raise your limit with the provider",
    "server": "try again later",
    "malformed": "check that base_url is that of an OpenAI-compatible API; most end in /v1",
    "key": "check the key, and that it may use this model",
    "credit": "add credit with the provider",
    "request": "check base_url, the model's name, and that the model accepts images and options",
    "empty": "raise max_tokens, which a model can spend on reasoning alone",
    "unparsable": "reword the prompt, or use another model",
}


@dataclass(frozen=True)
class LLMResponse:
    """A provider fills in what it knows, up to `raw`, and the client the rest. None is unknown."""

    content: str
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    """With those of reasoning."""
    cost: float | None = None
    """In US dollars."""
    finish_reason: str | None = None
    raw: Any = field(default=None, repr=False)
    provider: str = ""
    model: str = ""
    latency_ms: float = 0.0
    """Of the whole call, with its retries."""
    requests: int = 1
    parsed: Any = None
    """What the call's `parse` made of the content."""


class LLMError(RunError):
    """A call failed.

    Args:
        message: What went wrong. Keys are taken out of it.
        kind: How it failed. `connection`, `timeout`, `rate_limit`, `server` and `malformed` are
            tried again; `key`, `credit` and `request` are not.
        status: The HTTP status, if there was one.
        retry_after: The seconds that the server asked to wait.
    """

    reason = "a model call failed"

    def __init__(
        self,
        message: str,
        kind: str = "request",
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(scrub(message)[:_MAX_MESSAGE], _HINTS.get(kind, ""))
        self.kind, self.status, self.retry_after = kind, status, retry_after
        self.requests = 1

    @property
    def retryable(self) -> bool:
        return self.kind in TRANSIENT

    def __reduce__(self) -> tuple[Any, ...]:
        return LLMError, (self.message, self.kind, self.status, self.retry_after)


class UnusableReplyError(LLMError):
    """The model answered, and was paid, but its reply is `empty` or `unparsable`."""

    def __init__(self, message: str, kind: str, response: LLMResponse) -> None:
        super().__init__(message, kind)
        self.response = response


def kind_of(status: int) -> str:
    return _KINDS.get(status, "server" if status >= 500 else "request")
