"""The `openai` package's clients, with every call to a model recorded and budgeted.

Write `from audit.live.openai import OpenAI`. Outside an agent they only pass requests on.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

from audit.base.extras import require
from audit.live.llm.call import Call, in_thread
from audit.live.llm.completions import join_chunks, read_completion, read_response
from audit.live.llm.keys import remember, remember_headers
from audit.live.llm.meter import current_meter
from audit.live.llm.provider_errors import error_in, read_error
from audit.live.llm.replies import LLMError, LLMResponse
from audit.live.llm.retries import Retries

require("openai", "audit.live.openai")

import openai  # noqa: E402

__all__ = ["AsyncOpenAI", "OpenAI"]

_PROMPTS = ("messages", "input", "prompt")


class OpenAI(openai.OpenAI):
    """Takes the arguments of `openai.OpenAI`."""

    def request(self, cast_to: Any, options: Any, **how: Any) -> Any:
        send = super().request
        if not _is_metered(options):
            return send(cast_to, options, **how)

        def once(options: Any) -> Any:
            result = send(cast_to, options, **how)
            return _Chunks(result, list(result)) if isinstance(result, openai.Stream) else result

        return _Request(self, cast_to, options, once).make()


class AsyncOpenAI(openai.AsyncOpenAI):
    """Takes the arguments of `openai.AsyncOpenAI`."""

    async def request(self, cast_to: Any, options: Any, **how: Any) -> Any:
        send, loop = super().request, asyncio.get_running_loop()
        if not _is_metered(options):
            return await send(cast_to, options, **how)

        async def whole(options: Any) -> Any:
            result = await send(cast_to, options, **how)
            if isinstance(result, openai.AsyncStream):
                return _AsyncChunks(result, [chunk async for chunk in result])
            return result

        def once(options: Any) -> Any:
            return asyncio.run_coroutine_threadsafe(whole(options), loop).result()

        return await asyncio.wrap_future(in_thread(_Request(self, cast_to, options, once).make))


def _is_metered(options: Any) -> bool:
    body = options.json_data
    return current_meter() is not None and isinstance(body, Mapping) and "model" in body


class _Request:
    """The agent gets the package's own answers and errors. The retries are ours, to be recorded."""

    def __init__(self, client: Any, cast_to: Any, options: Any, once: Callable[[Any], Any]) -> None:
        remember(client.api_key or "")
        remember_headers({**client.default_headers, **(options.headers or {})})
        self._client, self._cast_to, self._options, self._once = client, cast_to, options, once
        self._result: Any = None
        self._raised: Exception | None = None

    def make(self) -> Any:
        options, host = self._options, self._client.base_url.host
        body = {**options.json_data, **(options.extra_json or {})}
        messages: Any = next((body.pop(key) for key in _PROMPTS if key in body), [])
        if not isinstance(messages, list):
            messages = [{"role": "user", "content": messages}]
        wants_http = any("raw-response" in name.lower() for name in options.headers or ())
        repeatable = not (wants_http or body.get("stream"))
        call = Call(self._send, host, str(body.pop("model")), messages, body, repeatable)
        response = None
        try:
            response = call.make(Retries(options.get_max_retries(self._client.max_retries)))
        except LLMError as error:
            response = getattr(error, "response", None)
        if self._raised:
            raise self._raised
        if self._result is None and response:  # the answer from before an interruption
            self._result = self._cast_to.model_construct(**response.raw)
        if options.post_parser and isinstance(self._result, openai.BaseModel):
            return options.post_parser(self._result)
        return self._result

    def _send(self) -> LLMResponse:
        host, changes = self._client.base_url.host, {"max_retries": 0}
        options = self._options.model_copy(update=changes)
        if not any("raw-response" in name.lower() for name in options.headers or ()):
            options.post_parser = openai.NOT_GIVEN  # it raises for a reply that was paid for
        self._raised = None
        try:
            self._result = self._once(options)
        except Exception as error:
            self._raised = error
            raise _translated(host, error) from None
        body = _body_of(self._result)
        if error_in(body):
            raise read_error(host, 200, body, {})
        is_unread = not body and hasattr(self._result, "http_response")
        if options.url.endswith("/completions") and not (body.get("choices") or is_unread):
            raise LLMError(f"{host} answered with no completion: {self._result}", "malformed")
        return read_response(body, {}) if "output" in body else read_completion(body, {})


def _translated(host: str, error: Exception) -> LLMError:
    if isinstance(error, openai.APIStatusError):
        return read_error(host, error.status_code, error.body, error.response.headers)
    if isinstance(error, openai.APITimeoutError):
        return LLMError(f"{host} did not answer in time", "timeout")
    if isinstance(error, openai.APIConnectionError):
        return LLMError(f"cannot reach {host}: {error.__cause__}", "connection")
    return LLMError(f"{host}: {type(error).__name__}: {error}")


def _body_of(result: Any) -> Any:
    if isinstance(result, _Chunks):
        return join_chunks(list(map(_body_of, result.chunks)))
    if isinstance(result, openai.BaseModel):
        return result.to_dict(mode="json", warnings=False)
    with suppress(AttributeError, RuntimeError, TypeError, ValueError):  # unless it is unread
        return dict(result.http_response.json())
    return {}


class _Chunks:
    """A stream that has been read to its end, so that the call is on record before it is used."""

    def __init__(self, stream: Any, chunks: list[Any]) -> None:
        self.response, self.chunks, self._left = stream.response, chunks, iter(chunks)

    def __iter__(self) -> Iterator[Any]:
        return self._left

    def __next__(self) -> Any:
        return next(self._left)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def close(self) -> Any:
        pass


class _AsyncChunks(_Chunks):
    async def __aiter__(self) -> AsyncIterator[Any]:
        for chunk in self:
            yield chunk

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def close(self) -> None:
        pass
