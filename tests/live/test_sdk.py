import socket
import threading
from http.client import HTTPConnection
from itertools import count

import pytest

from audit.exams.run_record import read_record
from audit.live import PokemonAgent
from audit.live.agents import MinimalAgent
from audit.live.llm import LLMClient, LLMProviderConfig, user_message
from audit.record.folder import one_run
from audit.server.agent_registry import SHIPPED
from audit.server.serving import serving
from tests.live.models import KEY, declare_live, holders, model_server, says
from tests.live.serving import Client, server_process
from tests.runs import ending, execute

BUDGET = {"actions": 60}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("AUDIT_URL", "AUDIT_TOKEN", "AUDIT_GAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def person(tmp_path):
    with serving(tmp_path / "runs", SHIPPED) as manager:
        yield Client.of(manager.state.url)


@pytest.fixture(scope="module")
def headless(tmp_path_factory):
    declaration = declare_live(
        tmp_path_factory.mktemp("headless"), "audit.live.agents.minimal", budget=BUDGET
    )
    return ending(execute(declaration))


def only_game(person):
    (game,) = person.get("/games")["games"]
    return person.game(game["id"])


def test_a_launched_agent_plays_and_is_examined_as_it_is_headless(tmp_path, person, headless):
    game, _ = person.begin(agent="minimal", budget=BUDGET)
    assert game.wait_for(status="finished")["reason"] == "actions budget"
    assert ending(one_run(tmp_path / "runs")) == headless


def test_lost_answers_and_a_killed_server_press_nothing_twice(tmp_path, headless, monkeypatch):
    class Interrupted(MinimalAgent):
        def press(self, button):
            if next(presses) == 20:
                first.kill()
                first.wait()
                restart.start()
            return super().press(button)

    def lossy(connection, answer=HTTPConnection.getresponse):
        response = answer(connection)
        if next(answers) % 3 == 2:
            response.close()
            raise ConnectionResetError
        return response

    def serve_again():
        with server_process(tmp_path, "--port", client.address.partition(":")[2]):
            done.wait()

    presses, answers, done = count(), count(), threading.Event()
    restart = threading.Thread(target=serve_again)
    monkeypatch.setattr(HTTPConnection, "getresponse", lossy)
    with server_process(tmp_path) as (first, client):
        try:
            Interrupted().serve(budget=BUDGET)
        finally:
            done.set()
    restart.join()
    folder = one_run(tmp_path / "runs")
    assert ending(folder)["buttons"] == headless["buttons"]
    record = read_record(folder)
    assert (record.resumes, record.tally.human_actions) == (1, 0)


def test_a_person_pauses_rewinds_and_stops_the_agent(tmp_path, person):
    class Counter(PokemonAgent):
        name, model, notes = "counter", "none", ()

        def run(self):
            starts.append((self.resumed, list(self.notes)))
            game = only_game(person)
            assert self.load_state("bedroom") != self.resumed
            state = self.state()
            assert (state["position"]["x"], state["pokemon"]) == (3 + self.resumed, [])
            while not self.should_stop():
                with self.turn(goal="count"):
                    self.notes = [*self.notes, len(self.notes)]
                    if len(self.notes) == 3 and len(starts) == 1:
                        game.post("/rewind", seq=game.get("/turns/1")["last_seq"])
                    elif len(self.notes) == 3:
                        game.post("/pause", paused=True)
                        threading.Timer(0.2, game.post, ["/pause"], {"paused": False}).start()
                    elif len(self.notes) == 4:
                        game.post("/stop", then="close")
                    self.press("right")

        def serialize_history(self):
            return self.notes

        def restore_history(self, data):
            self.notes = data

    starts = []
    Counter().serve()
    assert starts == [(False, []), (True, [0])]
    game = only_game(person)
    summary = game.wait_for(status="finished")
    assert (summary["agent"], summary["actions"], summary["human_actions"]) == ("counter", 4, 0)
    assert game.get("/memory")["memory"] == [0, 1, 2]
    assert [event["type"] for event in game.events("paused", "action")][-2:] == ["paused", "action"]


def test_calls_are_recorded_and_limited_over_http(tmp_path, person):
    class Talker(PokemonAgent):
        def run(self):
            client = LLMClient(LLMProviderConfig(base_url=server.url, api_key=KEY))
            client.chat([user_message("x" * 2**20)], "m")
            while True:
                client.chat([user_message(KEY, self.screenshot_bytes())], "m")

    with model_server() as server:
        server.answer(says("hello"))
        Talker().serve(budget={"actions": 10, "model_calls": 3})
    summary = only_game(person).wait_for(status="finished")
    assert (len(server.requests), summary["usage"]["tokens"]) == (3, 330)
    assert summary["reason"] == "model calls budget"
    assert not holders(tmp_path / "runs", KEY)


def test_an_error_is_told_and_leaves_the_game_to_be_resumed(person, capsys):
    class Broken(PokemonAgent):
        def run(self):
            self.press("jump")

    with pytest.raises(SystemExit, match="2"):
        Broken().serve()
    assert "error: 'jump' is not a button\nhint:" in capsys.readouterr().err
    game = only_game(person)
    assert game.wait_for(status="stopped")["actions"] == 0
    assert game.events("error")[0]["payload"]["message"] == "'jump' is not a button"


def test_a_server_that_is_not_there_is_named(capsys):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{ours.getsockname()[1]}"
        for url, message in [
            (None, "no server is known"),
            (closed.removeprefix("http://"), "is not like"),
            (closed, "has a token"),
            (f"{closed}/?token={KEY}", "no `audit serve` answers"),
        ]:
            with pytest.raises(SystemExit, match="2"):
                MinimalAgent().serve(url)
            told = capsys.readouterr().err
            assert (message in told, "hint:" in told, KEY in told) == (True, True, False)
