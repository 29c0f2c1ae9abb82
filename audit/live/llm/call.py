"""One call to a model: its retries, the check of its reply, and its record."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import replace
from threading import Thread
from typing import Any, TypeVar

from audit.base.document import value_at
from audit.live.llm.keys import scrub
from audit.live.llm.messages import Message, without_images
from audit.live.llm.meter import Meter, current_meter
from audit.live.llm.replies import FLAGGED, LLMError, LLMResponse, UnusableReplyError
from audit.live.llm.retries import Retries

Parse = Callable[[str], Any]
Result = TypeVar("Result")

PATIENCE = 5.0
"""Seconds for which an answer is still awaited once play has ended."""

_POLL_SECONDS = 0.5
_AS_GIVEN = (
    *("input_tokens", "output_tokens", "cost", "reasoning", "finish_reason"),
    *("answered_by", "tool_calls", "refusal", "raw"),
)
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_DECLINED = ("content_filter", "refusal")


class Call:
    """It is recorded as it starts, at each retry, and however it ends.

    `request` makes one request. If `repeatable`, the answer to an interrupted call may stand in.
    """

    def __init__(
        self,
        request: Callable[[], LLMResponse],
        provider: str,
        model: str,
        messages: Sequence[Message],
        options: Mapping[str, Any],
        repeatable: bool = True,
    ) -> None:
        self._send, self._messages, self._options = request, messages, options
        self._repeatable = repeatable
        self._name = {"call": secrets.token_hex(8), "provider": provider, "model": model}
        self._response = LLMResponse("", provider=provider, model=model, requests=0)
        self._status, self._abandoned, self._began = "abandoned", 0, time.monotonic()
        self._error: LLMError | None = None

    def make(self, retries: Retries, parse: Parse | None = None) -> LLMResponse:
        meter, earlier = current_meter(), None
        if meter is not None:
            meter.admit_call()
            asked = {"messages": without_images(self._messages), "options": dict(self._options)}
            earlier = meter.record_call(self._name | {"status": "started"} | asked)
        self._began = time.monotonic()
        try:
            if earlier and self._repeatable:
                given = {key: earlier[key] for key in _AS_GIVEN}
                self._response = replace(self._response, content=earlier["response"], **given)
            else:
                self._ask(retries, meter)
            return self._checked(parse)
        finally:
            if meter is not None:
                meter.record_call(self._ending())

    def _ask(self, retries: Retries, meter: Meter | None) -> None:
        while True:
            try:
                return self._request(meter)
            except LLMError as error:
                if error.kind == FLAGGED:
                    self._response = replace(self._response, refusal=error.message)
                    return None
                self._status, self._error, error.requests = "error", error, self._response.requests
                if (seconds := retries.wait(error, error.requests - 1)) is None:
                    raise
            end = time.monotonic() + seconds
            if meter is not None:
                meter.record_call(self._name | self._fault() | {"status": "retry", "wait": seconds})
            while (left := end - time.monotonic()) > 0:
                time.sleep(min(left, _POLL_SECONDS))
                if meter is not None:
                    meter.admit_call()

    def _request(self, meter: Meter | None) -> None:
        before = self._response
        self._status, self._error, self._abandoned = "abandoned", None, self._abandoned + 1
        try:
            found = self._send() if meter is None else _while_wanted(self._send, meter)
            self._abandoned -= 1
            self._response = replace(
                found,
                content=scrub(found.content or "").strip(),
                reasoning=scrub(found.reasoning or "").strip(),
                refusal=scrub(found.refusal or "").strip(),
                provider=before.provider,
                model=before.model,
            )
        except LLMError as error:
            self._abandoned -= not error.may_be_billed
            raise
        except Exception as error:  # another provider's own error may quote its key
            raise LLMError(f"{before.provider}: {type(error).__name__}: {error}") from None
        finally:
            latency = round(1000 * (time.monotonic() - self._began), 1)
            self._response = replace(
                self._response, requests=before.requests + 1, latency_ms=latency
            )

    def _checked(self, parse: Parse | None) -> LLMResponse:
        response, ending = self._response, self._response.finish_reason
        if response.refusal or ending in _DECLINED:
            words = response.refusal or response.content or ending
            raise self._unusable("refused", f"the model refused: {words}")
        if ending in _CUT_OFF:
            raise self._unusable("cut_off", f"the reply was cut off ({ending})")
        if not (response.content or response.tool_calls):
            raise self._unusable("empty", "the reply is empty")
        self._status = "ok"
        try:
            return replace(response, parsed=parse(self._answer())) if parse else response
        except (ValueError, LookupError, TypeError) as error:
            raise self._unusable("unparsable", f"the reply is unparsable: {error}") from None

    def _answer(self) -> str:
        """The arguments of the first tool call, or else the text."""
        if not self._response.tool_calls:
            return self._response.content
        first = self._response.tool_calls[0]
        offered = [value_at(tool, "function", "name") for tool in self._options.get("tools", ())]
        if first["name"] not in offered:
            raise ValueError(f"there is no tool {first['name']!r:.60}")
        return first["arguments"]

    def _unusable(self, kind: str, why: str) -> UnusableReplyError:
        error = UnusableReplyError(why, kind, self._response)
        self._status, self._error, error.requests = kind, error, self._response.requests
        return error

    def _fault(self) -> dict[str, Any]:
        error = self._error
        return {
            "error": error and error.message,
            "error_kind": error and error.kind,
            "http_status": error and error.status,
            "provider_error": error and error.body,
            "attempts": self._response.requests,
        }

    def _ending(self) -> dict[str, Any]:
        response = self._response
        return {
            **self._name,
            "status": self._status,
            "response": response.content,
            **{key: getattr(response, key) for key in (*_AS_GIVEN, "latency_ms")},
            **self._fault(),
            "abandoned_requests": self._abandoned,
        }


def in_thread(work: Callable[[], Result]) -> Future[Result]:
    """One of its own, which no pool can keep waiting, and which does not hold up an exit."""
    result: Future[Result] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return result


def _while_wanted(request: Callable[[], LLMResponse], meter: Meter) -> LLMResponse:
    """A server that hangs cannot hold up the end of play."""
    answer = in_thread(request)
    while not wait([answer], _POLL_SECONDS).done:
        if meter.has_ended() and not wait([answer], PATIENCE).done:
            meter.admit_call()  # which raises
    return answer.result()
