"""Where an OpenAI-compatible model is served: a preset, or an address of your own."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from audit.base.errors import InputError
from audit.base.text import suggest
from audit.live.llm.keys import remember_headers

PRESETS = {
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "ollama": ("http://localhost:11434/v1", None),
}
"""Each one's address, and the variable that holds its key."""


@dataclass(frozen=True, kw_only=True)
class LLMProviderConfig:
    """An OpenAI-compatible server."""

    base_url: str
    """All that comes before `/chat/completions`."""
    name: str = "compatible"
    """What the trace and errors call it."""
    api_key: str | None = field(default=None, repr=False)
    """Sent as a bearer token, and kept out of all that is recorded."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Sent with every request."""
    timeout: float = 120.0
    """Seconds for one request."""
    prices: tuple[float, float] | None = None
    """US dollars for a million tokens in and out, for a server that reports no cost."""

    def __post_init__(self) -> None:
        url = self.base_url
        if (
            not is_http_address(url)
            or re.search(r"[\s\0-\x1f?#]", url)
            or "@" in urlsplit(url).netloc
        ):
            hint = "write it like http://127.0.0.1:8080/v1, and give a key as api_key"
            raise InputError("base_url must be an http(s) address with no password or query", hint)
        if self.api_key:
            object.__setattr__(self, "api_key", self.api_key.strip())
        remember_headers(sent := {"the key": self.api_key or "", **self.headers})
        for name, value in sent.items():
            if not re.fullmatch("([!-~]+( [!-~]+)*)?", value):
                message = f"{name} for {self.name} has characters that HTTP cannot carry"
                raise InputError(message, "copy it again, as plain text")


def provider_from_env(name: str | None = None) -> LLMProviderConfig:
    """A preset with its key.

    Args:
        name: `openrouter`, `openai`, `gemini`, `anthropic` or `ollama`. By default, the only one
            with a key set. Other tools set Anthropic's, so any other key goes before it.
    """
    if name is None:
        variables = {preset: variable for preset, (_, variable) in PRESETS.items() if variable}
        ready = [preset for preset, variable in variables.items() if os.environ.get(variable)]
        ready = [preset for preset in ready if preset != "anthropic"] or ready
        if len(ready) != 1:
            found = f"keys are set for {' and '.join(ready)}" if ready else "no key is set"
            hint = (
                f"name one of {', '.join(PRESETS)}, or set one of {', '.join(variables.values())}"
            )
            raise InputError(f"no provider is named, and {found}", hint)
        name = ready[0]
    if (preset := name.strip().lower()) not in PRESETS:
        raise InputError(f"there is no provider {name[:40]!r}", suggest(name, PRESETS))
    address, variable = PRESETS[preset]
    key = key_in(variable) if variable else None
    return LLMProviderConfig(name=preset, base_url=address, api_key=key)


def key_in(variable: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        raise InputError(f"the variable {variable} is not set", f"run: export {variable}=YOUR_KEY")
    return key


def is_http_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
