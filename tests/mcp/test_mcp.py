"""`audit mcp`, played by the SDK's own client from another process."""

import asyncio
import io
import json
import os
import signal
import subprocess
import sys
from base64 import b64decode

import psutil
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from audit.exams.labels import labels
from audit.exams.run_record import read_record
from audit.record.folder import find_runs, one_run
from audit.server.agent_registry import SHIPPED
from audit.server.serving import serving
from tests.live import serving as http
from tests.live.games import WALKTHROUGH
from tests.live.models import payloads
from tests.runs import declare, ending, until

BUTTONS = [step["button"] for step in WALKTHROUGH]
CLIENT = """
import asyncio, sys
from mcp import Client, StdioServerParameters

async def main():
    server = StdioServerParameters(command=sys.executable, args=sys.argv[1:])
    async with Client(server) as client:
        await client.call_tool("press", {"buttons": ["up", "a"]})
        print("pressed", flush=True)
        await asyncio.sleep(600)

asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def patient_client(monkeypatch):
    """The SDK would end a server that needs over 2 s to seal its run and leave."""
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 120)


def declared(home, actions=100, **more):
    values = {"agent": {"kind": "live"}, "exams": {"shorten": 0}, "checkpoints": {}} | more
    return declare(home, "mcp", actions, **values)


def arguments(home):
    return ["-m", "audit", "mcp", str(home / "experiment.json"), "--runs", str(home / "runs")]


def session(home, play, **options):
    async def main():
        server = StdioServerParameters(command=sys.executable, args=arguments(home), env=os.environ)
        async with Client(server, **options) as client:
            return await play(client)

    return asyncio.run(main())


def words(result):
    return " ".join(each.text for each in result.content if each.type == "text")


def test_a_client_plays_a_run_that_a_stranger_replays(tmp_path, audit):
    async def play(client):
        assert [tool.name for tool in (await client.list_tools()).tools] == ["look", "press"]
        assert not (tmp_path / "runs").exists()
        picture, state = (await client.call_tool("look", {})).content
        assert Image.open(io.BytesIO(b64decode(picture.data))).size == (480, 432)
        assert json.loads(state.text) == {"recent_actions": [], "actions_left": 40}
        upper = [each.upper() for each in BUTTONS[:30]]
        await client.call_tool("press", {"buttons": upper, "reason": "to begin"})
        with serving(tmp_path / "runs", SHIPPED) as manager:
            person = http.Client.of(manager.state.url)
            (game,) = person.get("/games")["games"]
            assert (game["status"], game["actions"]) == ("elsewhere", 30)
        too_many = await client.call_tool("press", {"buttons": BUTTONS[30:41]})
        assert (too_many.is_error, "10 actions left" in words(too_many)) == (True, True)
        assert "is over" in words(await client.call_tool("press", {"buttons": BUTTONS[30:40]}))
        assert (await client.call_tool("press", {"buttons": ["a"]})).is_error

    declared(tmp_path, 40, sees=["pixels", "recent_actions"])
    session(tmp_path, play)
    record = read_record(folder := one_run(tmp_path / "runs"))
    assert (record.status, record.reason, record.actions) == ("finished", "actions budget", 40)
    assert payloads(folder, "decision")[0]["reasoning"] == "to begin"
    unseen = [each for each in labels(record) if each.standing == "declared only"]
    assert {"no_human_action", "no_online_model"} <= {each.key for each in unseen}
    assert all("saw the buttons, and not who" in each.why for each in unseen)
    assert audit("publish", folder.path, "--out", tmp_path / "bundle").code == 0
    checked = audit("verify", tmp_path / "bundle", "--replay")
    assert (checked.code, "started" in record.milestones) == (0, True)
    assert "saw the buttons" in (tmp_path / "bundle" / "report.md").read_text()


def test_a_bad_call_says_what_to_do_and_presses_nothing(tmp_path):
    async def play(client):
        for name, given, said in (
            ("press", {"buttons": ["a", "jump"]}, "'jump' is not a button"),
            ("press", {"buttons": ["a", 1]}, "'1' is not a button"),
            ("press", {"buttons": "a"}, '{"buttons": ["up", "a"]}'),
            ("press", {"buttons": []}, "1 to 32"),
            ("press", {"buttons": ["a"] * 33}, "1 to 32"),
            ("press", {"buttons": ["a"], "times": 5}, "times"),
            ("press", {}, "buttons: missing"),
            ("load", {"name": "bedroom"}, "no tool 'load'"),
        ):
            result = await client.call_tool(name, given)
            assert (result.is_error, said in words(result)) == (True, True), words(result)
        assert [each.type for each in (await client.call_tool("look", {})).content] == ["text"]

    declared(tmp_path, sees=["recent_actions"])
    session(tmp_path, play, mode="legacy")
    record = read_record(one_run(tmp_path / "runs"))
    assert (record.actions, record.status, record.reason) == (0, "stopped", "the client left")


def test_it_saves_and_loads_if_that_is_declared(tmp_path):
    async def play(client):
        async def x(tool, **given):
            return json.loads(words(await client.call_tool(tool, given)))["position"]["x"]

        assert "bedroom" in words(await client.call_tool("load", {"name": "bedrom"}))
        assert [await x("load", name="bedroom"), await x("save", name="here")] == [3, 3]
        assert [await x("press", buttons=["right"]), await x("load", name="here")] == [4, 3]

    declared(tmp_path, sees=["position"], assistance=["restores"])
    session(tmp_path, play)
    assert read_record(one_run(tmp_path / "runs")).restores == 2


@pytest.mark.parametrize(
    ("victim", "number"),
    [("client", signal.SIGKILL), ("server", signal.SIGKILL), ("server", signal.SIGTERM)],
)
def test_play_goes_on_after_either_side_is_killed(tmp_path, audit, victim, number):
    declared(tmp_path)
    command = [sys.executable, "-c", CLIENT, *arguments(tmp_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
        assert client.stdout.readline()
        folder = one_run(tmp_path / "runs")
        busy = session(tmp_path, lambda other: other.call_tool("press", {"buttons": ["b"]}))
        assert busy.is_error
        (server,) = psutil.Process(client.pid).children()
        (client if victim == "client" else server).send_signal(number)
        until(lambda: not folder.has_writer())
        client.kill()
    session(tmp_path, lambda again: again.call_tool("press", {"buttons": ["down"]}))
    assert ending(folder)["buttons"] == {0: "UAD"}
    assert audit("verify", folder.path, "--replay").code == 0
    assert len(find_runs([tmp_path / "runs"])) == 1


def test_another_kind_of_agent_is_refused(tmp_path, audit):
    refused = audit("mcp", declare(tmp_path))
    assert (refused.code, refused.out, "--template mcp" in refused.err) == (2, "", True)
