import pickle
import socket
import threading
import time
import traceback
from email.utils import formatdate

import pytest

from audit.base import extras
from audit.base.errors import InputError
from audit.live.llm import (
    LLMClient,
    LLMError,
    LLMProviderConfig,
    LLMResponse,
    Retries,
    UnusableReplyError,
    parse_buttons,
    provider_from_env,
    user_message,
)
from audit.live.llm.compatible import MAX_REPLY_BYTES
from tests.live.models import KEY, Reply, ask, fails, failure, says

HELLO = [user_message("hello")]
VARIABLES = ("OPENROUTER_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "ANTHROPIC_API_KEY")


def test_a_call_sends_its_image_and_is_recorded_without_it(model, calls):
    model.answer(says(" up "))
    client = LLMClient(LLMProviderConfig(base_url=f"{model.url}/", api_key=f" {KEY}\r\n"))
    reply = client.chat([user_message("Où?", b"png")], model="m", max_tokens=5)
    assert (reply.content, reply.input_tokens, reply.output_tokens) == ("up", 100, 10)
    (request,), (call,) = model.requests, calls
    assert (request["path"], request["max_tokens"]) == ("/v1/chat/completions", 5)
    assert request["headers"]["Authorization"] == f"Bearer {KEY}"
    text, image = request["messages"][0]["content"]
    assert (text["text"], image["image_url"]["url"]) == ("Où?", "data:image/png;base64,cG5n")
    assert calls.every[0]["messages"][0]["content"][1]["image_url"]["url"].startswith("sha256:")
    assert (call["status"], call["cost"], call["attempts"]) == ("ok", 0.002, 1)
    assert call["latency_ms"] > 0


@pytest.mark.parametrize(
    ("reply", "content", "reasoning"),
    [
        (says("<think>left?</think>\nup"), "up", "left?"),
        (says("up", reasoning_content="why"), "up", "why"),
        (says([{"type": "text", "text": "u"}, {"text": "p"}], reasoning="why"), "up", "why"),
    ],
)
def test_replies_are_normalised(model, reply, content, reasoning):
    found = ask(model, reply)
    assert (found.content, found.reasoning) == (content, reasoning)


@pytest.mark.parametrize(
    ("usage", "prices", "expected"),
    [
        (None, None, (None, None, None)),
        (None, (0, 0), (None, None, 0)),
        ({"prompt_tokens": 9, "completion_tokens": 1}, None, (9, 1, None)),
        ({"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 30}, (1, 2), (9, 21, 51e-6)),
        ({"prompt_tokens": "9", "completion_tokens": -1, "cost": float("nan")}, None, (None,) * 3),
    ],
)
def test_usage_that_is_not_known_is_not_zero(model, usage, prices, expected):
    found = ask(model, says("up", usage), prices=prices)
    assert (found.input_tokens, found.output_tokens, found.cost) == expected


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (fails(429), "rate_limit"),
        (fails(503), "server"),
        (Reply(b"<html>Bad gateway</html>", 502), "server"),
        (fails(200, code=429), "rate_limit"),
        (Reply({"error": "overloaded"}), "server"),
        (Reply({"choices": [{"error": {"code": 502}, "message": {"content": "u"}}]}), "server"),
        (Reply(b"<html>\xff"), "malformed"),
        (Reply({"choices": []}), "malformed"),
        (Reply(says("up").body, cut=True), "connection"),
    ],
)
def test_a_passing_fault_is_tried_again_and_then_given_up(model, calls, fault, kind):
    assert ask(model, fault, fault, says("up")).requests == 3
    error = failure(model, fault)
    assert (error.kind, error.requests, len(model.requests)) == (kind, 3, 3)
    assert [(call["status"], call["error_kind"]) for call in calls] == [
        ("ok", None),
        ("error", kind),
    ]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (fails(401), "key"),
        (fails(200, code=402), "credit"),
        (fails(429, code="insufficient_quota"), "credit"),
        (Reply([fails(400).body], 400), "request"),
        (Reply(b"", 307, {"Location": "/elsewhere"}), "request"),
        (fails(429, headers={"Retry-After": "3600"}), "rate_limit"),
        (Reply(b" " * (MAX_REPLY_BYTES + 1)), "request"),
    ],
)
def test_a_lasting_fault_is_not(model, fault, kind):
    assert (failure(model, fault, says("up")).kind, len(model.requests)) == (kind, 1)


def test_a_silent_server_and_a_closed_port(model):
    assert failure(model, Reply(hang=True), timeout=0.05).kind == "timeout"
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        config = LLMProviderConfig(base_url=f"http://127.0.0.1:{ours.getsockname()[1]}")
        with pytest.raises(LLMError, match="cannot reach") as caught:
            LLMClient(config, Retries(1, first=0)).chat(HELLO, "m")
    assert pickle.loads(pickle.dumps(caught.value)).kind == "connection"


def test_retry_after_is_obeyed_and_waits_double(model):
    def asked(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return failure(model, fails(429, headers=headers), retries=Retries(0)).retry_after

    assert (asked(retry_after="7"), asked(retry_after_ms="250")) == (7, 0.25)
    assert 900 < asked(retry_after=formatdate(time.time() + 1000, usegmt=True)) <= 1000
    assert asked(retry_after="soon") is asked(retry_after="nan") is None
    assert ask(model, fails(429, headers={"Retry-After": 0.2}), says("up")).latency_ms >= 200
    waits = [Retries(longest=5).wait(LLMError("", "server"), done) for done in range(5)]
    assert all(0.75 * most <= s <= most for s, most in zip(waits, (1, 2, 4, 5), strict=False))
    assert waits[4] is None


@pytest.mark.parametrize(
    ("content", "kind"),
    [(None, "empty"), (" \n", "empty"), ("<think>up, or", "empty"), ("I go up", "unparsable")],
)
def test_an_unusable_reply_raises_and_is_paid_for(model, calls, content, kind):
    error = failure(model, says(content), parse=parse_buttons)
    assert isinstance(error, UnusableReplyError)
    assert [(call["status"], call["cost"]) for call in calls] == [(error.kind, 0.002)]
    assert error.kind == kind


@pytest.mark.parametrize(
    ("text", "buttons"),
    [
        ("UP", ["up"]),
        ("`a`, b.", ["a", "b"]),
        ('Not {"button": "b"} but\n```json\n{"x": {}, "buttons": ["Up", "a"]}\n```', ["up", "a"]),
        ('{oops} {"action": "select"}', ["select"]),
        ("Press a button", None),
        ("do not go up", None),
        ('{"buttons": ["up", "jump"]}', None),
        ('{"buttons": ["up", "a"', None),
        ('{"buttons": []}', None),
        ('{"buttons": {"up": 1}}', None),
        ("a " * 9, None),
        ('{"a":' * 5000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_buttons_are_never_guessed(text, buttons):
    if buttons is None:
        with pytest.raises(ValueError, match="button"):
            parse_buttons(text)
    else:
        assert parse_buttons(text) == buttons


def test_an_echoed_key_is_hidden(model, calls):
    errors = [failure(model, r) for r in (fails(401, f"bad {KEY}"), Reply(KEY.encode() * 30))]
    told = [*map(traceback.format_exception, errors), ask(model, says(f"it is {KEY}")), calls]
    assert KEY[:10] not in repr([*told, LLMProviderConfig(base_url=model.url, api_key=KEY)])
    assert "bad (withheld)" in errors[0].message


def test_a_provider_of_another_shape(calls, monkeypatch):
    class Other:
        name = "other"

        def complete(self, messages, model, **options):
            if outcome := outcomes.pop(0):
                raise outcome
            return LLMResponse(messages[0]["content"].upper(), input_tokens=1, output_tokens=2)

    monkeypatch.setenv("OTHER_API_KEY", KEY[::-1])
    outcomes = [LLMError("busy", "rate_limit"), None, None, RuntimeError(KEY[::-1])]
    client = LLMClient(Other(), Retries(first=0))
    assert client.chat(HELLO, "m").content == "HELLO"
    thread = threading.Thread(target=client.chat, args=(HELLO, "from a thread"))
    thread.start()
    thread.join()
    with pytest.raises(LLMError, match=r"RuntimeError: \(withheld\)"):
        client.chat(HELLO, "m")
    assert [(c["model"], c["attempts"]) for c in calls] == [
        ("m", 2),
        ("from a thread", 1),
        ("m", 1),
    ]


def test_presets_take_their_own_key_alone(monkeypatch):
    for variable in VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    for name, message in ((None, "no key is set"), ("openai", "OPENAI_API_KEY"), ("x", "provider")):
        with pytest.raises(InputError, match=message):
            provider_from_env(name)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert provider_from_env().name == "anthropic"
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    assert (provider_from_env().name, provider_from_env("Gemini").api_key) == ("gemini", KEY)
    assert provider_from_env("ollama").api_key is None
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(InputError, match="openai and gemini"):
        provider_from_env()


@pytest.mark.parametrize(
    "config",
    [
        {"base_url": "127.0.0.1:1/v1"},
        {"base_url": "http://127.0.0.1:port"},
        {"base_url": f"http://me:{KEY}@127.0.0.1"},
        {"base_url": f"http://127.0.0.1/?key={KEY}"},
        {"base_url": "http://127.0.0.1", "api_key": f"{KEY}\n{KEY}"},
        {"base_url": "http://127.0.0.1", "api_key": f"“{KEY}”"},
    ],
)
def test_a_bad_address_or_key_is_refused_without_being_quoted(config):
    with pytest.raises(InputError) as caught:
        LLMProviderConfig(**config)
    assert KEY not in repr(caught.value)


@pytest.mark.parametrize("messages", ["hello", HELLO[0], ["hello"]])
def test_only_a_list_of_messages_is_sent(model, calls, messages):
    with pytest.raises(InputError, match="a list of messages"):
        LLMClient(LLMProviderConfig(base_url=model.url)).chat(messages, model="m")
    assert calls == []


def test_a_missing_http_library_is_named(model, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", {"websockets": "is installed"}.get)
    with pytest.raises(InputError, match="needs httpx2, from the extra 'live'"):
        LLMClient(LLMProviderConfig(base_url=model.url))
