"""Replies and errors in the shapes that each provider documents."""

import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.live.llm import LLMError, Retries, UnusableReplyError, parse_buttons
from audit.live.llm.completions import join_chunks, read_completion, read_response
from audit.live.llm.provider_errors import read_error
from audit.record.usage import Usage
from tests.damage import mutate
from tests.live.models import USAGE, Reply, ask, fails, failure, says, uses

PRESS = [{"type": "function", "function": {"name": "press"}}]


def gemini(code, status, message, **details):
    error = {"code": code, "status": status, "message": message, "details": [details]}
    return Reply([{"error": error}], code)


ERRORS = {
    "openai key": (fails(401, "Incorrect API key", code="invalid_api_key"), "key"),
    "openai region": (fails(403, "Country not supported"), "key"),
    "openai credit": (
        fails(429, type="insufficient_quota", code="credit_balance_exhausted"),
        "credit",
    ),
    "openai cap": (fails(429, code="project_spend_limit_exceeded"), "credit"),
    "openai rate": (fails(429, type="rate_limit_error", code="slow_down"), "rate_limit"),
    "openai model": (fails(404, code="model_not_found"), "model"),
    "openai context": (fails(400, code="context_length_exceeded"), "context"),
    "openrouter credit": (fails(402, code=402), "credit"),
    "openrouter in flight": (fails(402, headers={"Retry-After": 1}, code=402), "rate_limit"),
    "openrouter name": (fails(400, "x/y is not a valid model ID", code=400), "model"),
    "openrouter retired": (fails(404, "No endpoints found for m.", code=404), "model"),
    "openrouter flag": (fails(403, metadata={"reasons": ["x"], "flagged_input": "y"}), "refused"),
    "openrouter late": (Reply({"choices": [{"finish_reason": "error", "message": {}}]}), "server"),
    "gemini key": (gemini(400, "INVALID_ARGUMENT", "Renew it.", reason="API_KEY_INVALID"), "key"),
    "gemini billing": (gemini(400, "FAILED_PRECONDITION", "Enable billing."), "credit"),
    "gemini day": (
        gemini(429, "RESOURCE_EXHAUSTED", "Quota", violations=[{"quotaId": "RequestsPerDay-Free"}]),
        "credit",
    ),
    "gemini busy": (gemini(503, "UNAVAILABLE", "Overloaded."), "server"),
    "anthropic credit": (fails(400, "Your credit balance is too low."), "credit"),
    "anthropic cap": (fails(429, details={"error_code": "enforced_spend_limit_reached"}), "credit"),
    "anthropic busy": (fails(529, type="overloaded_error"), "server"),
    "anthropic context": (fails(400, "prompt is too long: 9 tokens > 8 maximum"), "context"),
    "anthropic size": (fails(413, type="request_too_large"), "context"),
    "groq rate": (fails(413, code="rate_limit_exceeded"), "rate_limit"),
    "ollama model": (Reply({"error": "model 'm' not found"}, 404), "model"),
    "ollama images": (fails(400, "this model does not support images"), "request"),
}


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_is_known_for_what_it_is(model, calls, name):
    reply, kind = ERRORS[name]
    error = failure(model, reply, retries=Retries(0))
    assert (error.kind, calls[0]["error_kind"]) == (kind, kind)
    assert error.waits == (kind not in ("context", "refused"))


def test_the_providers_own_error_and_delay_are_kept(model, calls):
    slow = gemini(429, "RESOURCE_EXHAUSTED", "Quota", retryDelay="45.5s")
    assert Retries().wait(failure(model, slow, retries=Retries(0)), 0) == 45.5
    upstream = fails(400, "Provider returned error", metadata={"raw": "no images here"})
    assert "no images here" in failure(model, upstream).message
    assert json.loads(calls[-1]["provider_error"]) == upstream.body["error"]


def test_a_call_is_recorded_as_it_starts_is_retried_and_ends(model, calls):
    answer = says("up")
    answer.body["model"] = "maker/snapshot"
    ask(model, fails(429), fails(500), answer)
    assert [(each["status"], each.get("http_status")) for each in calls.every] == [
        ("started", None),
        ("retry", 429),
        ("retry", 500),
        ("ok", None),
    ]
    assert len({each["call"] for each in calls.every}) == 1
    assert (calls[0]["model"], calls[0]["answered_by"]) == ("m", "maker/snapshot")
    assert (Usage().plus(calls[0]).retries, Usage().plus(calls[0]).cost) == (2, 0.002)


def test_a_request_that_timed_out_may_have_cost_something(model, calls):
    ask(model, Reply(hang=True), says("up"), timeout=0.3, retries=Retries(50, first=0))
    usage = Usage().plus(calls[0])
    assert (usage.cost, usage.cost_in_words()) == (None, "at least $0.0020")


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (says('{"buttons": ["b"]} No: {"buttons": ["u', finish="length"), "cut_off", "cut off"),
        (says(None, refusal="I will not."), "refused", "I will not."),
        (says("up", finish="content_filter"), "refused", "refused"),
        (says("I cannot play games."), "unparsable", "I cannot play games."),
        (uses("fly", buttons=["a"]), "unparsable", "no tool 'fly'"),
    ],
)
def test_what_cannot_be_used_presses_nothing(model, calls, reply, kind, words):
    error = failure(model, reply, parse=parse_buttons, options={"tools": PRESS})
    assert (type(error), error.kind, calls[0]["status"]) == (UnusableReplyError, kind, kind)
    assert (words in calls[0]["error"], calls[0]["cost"]) == (True, 0.002)


def test_a_tool_call_is_a_reply(model, calls):
    reply = ask(model, uses("press", buttons=["A"]), parse=parse_buttons, options={"tools": PRESS})
    assert reply.parsed == ["a"]
    assert calls[0]["tool_calls"] == [{"name": "press", "arguments": '{"buttons": ["A"]}'}]


@pytest.mark.parametrize(
    ("usage", "headers", "cost"),
    [
        ({"cost": 0.5, "cost_details": {"upstream_inference_cost": 0.5}}, {}, 0.5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, {}, 2.25),
        ({"cost": 0, "is_byok": True}, {}, None),
        ({"cost": {"total_cost": 0.5}}, {}, 0.5),
        ({"cost_in_usd_ticks": 5 * 10**9}, {}, 0.5),
        ({}, {"x-litellm-response-cost": "0.5"}, 0.5),
        ({"prompt_tokens": 9, "completion_tokens": 1}, {}, None),
    ],
)
def test_each_way_of_reporting_cost(model, usage, headers, cost):
    assert ask(model, Reply(says("up", usage).body, headers=headers)).cost == cost


def test_zeros_are_no_count(model, calls):
    assert ask(model, says("up", dict.fromkeys(USAGE.keys() - {"cost"}, 0))).input_tokens is None
    usage = Usage().plus(calls[0])
    assert (usage.tokens_in_words(), usage.cost_in_words()) == ("unknown", "unknown")


@pytest.mark.parametrize(
    ("name", "given", "sent"),
    [
        ("openai", "max_tokens", "max_completion_tokens"),
        ("ollama", "max_completion_tokens", "max_tokens"),
        ("gemini", "max_tokens", "max_tokens"),
    ],
)
def test_a_token_limit_has_the_name_that_the_provider_heeds(model, name, given, sent):
    ask(model, says("up"), name=name, options={given: 7})
    assert {k: v for k, v in model.requests[0].items() if k.startswith("max_")} == {sent: 7}


@given(st.randoms(use_true_random=False))
def test_no_shape_of_an_answer_breaks_its_reading(random):
    body = deepcopy(uses("press", buttons=["a"]).body | ERRORS["gemini day"][0].body[0])
    body["output"] = [{"type": "message", "content": [{"text": "up"}]}]
    for _ in range(3):
        mutate(body, random)
    for reply in (read_completion(body, {}), read_response(body, {})):
        assert isinstance(reply.content, str)
        assert reply.cost is None or reply.cost >= 0
    assert "choices" in join_chunks([body])
    assert isinstance(read_error("p", random.choice([200, 400, 429]), body, {}), LLMError)
