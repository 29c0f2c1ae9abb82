"""The client through which an agent calls a model."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from audit.base.errors import InputError
from audit.live.llm.call import Call
from audit.live.llm.compatible import CompatibleProvider
from audit.live.llm.config import LLMProviderConfig
from audit.live.llm.messages import Message
from audit.live.llm.replies import LLMResponse
from audit.live.llm.retries import Retries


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

        Raises `UnusableReplyError` if the reply is empty, cut off or a refusal, or if `parse`
        raises ValueError, LookupError or TypeError on it, and `LLMError` if there is no reply.

        Args:
            messages: The conversation, such as `[user_message(text, png)]`.
            model: The provider's name for the model.
            parse: Reads the arguments of the reply's first tool call, or else its text. What it
                returns is the response's `parsed`.
            **options: Go to the provider, such as `max_tokens` and `tools`.
        """
        if not model or options.get("stream"):
            raise InputError("chat needs a model's name, and does not stream", "give model=NAME")
        if not isinstance(messages, Sequence) or not all(isinstance(m, Mapping) for m in messages):
            raise InputError("chat needs a list of messages", "write [user_message(text, png)]")
        request = partial(self._provider.complete, messages, model, **options)
        call = Call(request, self._provider.name, model, messages, options)
        return call.make(self._retries, parse)
