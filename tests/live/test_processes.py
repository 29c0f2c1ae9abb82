"""The server and its agents as real processes, which are really killed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

import pytest

from audit.base import extras
from audit.record.folder import find_runs
from audit.server.serving import serving
from tests.live.games import WALKTHROUGH, standings
from tests.live.serving import Client, server_process
from tests.runs import is_alive, until

EXAMPLE = Path(__file__).parents[2] / "examples" / "curl"
SLEEPER = (
    "echo my token is $AUDIT_TOKEN; sleep 600 & echo $$ $! > pids.part; mv pids.part pids; wait"
)


def write_agents(home, *entries):
    (home / "agents.yaml").write_text(json.dumps({"agents": entries}))
    return home / "agents.yaml"


def take_pids(home):
    """Of the sleeper and of its child."""
    until((home / "pids").exists)
    pids = list(map(int, (home / "pids").read_text().split()))
    (home / "pids").unlink()
    return pids


def test_a_killed_server_loses_nothing_and_presses_nothing_twice(tmp_path, audit):
    write_agents(tmp_path, {"name": "sleeper", "command": ["sh", "-c", SLEEPER]})
    steps, answers = WALKTHROUGH[:90], []

    def play(agent, presses):
        with suppress(OSError, HTTPException):
            while len(answers) < presses:
                answers.append(agent.post("/press", f"k{len(answers)}", **steps[len(answers)]))

    with server_process(tmp_path, "--play", "sleeper") as (process, server):
        pids = take_pids(tmp_path)
        person, agent = server.begin()
        player = threading.Thread(target=play, args=[agent, len(steps) - 1])
        player.start()
        until(lambda: len(answers) > 30)
        process.kill()
        player.join()
    until(lambda: not any(map(is_alive, pids)))
    assert [run.summary()["status"] for run in find_runs([tmp_path / "runs"])] == ["dead"] * 2

    with server_process(tmp_path, "--play", "sleeper") as (process, server):
        person, agent = (replace(each, address=server.address) for each in (person, agent))
        pids, last = take_pids(tmp_path), len(answers) - 1
        assert agent.post("/press", f"k{last}", **steps[last]) == answers[last]
        play(agent, len(steps))
        events = person.events("action")
        assert [e["payload"]["steps"][0]["button"] for e in events] == [s["button"] for s in steps]
        assert [event["seq"] for event in events] == [answer["seq"] for answer in answers]
        assert len(server.get("/games")["games"]) == 2
        assert audit("serve", "--port", 0, "--runs", tmp_path / "runs").code == 2
        os.kill(pids[0], signal.SIGTERM)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    until(lambda: not any(map(is_alive, pids)))
    assert "Traceback" not in (tmp_path / "server.log").read_text()
    assert [run.summary()["status"] for run in find_runs([tmp_path / "runs"])] == ["stopped"] * 2
    assert audit("verify", tmp_path / "runs", "--replay").code == 0


def test_no_request_reaches_a_tracer_that_the_process_has(tmp_path):
    """As one that `opentelemetry-instrument` sets up. An address may hold the token."""
    program = """
from pathlib import Path
from urllib.request import urlopen
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from audit.server.serving import serving
from audit.server.agent_registry import SHIPPED

trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
with serving(Path("runs"), SHIPPED) as manager:
    print(urlopen(manager.state.url.replace("/?", "/api/v1/games?")).status)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"200\n", done.stderr


def test_a_killed_agent_is_noticed_and_can_be_launched_again(tmp_path):
    notices = []
    agents = write_agents(tmp_path, {"name": "sleeper", "command": ["sh", "-c", SLEEPER]})
    with serving(tmp_path / "runs", agents, notice=notices.append) as manager:
        person, agent = Client.of(manager.state.url).begin(agent="sleeper")
        agent.post("/turns")
        shell, child = take_pids(tmp_path)
        os.kill(shell, signal.SIGKILL)
        death = until(lambda: person.events("lifecycle")[1:])[0]["payload"]
        assert death == {"what": "agent_died", "detail": "it was killed by signal 9"}
        assert (person.get()["process"], person.get("/turns/1")["status"]) == ("died", "aborted")
        assert "agent.log" in notices[-1]
        until(lambda: not is_alive(child))
        assert person.send("GET", "/log").data == b"my token is (withheld)\n"
        assert person.post("/resume")["process"] == "running"
        os.kill(take_pids(tmp_path)[1], signal.SIGKILL)  # so that the shell exits with 0
        assert person.wait_for(status="finished")["reason"] == "the agent finished"


@pytest.mark.skipif(not shutil.which("curl"), reason="the example is written with curl")
def test_the_shell_agent_plays_through_a_pause_and_a_rewind(tmp_path, audit):
    with serving(tmp_path / "runs", EXAMPLE / "agents.yaml") as manager:
        person, _ = Client.of(manager.state.url).begin(agent="curl", budget={"actions": 14})
        until(lambda: person.get()["turns"] > 7)
        person.post("/pause")
        turn = person.get("/turns/5")
        memory = person.post("/rewind", seq=turn["last_seq"])["memory"]
        person.post("/resume")
        ending = person.wait_for(status="finished")
        again = next(t for t in person.get("/turns")["turns"] if t["branch"] == 2)
        assert memory["bends"] > 0
        assert again["goal"] == person.get("/turns/6")["goal"]
        assert person.send("GET", "/log").data == b""
    assert (ending["actions"], ending["reason"], ending["process"]) == (
        14,
        "actions budget",
        "exited",
    )
    assert standings(ending)["no_scripted_play"] == "refuted"
    run = find_runs([tmp_path / "runs"])[0]
    assert "./agent.sh" in run.read_history().start["binding"]["source"]["files"]
    assert audit("verify", run.path, "--replay").code == 0


def test_a_python_agent_sits_its_exams_when_its_game_ends(tmp_path):
    (tmp_path / "starter.py").write_text(
        "from audit.live import PokemonAgent\n"
        "class Starter(PokemonAgent):\n"
        "    name = 'starter'\n"
        "    def run(self):\n"
        "        for button in ['noop'] * 18 + ['start']:\n"
        "            self.press(button)\n"
    )
    agents = write_agents(tmp_path, {"name": "Cafe\u0301\xa0starter", "module": "starter"})
    with serving(tmp_path / "runs", agents) as manager:
        person, _ = Client.of(manager.state.url).begin(agent="Café starter")
        ending = person.wait_for(status="finished")
    assert (ending["name"], ending["milestones"]) == ("Cafe-starter", ["started"])
    (sitting,) = find_runs([tmp_path / "runs"])[0].read_history().sealed.sittings
    assert {attempt["player"] for attempt in sitting["attempts"]} >= {"policy", "chance"}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("agents:\n- name: a\n  modul: a\n", "agents.yaml:3: agents[0].modul: unknown key"),
        ("agents:\n- name: a\n  module: absent\n", "agents.yaml:3: agent.module: there is no file"),
        ("agents:\n- name: a\n", "either a module or a command"),
        ("agents:\n- {name: a, command: no-such-program}\n", "cannot run 'no-such-program'"),
        ("agents:\n- {name: a, command: sh}\n- {name: a, command: sh}\n", "two agents"),
        ("agents:\n- name: a\n  command: sh\n  sees: [pixles]\n", "did you mean 'pixels'"),
        ("- name: a\n", "expected a mapping"),
    ],
)
def test_a_mistake_in_agents_yaml_is_named(tmp_path, monkeypatch, audit, text, told):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agents.yaml").write_text(text)
    result = audit("serve", "--port", 0)
    assert (result.code, result.out) == (2, "")
    assert told in result.err
    assert not (tmp_path / "runs").exists()


def test_bad_usage_is_named(tmp_path, monkeypatch, audit):
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path / "other", write_agents(tmp_path)) as manager:
        taken = audit("serve", "--port", manager.state.origin.rpartition(":")[2])
    assert (taken.code, "--port 0" in taken.err) == (2, True)
    assert "no agent is called 'x'" in audit("serve", "--port", 0, "--play", "x").err
    monkeypatch.setenv("AUDIT_TOKEN", "short")
    assert "AUDIT_TOKEN cannot be a token" in audit("serve", "--port", 0).err
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    assert "needs fastapi" in audit("serve").err
