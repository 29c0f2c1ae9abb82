"""What an agent spends is bounded, and neither a bound nor an outage is its failure."""

import json
import re
import shlex
import signal
import threading

import pytest

from audit.base.errors import InputError
from audit.exams.run_record import read_record
from audit.live.game import spending
from audit.record.folder import one_run
from tests.live.models import KEY, Reply, declare_own, fails, payloads, says
from tests.live.test_headless import asker, run
from tests.live.test_providers import ERRORS
from tests.runs import launch, until


def follow(audit, result):
    """Runs the command of the hint."""
    return audit(*shlex.split(re.findall(r"run `audit ([^`]+)`", result.err)[-1]))


@pytest.mark.parametrize(
    ("usage", "calls", "limit"),
    [
        (None, 100, "100 calls"),
        ({"cost": 0.4}, 3, "$1.00"),
        ({"prompt_tokens": 600_000, "completion_tokens": 1}, 2, "1,000,000 tokens"),
    ],
)
def test_with_no_budget_play_waits_at_the_default(tmp_path, audit, model, usage, calls, limit):
    model.answer(says("noop", usage))
    held, folder = run(audit, asker(tmp_path, model)), one_run(tmp_path / "runs")
    assert (held.code, held.json["runs"][0]["status"]) == (1, "stopped")
    assert (len(model.requests), f"limit of {limit}" in held.err) == (calls, True)
    assert (audit("resume", folder.path).code, len(model.requests)) == (1, calls)
    more = audit(
        "resume",
        folder.path,
        "--spend",
        f"model_calls={calls + 1}",
        "--spend",
        "cost=$9",
        "--spend",
        "tokens=9_000_000",
    )
    assert (len(model.requests), f"{calls + 1} calls" in more.err) == (calls + 1, True)
    assert read_record(folder).sittings == ()


def test_a_sitting_says_its_most_first_and_waits_there_with_no_second_try(tmp_path, audit, model):
    whole = tmp_path / "whole"
    whole.mkdir()
    run(audit, asker(whole, model, {"model_calls": 1000}, model_calls=3))
    needed, expected = len(model.requests), read_record(one_run(whole / "runs")).final
    model.answer(says("noop"))

    held = run(audit, asker(tmp_path, model, model_calls=3))
    folder = one_run(tmp_path / "runs")
    assert held.err.index("no call past 3 calls") < held.err.index("reached its limit")
    assert (len(model.requests), read_record(folder).status) == (6, "stopped")
    while held.code:
        assert read_record(folder).sittings == ()
        held = follow(audit, held)
    final = read_record(folder).final
    assert final.usage["cut_short"] == 0
    assert [len(each.steps) for each in final.attempts if each.player == "policy"] == [
        len(each.steps) for each in expected.attempts if each.player == "policy"
    ]
    assert len(model.requests) == needed == 3 + final.usage["model_calls"]


@pytest.mark.parametrize(
    "name", ["gemini key", "anthropic credit", "openrouter retired", "ollama images"]
)
def test_a_providers_fault_leaves_the_sitting_waiting(tmp_path, audit, model, name):
    model.answer(says("noop"), says("select"), ERRORS[name][0])
    held = run(audit, asker(tmp_path, model, {"model_calls": 2}, model_calls=1))
    folder = one_run(tmp_path / "runs")
    assert (held.code, read_record(folder).status, read_record(folder).sittings) == (
        1,
        "stopped",
        (),
    )
    model.answer(says("noop"))
    assert follow(audit, held).code == 0
    first = next(each for each in read_record(folder).final.attempts if each.player == "policy")
    assert first.steps == "2+2:E."  # the answer from before the fault stands


def test_the_error_of_an_agents_own_client_is_no_failure_either(tmp_path, audit, model):
    source = """
        def run(self):
            import openai
            if self.resumed:
                client = openai.OpenAI(base_url=self.settings["url"], api_key="none")
                client.chat.completions.create(model="m", messages=[])
            self.sequence([{"wait": 100}, "start"])
    """
    model.answer(fails(401))
    declaration = declare_own(tmp_path, source, {"settings": {"url": model.url}})
    held = run(audit, declaration)
    assert (held.json["runs"][0]["status"], "AuthenticationError" in held.err) == ("stopped", True)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_call_that_hangs_is_on_record_whatever_ends_the_process(tmp_path, audit, model, number):
    model.answer(says("noop"), Reply(hang=True))
    with launch("run", asker(tmp_path, model, actions=5), "--runs", tmp_path / "runs") as process:
        until(lambda: len(model.requests) == 2)
        process.send_signal(number)
    folder = one_run(tmp_path / "runs")
    assert payloads(folder, "model_call_started")[1]["messages"][0]["content"] == "as first"
    model.answer(fails(401))
    audit("exam", folder.path, "--final")
    assert [each["status"] for each in payloads(folder, "model_call")] == ["ok", "abandoned"]
    usage = read_record(folder).tally.usage
    assert (usage.calls, usage.abandoned, usage.cost) == (2, 1, None)
    (log,) = folder.unsealed.glob("sitting-*.jsonl")
    types = [json.loads(line)["type"] for line in log.read_text().splitlines()]
    assert types == ["attempt", "model_call_started", "model_call", "memory"]
    assert KEY not in log.read_text()


def test_a_long_reply_is_shortened_and_marked(tmp_path, audit, model):
    model.answer(says("x" * 1_400_000), fails(401))
    run(audit, asker(tmp_path, model, model_calls=1))
    (call,) = payloads(one_run(tmp_path / "runs"), "model_call")
    assert "1,200,000 characters left out" in call["response"]


@pytest.mark.parametrize("option", ["calls=5", "cost", "cost=0", "cost=nan", "cost=2,50"])
def test_a_bad_limit_is_refused(option):
    with pytest.raises(InputError, match="--spend cannot be"):
        spending.read([option])


CLIENT = """
    def ask(self):
        client = LLMClient(LLMProviderConfig(base_url=self.settings["url"]))
        return client.chat([user_message("Which?")], "m").content
"""
WAYS = {
    "threads": """
    def run(self):
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(30) as pool:
            list(pool.map(lambda _: self.ask(), range(30)))
    """,
    "a thread left behind": """
    def run(self):
        import threading
        def think():
            thinker.woken.wait()
            for _ in range(30):
                self.ask()
        thinker = threading.Thread(target=think, name="thinker", daemon=True)
        thinker.woken = threading.Event()
        thinker.start()
        while True:
            self.ask()
    """,
    "async": """
    def run(self):
        import asyncio
        from audit.live.openai import AsyncOpenAI
        async def ask_all():
            ask = AsyncOpenAI(base_url=self.settings["url"], api_key="none").chat.completions.create
            await asyncio.gather(*(ask(model="m", messages=[]) for _ in range(40)))
        asyncio.run(ask_all())
    """,
}


@pytest.mark.parametrize("way", WAYS)
def test_no_thread_gets_a_call_past_the_limit(tmp_path, audit, model, way, monkeypatch):
    endings = []
    monkeypatch.setattr(threading, "excepthook", lambda raised: endings.append(raised.exc_type))
    agent, budget = {"settings": {"url": model.url}}, {"actions": 9, "model_calls": 8}
    run(audit, declare_own(tmp_path, CLIENT + WAYS[way].rstrip(), agent, budget=budget))
    for each in threading.enumerate():
        if each.name == "thinker":
            each.woken.set()
            each.join()
    assert endings == ([SystemExit] if way == "a thread left behind" else [])
    assert len(model.requests) == read_record(one_run(tmp_path / "runs")).tally.usage.calls == 8


def test_an_agent_that_reports_its_own_calls_is_stopped_by_them(tmp_path, audit):
    source = """
        def run(self):
            with self.turn():
                for _ in range(300):
                    self.emit("llm_call", {"cost": 0.25})
    """
    run(audit, declare_own(tmp_path, source))
    assert read_record(one_run(tmp_path / "runs")).tally.usage.calls == 5


def test_a_call_of_our_client_counts_once_if_it_is_reported_too(tmp_path, audit, model):
    source = """
    def run(self):
        client = LLMClient(LLMProviderConfig(base_url=self.settings["url"]))
        reply = client.chat([user_message("Which?")], "m")
        usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
        for each in ({"prompt_tokens": 1}, usage, usage):  # another client made the first and last
            self.emit("llm_call", {"usage": each})
        if not self.resumed:
            self.sequence([{"wait": 100}, "start"])
    """
    run(audit, declare_own(tmp_path, source, {"settings": {"url": model.url}}))
    record = read_record(one_run(tmp_path / "runs"))
    asked = sum(each.player in ("policy", "blind") for each in record.final.attempts)
    assert (record.tally.usage.calls, record.final.usage["model_calls"]) == (3, 3 * asked)
    assert asked


def test_a_call_before_play_is_refused(tmp_path, audit, model):
    source = f"{CLIENT}\n    prepare = run = ask"
    refused = run(audit, declare_own(tmp_path, source, {"settings": {"url": model.url}}))
    assert (refused.code, "call it in run()" in refused.err, model.requests) == (2, True, [])


def test_presses_stand_even_if_the_answers_cannot_be_given_again(tmp_path, audit, monkeypatch):
    source = """
        pressed = 0

        def run(self):
            import os
            if not self.resumed:
                return self.sequence([{"wait": 100}, "start"])
            while self.pressed < 3:
                self.press(os.environ["BUTTON"])
                self.pressed += 1
                self.emit("llm_call", {"cost": 0.5})

        def serialize_history(self):
            return self.pressed

        def restore_history(self, data):
            self.pressed = data
    """
    monkeypatch.setenv("BUTTON", "select")
    held = run(audit, declare_own(tmp_path, source, {"per_attempt": {"model_calls": 9}}))
    monkeypatch.setenv("BUTTON", "b")
    while held.code:
        held = follow(audit, held)
    final = read_record(one_run(tmp_path / "runs")).final
    own = [each.steps for each in final.attempts if each.player in ("policy", "blind")]
    assert own == ["2+2:EEB", *["2+2:BBB"] * 3]
    assert (final.usage["model_calls"], final.usage["taken_over"] > 0) == (12, True)
