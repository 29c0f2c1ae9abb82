"""One call to a model: its retries, the check of its reply, and its record."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from audit.base.errors import InputError
from audit.live.llm.compatible import CompatibleProvider
from audit.live.llm.config import LLMProviderConfig
from audit.live.llm.keys import scrub
from audit.live.llm.messages import Message, without_images
from audit.live.llm.meter import Meter, current_meter
from audit.live.llm.replies import LLMError, LLMResponse, UnusableReplyError

_POLL_SECONDS = 0.5
_RECORDED = (
    *("provider", "model", "input_tokens", "output_tokens", "cost", "latency_ms"),
    *("reasoning", "finish_reason"),
)


class LLMProvider(Protocol):
    """A model behind an API of any shape."""

    @property
    def name(self) -> str: ...

    def complete(self, messages: Sequence[Message], model: str, **options: Any) -> LLMResponse:
        """Makes one request. Raises `LLMError` if it fails, and never retries.

        Args:
            messages: The conversation, in the chat-completions shape.
            model: The provider's name for the model.
            **options: Those that `LLMClient.chat` was given.
        """


@dataclass(frozen=True)
class Retries:
    times: int = 4
    """The most requests that follow a call's first."""
    first: float = 1.0
    """Seconds before the first retry. Each wait doubles, less up to a quarter at random."""
    longest: float = 120.0
    """A server that asks for a longer wait is not tried again."""

    def wait(self, error: LLMError, done: int) -> float | None:
        """Seconds until the next request, after `done` retries. None if there is to be none."""
        if not error.retryable or done >= self.times or (error.retry_after or 0) > self.longest:
            return None
        if error.retry_after is not None:
            return error.retry_after
        jitter = random.SystemRandom().uniform(0.75, 1)  # leaves an agent's seeded draws alone
        return min(self.first * 2.0**done, self.longest) * jitter


class LLMClient:
    """Calls models. Inside a `PokemonAgent`, each call is recorded and counts against the budget.

    Args:
        provider: An OpenAI-compatible server, or an object that speaks any other API.
        retries: When a failed request is sent again. By default, `Retries()`.
    """

    def __init__(
        self, provider: LLMProviderConfig | LLMProvider, retries: Retries | None = None
    ) -> None:
        self._provider: LLMProvider = (
            CompatibleProvider(provider) if isinstance(provider, LLMProviderConfig) else provider
        )
        self._retries = retries or Retries()

    def chat(
        self,
        messages: Sequence[Message],
        model: str,
        *,
        parse: Callable[[str], Any] | None = None,
        **options: Any,
    ) -> LLMResponse:
        """Asks the model.

        Raises `UnusableReplyError` if the reply is empty, or if `parse` raises ValueError,
        LookupError or TypeError on it, and `LLMError` if there is no reply.

        Args:
            messages: The conversation, such as `[user_message(text, png)]`.
            model: The provider's name for the model.
            parse: Reads the reply's text. What it returns is the response's `parsed`.
            **options: Go to the provider as they are, such as `max_tokens`.
        """
        if not model or options.get("stream"):
            raise InputError("chat needs a model's name, and does not stream", "give model=NAME")
        if not isinstance(messages, Sequence) or not all(isinstance(m, Mapping) for m in messages):
            raise InputError("chat needs a list of messages", "write [user_message(text, png)]")
        if (meter := current_meter()) is not None:
            meter.admit_call()
        call = _Call(self._provider, messages, model, options)
        try:
            return call.check_reply(call.ask(self._retries, meter), parse)
        finally:
            if meter is not None:
                meter.record_call(call.as_json())


class _Call:
    """Knows how far it has come, so that it is recorded however it ends."""

    def __init__(
        self,
        provider: LLMProvider,
        messages: Sequence[Message],
        model: str,
        options: dict[str, Any],
    ) -> None:
        self._provider, self._messages, self._options = provider, messages, options
        self._response = LLMResponse("", provider=provider.name, model=model, requests=0)
        self._status, self._began = "error", time.monotonic()
        self._error: LLMError | None = None

    def ask(self, retries: Retries, meter: Meter | None) -> LLMResponse:
        while True:
            try:
                return self._request()
            except LLMError as error:
                self._error, error.requests = error, self._response.requests
                if (seconds := retries.wait(error, error.requests - 1)) is None:
                    raise
            end = time.monotonic() + seconds
            while (left := end - time.monotonic()) > 0:
                time.sleep(min(left, _POLL_SECONDS))
                if meter is not None:
                    meter.admit_call()

    def check_reply(self, response: LLMResponse, parse: Callable[[str], Any] | None) -> LLMResponse:
        if not response.content:
            ending = f", and ended by {response.finish_reason}" if response.finish_reason else ""
            raise self._unusable("empty", f"the reply is empty{ending}")
        self._status, self._error = "ok", None
        try:
            return replace(response, parsed=parse(response.content)) if parse else response
        except (ValueError, LookupError, TypeError) as error:
            raise self._unusable("unparsable", f"the reply is unparsable: {error}") from None

    def as_json(self) -> dict[str, Any]:
        response = self._response
        return {name: getattr(response, name) for name in _RECORDED} | {
            "status": self._status,
            "error": self._error and self._error.message,
            "error_kind": self._error and self._error.kind,
            "attempts": response.requests,
            "response": response.content,
            "messages": without_images(self._messages),
            "options": self._options,
        }

    def _request(self) -> LLMResponse:
        before = self._response
        try:
            found = self._provider.complete(self._messages, before.model, **self._options)
            self._response = replace(
                found,
                content=scrub(found.content or "").strip(),
                reasoning=scrub(found.reasoning or "").strip(),
                provider=before.provider,
                model=before.model,
            )
        except LLMError:
            raise
        except Exception as error:  # another provider's own error may quote its key
            raise LLMError(f"{before.provider}: {type(error).__name__}: {error}") from None
        finally:
            latency = round(1000 * (time.monotonic() - self._began), 1)
            self._response = replace(
                self._response, requests=before.requests + 1, latency_ms=latency
            )
        return self._response

    def _unusable(self, kind: str, why: str) -> UnusableReplyError:
        error = UnusableReplyError(why, kind, self._response)
        self._status, self._error, error.requests = kind, error, self._response.requests
        return error
