"""Agents that were written for the `openai` package, or for another harness."""

import asyncio
import json

import openai
import pytest
from pydantic import BaseModel

from audit.exams.run_record import read_record
from audit.live.openai import AsyncOpenAI, OpenAI
from audit.record.folder import one_run
from tests.live.models import KEY, USAGE, Reply, declare_own, fails, payloads, says
from tests.runs import ending, execute

ASKED = {"model": "m", "messages": [{"role": "user", "content": "Which?"}]}


class Move(BaseModel):
    button: str


@pytest.fixture
def client(model):
    with OpenAI(base_url=model.url, api_key=KEY) as client:
        yield client


def stream(*chunks):
    data = "".join(f"data: {json.dumps(each)}\n\n" for each in chunks) + "data: [DONE]\n\n"
    return Reply(data.encode(), headers={"Content-Type": "text/event-stream"})


CHUNKS = stream(
    *({"model": "real", "choices": [{"index": 0, "delta": {"content": each}}]} for each in "up"),
    {"choices": [], "usage": USAGE},
)


def test_its_calls_and_retries_are_recorded(model, client, calls):
    model.answer(fails(429, headers={"Retry-After": 0}), says("up"))
    reply = client.with_options(timeout=30).chat.completions.create(**ASKED, temperature=0)
    assert reply.choices[0].message.content == "up"
    assert [each["status"] for each in calls.every] == ["started", "retry", "ok"]
    assert (calls.every[0]["options"], calls[0]["cost"]) == ({"temperature": 0}, 0.002)


def test_the_agent_gets_the_packages_own_errors(model, client, calls):
    model.answer(fails(429, code="insufficient_quota"))
    with pytest.raises(openai.RateLimitError):
        client.chat.completions.create(**ASKED)
    assert (len(model.requests), calls[0]["error_kind"]) == (1, "credit")
    model.answer(says('{"butt', finish="length"))
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(**ASKED, response_format=Move)
    assert (calls[1]["status"], calls[1]["cost"]) == ("cut_off", 0.002)


def test_a_page_that_is_no_completion_is_the_services_fault_and_holds_no_key(model, calls):
    secret = KEY[::-1]
    model.answer(Reply(f"<p>Down, {secret}".encode(), headers={"Content-Type": "text/html"}))
    with OpenAI(base_url=model.url, api_key="x", default_headers={"api-key": secret}) as client:
        client.with_options(max_retries=0).chat.completions.create(**ASKED)
    assert (calls[0]["error_kind"], secret in str(calls)) == ("malformed", False)


def test_every_way_of_asking_is_counted(model, client, calls):
    async def ask_aside():
        async with AsyncOpenAI(base_url=model.url, api_key=KEY) as aside:
            whole = await aside.chat.completions.create(**ASKED)
            parts = await aside.chat.completions.create(**ASKED, stream=True)
            return whole.choices[0].message.content, len([each async for each in parts])

    output = [{"type": "message", "content": [{"type": "output_text", "text": "up"}]}]
    answered = Reply({"output": output, "usage": {"input_tokens": 100, "output_tokens": 10}})
    model.answer(says('{"button": "up"}'), says("up"), CHUNKS, answered, says("up"), CHUNKS)
    completions = client.chat.completions
    assert completions.parse(**ASKED, response_format=Move).choices[0].message.parsed.button == "up"
    assert completions.with_raw_response.create(**ASKED).parse().choices[0].message.content == "up"
    with completions.create(**ASKED, stream=True) as parts:
        assert [each.choices[0].delta.content for each in parts if each.choices] == ["u", "p"]
    assert client.responses.create(model="m", input="Which?").output_text == "up"
    assert asyncio.run(ask_aside()) == ("up", 3)
    assert [("up" in each["response"], each["input_tokens"]) for each in calls] == [(True, 100)] * 6


def test_it_is_budgeted_and_its_sitting_goes_on_with_no_call_made_twice(tmp_path, audit, model):
    source = """
        def run(self):
            from audit.live.openai import OpenAI

            client = OpenAI(base_url=self.settings["url"], api_key="none")
            if not self.resumed:
                self.sequence([{"wait": 100}, "start"])
            while True:
                reply = client.chat.completions.create(model="m", messages=[])
                self.press(reply.choices[0].message.content)
    """
    model.answer(says("NOOP"))
    more = {"budget": {"actions": 99, "model_calls": 2}, "sees": []}
    declaration = declare_own(tmp_path, source, {"settings": {"url": model.url}}, **more)
    assert audit("run", declaration, "--runs", tmp_path / "runs").code == 1
    folder = one_run(tmp_path / "runs")
    assert len(model.requests) == 4
    assert audit("resume", folder.path, "--spend", "model_calls=999").code == 0
    usage = read_record(folder).final.usage
    assert (usage["model_calls"], usage["crashed"]) == (len(model.requests) - 2, 0)


def test_an_agent_in_the_manner_of_pokemon_harness(tmp_path):
    source = """
        name, model = "My Agent", None

        def __init__(self, **options):
            super().__init__(**options)
            self._history = []

        def serialize_history(self):
            return {"history": self._history}

        def restore_history(self, data):
            self._history = data["history"]

        def run(self):
            for button in ("SELECT", "UP", "A"):
                with self.turn(goal="try"):
                    usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost_usd": 0.25}
                    self.emit("llm_call", {"model": "m", "response": button, "usage": usage})
                    self._history.append(button)
                    self.press(button)
    """
    folder = execute(declare_own(tmp_path, source))
    usage = read_record(folder).tally.usage
    assert (ending(folder)["buttons"], usage.tokens, usage.cost) == ({0: "EUA"}, 30, 0.75)
    assert payloads(folder, "llm_call")[0]["response"] == "SELECT"
