"""A client for language models. Inside a `PokemonAgent`, its calls are recorded and limited."""

from audit.live.llm.buttons import parse_buttons
from audit.live.llm.client import LLMClient, LLMProvider
from audit.live.llm.config import LLMProviderConfig, provider_from_env
from audit.live.llm.messages import Message, user_message
from audit.live.llm.replies import LLMError, LLMResponse, UnusableReplyError
from audit.live.llm.retries import Retries

__all__ = [
    "LLMClient",
    "LLMError",
    "LLMProvider",
    "LLMProviderConfig",
    "LLMResponse",
    "Message",
    "Retries",
    "UnusableReplyError",
    "parse_buttons",
    "provider_from_env",
    "user_message",
]
