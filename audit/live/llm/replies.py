"""What a call to a model comes to, in one shape for every provider."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from audit.base.errors import RunError
from audit.live.llm.keys import scrub

TRANSIENT = ("connection", "timeout", "rate_limit", "server", "malformed")
"""The kinds of error that are worth another request."""
CONTEXT, FLAGGED = "context", "flagged"
AGENTS_OWN = (CONTEXT, "empty", "unparsable", "cut_off", "refused")
"""Those that come of what was asked or answered. No other is ever the agent's failure."""

_MAX_MESSAGE = 500
_HINTS = {
    "connection": "check base_url, and that the model's server is running",
    "timeout": "raise the provider's timeout, or ask for fewer tokens",
    "rate_limit": "wait, or raise your limit with the provider",
    "server": "try again later",
    "malformed": "check that base_url is that of an OpenAI-compatible API; most end in /v1",
    "key": "check the key, and that it may use this model",
    "credit": "add credit with the provider",
    "model": "check the model's name and base_url; with Ollama, pull the model first",
    CONTEXT: "send fewer messages or smaller images",
    "request": "check base_url, the model's name, and that the model accepts images and options",
    "empty": "reword the prompt, or use another model",
    "cut_off": "raise max_tokens or max_completion_tokens, which reasoning alone can use up",
    "refused": "reword the prompt, or use another model",
    "unparsable": "reword the prompt, or use another model",
}


class ToolCall(TypedDict):
    name: str
    arguments: str
    """JSON, as the model wrote it."""


@dataclass(frozen=True)
class LLMResponse:
    """The client fills in those from `provider` to `parsed`, and a provider what else it knows.

    None is unknown.
    """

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
    answered_by: str | None = None
    """The model that really answered, which a router or an alias can change."""
    tool_calls: Sequence[ToolCall] = ()
    refusal: str = ""


class LLMError(RunError):
    """A call failed.

    Args:
        message: What went wrong. Keys are taken out of it.
        kind: How it failed. `connection`, `timeout`, `rate_limit`, `server` and `malformed` are
            tried again; `key`, `credit`, `model`, `context` and `request` are not.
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
        self.requests, self.waits = 1, kind not in AGENTS_OWN
        self.may_be_billed = kind in ("timeout", "malformed")
        self.body: str | None = None
        """The provider's own error, whole."""

    @property
    def retryable(self) -> bool:
        return self.kind in TRANSIENT

    def __reduce__(self) -> tuple[Any, ...]:
        return LLMError, (self.message, self.kind, self.status, self.retry_after)


class UnusableReplyError(LLMError):
    """The model answered, but its reply is `empty`, `cut_off`, `refused` or `unparsable`."""

    def __init__(self, message: str, kind: str, response: LLMResponse) -> None:
        super().__init__(message, kind)
        self.response = response
