import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from PIL import Image

from audit.server.agent_registry import SHIPPED
from audit.server.auth import MAX_BODY
from audit.server.serving import serving
from tests.live.games import create, opened, press, standings
from tests.live.serving import Client, pushed


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served") / "runs", SHIPPED) as running:
        yield running


@pytest.fixture(scope="module")
def server(manager):
    return Client.of(manager.state.url)


@pytest.fixture(scope="module")
def table(server):
    """One game for the tests whose requests are all refused."""
    return server.begin(sees=["recent_actions"], assistance=[])


def test_it_listens_on_loopback_and_keeps_its_token_private(manager, server):
    assert server.address.startswith("127.0.0.1:")
    assert (manager.runs / ".serve" / "url").read_text().strip() == manager.state.url
    assert not (manager.runs / ".serve" / "token").stat().st_mode & 0o077


def test_every_route_of_the_api_wants_a_token(server, table):
    person, agent = table
    game, paths = person.get()["id"], server.get("/openapi.json")["paths"]
    assert len(paths) > 30
    named = [each["name"] for each in paths["/api/v1/games/{id}/press"]["post"]["parameters"]]
    assert named == ["id", "Idempotency-Key"]
    for template, methods in paths.items():
        path = template.replace("{id}", game).translate(str.maketrans("", "", "{}"))
        for method, operation in methods.items():
            for token in (None, "wrong"):
                reply = Client(server.address, token, "").send(method.upper(), path)
                assert reply.refusal == (401, "unauthorized")
            if operation["tags"] != ["playing"]:
                assert replace(agent, base="").send(method.upper(), path).status in (401, 403)
    assert replace(server, token=None).get(f"/server?token={server.token}")["buttons"]
    assert Client(server.address, None, "").send("GET", "/").status == 200


def test_a_games_token_opens_no_other_game(server, table):
    other, _ = server.begin()
    assert replace(other, token=table[1].token).send("GET", "/state").status == 401
    other.post("/stop")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_site_is_refused_even_with_the_token(table, headers):
    person, _ = table
    assert person.send("POST", "/press", {"button": "a"}, **headers).refusal == (403, "forbidden")
    assert replace(person, base="").send("GET", "/", **headers).status == 403
    assert person.send("GET", "/state", Origin=f"http://{person.address}").json["frame"] == 0


@pytest.mark.parametrize(
    ("path", "body", "refusal"),
    [
        ("/press", {"button": "x"}, (422, "invalid")),
        ("/press", {"button": "a", "frames": 3}, (422, "invalid")),
        ("/press", b"{", (422, "invalid")),
        ("/press", b"\xff\xfe\xfd", (422, "invalid")),
        ("/memory", b"[" * 100_000, (422, "invalid")),
        ("/memory", b'{"memory": NaN}', (422, "invalid")),
        ("/sequence", {"steps": [{"button": "a"}, {"wait": 0}]}, (422, "invalid")),
        ("/events", {"type": "note", "payload": {"text": "x" * 2**20}}, (413, "too_large")),
        ("/save", {"name": "../../outside", "shared": True}, (422, "invalid")),
        ("/load", {"name": "bedroom"}, (403, "forbidden")),
        ("/turns/end", {}, (409, "conflict")),
        ("/press", {"button": "a", "branch": 7}, (409, "rewound")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_named_and_changes_nothing(table, path, body, refusal):
    _, agent = table
    before, reply = agent.get("/state"), agent.send("POST", path, body)
    assert reply.refusal == refusal
    assert reply.json["error"]["hint"]
    assert agent.get("/state") == before


@pytest.mark.parametrize(
    ("step", "told"),
    [
        ("a", 'body.steps.0: a step is like {"button": "a"} or {"wait": 60}'),
        ({"wait": 0}, "body.steps.0.wait.wait: Input should be greater than or equal to 1"),
    ],
)
def test_a_bad_step_is_told_of_once(table, step, told):
    assert table[1].send("POST", "/sequence", {"steps": [step]}).json["error"]["message"] == told


def test_a_large_body_is_refused_before_it_is_read(table):
    _, agent = table
    announced = agent.send("POST", "/memory", Content_Length=str(MAX_BODY + 1))
    chunked = agent.send("POST", "/memory", iter([b" " * MAX_BODY, b"{}"]))
    assert announced.refusal == chunked.refusal == (413, "too_large")


def test_an_agent_is_shown_only_what_it_sees(table):
    person, agent = table
    assert agent.get("/state").keys() == {"seq", "branch", "frame", "recent_actions"}
    assert agent.send("GET", "/screenshot.png").refusal == (403, "forbidden")
    assert Image.open(io.BytesIO(person.send("GET", "/screenshot.png").data)).size == (160, 144)


def test_nothing_outside_the_runs_is_served(manager, server, table, tmp_path):
    outside = create(tmp_path)
    (manager.runs / "link").symlink_to(outside.path)
    (tmp_path / "private.txt").write_text("not for the page")
    (manager.runs / table[0].get()["path"] / "unsealed" / "agent.log").symlink_to(
        tmp_path / "private.txt"
    )
    game = outside.summary()["run"][:12]
    assert game not in [each["id"] for each in server.get("/games")["games"]]
    assert server.game(game).send("GET", "").refusal == (404, "not_found")
    assert table[0].send("GET", "/log").data == b""
    for path in ("/page/../server/auth.py", "/page/%2e%2e/__init__.py", "/.serve/token", "/runs"):
        assert replace(server, base="").send("GET", path).status == 404
    (manager.runs / "link").unlink()


def test_a_retried_request_presses_once(server):
    game = server.post("/games", "new")
    assert server.post("/games", "new")["id"] == game["id"]
    other = server.send("POST", "/games", {"start": "bedroom"}, Idempotency_Key="new")
    assert other.refusal == (409, "conflict")
    agent = replace(server.game(game["id"]), token=game["token"])
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: agent.post("/press", "once", button="a"), range(4)))
    agent.post("/press", button="b")
    assert answers == [agent.post("/press", "once", button="a")] * 4
    assert agent.post("/stop")["status"] == "finished"
    assert agent.post("/press", "once", button="a")["state"] == answers[0]["state"]
    assert agent.send("POST", "/press", {"button": "a"}).refusal == (409, "over")
    assert agent.get("/state")["recent_actions"] == ["a", "b"]


def test_games_at_once_keep_apart_and_sequences_stay_whole(server):
    games = [server.begin(start="bedroom") for _ in range(3)]

    def play(job):
        (_, agent), button = job
        return [agent.post("/sequence", steps=[{"button": button}] * 3) for _ in range(5)]

    pairs = [("left", "up"), ("right", "b"), ("a", "select")]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(play, [(g, b) for g, pair in zip(games, pairs, strict=True) for b in pair]))
    for (person, _), pair in zip(games, pairs, strict=True):
        played = [{s["button"] for s in e["payload"]["steps"]} for e in person.events("action")]
        assert sorted(map(sorted, played)) == sorted([[button] for button in pair] * 5)
        assert person.post("/stop", then="close")["status"] == "finished"


def test_the_number_of_open_games_is_limited(server, table, monkeypatch):
    monkeypatch.setattr("audit.server.manager.MAX_OPEN", 1)
    assert server.send("POST", "/games").refusal == (409, "conflict")


def test_a_bad_declaration_makes_no_run(server):
    before = len(server.get("/games")["games"])
    reply = server.send("POST", "/games", {"sees": ["pixles"]})
    assert "did you mean 'pixels'" in reply.json["error"]["findings"][0]["hint"]
    assert server.send("POST", "/games", {"agent": "minimall"}).refusal == (404, "not_found")
    reply = server.send("POST", "/games", {"agent": "minimal", "settings": {"api_key": "x"}})
    assert reply.json["error"]["message"] == "1 mistake in the request"
    assert server.send("POST", "/games", b'{"settings": {"a": NaN}}').refusal == (422, "invalid")
    assert server.send("POST", "/games", {"start": "attic"}).refusal == (404, "not_found")
    assert len(server.get("/games")["games"]) == before


def test_a_person_pauses_presses_and_branches(server):
    person, agent = server.begin(start="bedroom", sees=["pixels"])
    agent.post("/turns", goal="look around")
    agent.post("/press", button="left")
    mark = agent.post("/turns/end", memory=["left"])["seq"]
    screen = agent.send("GET", "/screenshot.png").data
    assert person.post("/pause")["status"] == "paused"
    assert agent.send("POST", "/press", {"button": "a"}).refusal == (409, "paused")
    assert standings(person.get())["no_human_action"] == "declared only"
    person.post("/press", button="right")
    assert standings(person.get())["no_human_action"] == "refuted"
    assert person.send("GET", f"/screens/{mark}.png").data == screen
    assert agent.send("GET", "/screenshot.png").data != screen
    person.post("/branch", seq=mark, name="again")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(agent.get, "/control?wait=30")
        person.post("/pause", paused=False)
    assert (waiting.result()["status"], waiting.result()["branch"]) == ("running", 2)
    assert agent.get("/memory") == {"branch": 2, "memory": ["left"]}
    assert agent.send("GET", "/screenshot.png").data == screen
    assert [b["parent"] for b in person.get("/branches")["branches"]] == [None, None, 1]
    assert person.post("/stop", then="suspend")["status"] == "stopped"
    assert agent.get("/control")["status"] == "over"
    assert person.post("/resume")["status"] == "running"
    assert agent.send("GET", "/screenshot.png").data == screen
    person.post("/stop", then="suspend")
    assert person.post("/stop")["status"] == "finished"


def test_speed_holds_back_the_answer_and_adds_no_frame(server):
    person, agent = server.begin(speed="1x")
    start = time.monotonic()
    assert agent.post("/sequence", steps=[{"wait": 30}])["state"]["frame"] == 30
    assert time.monotonic() - start > 0.5
    assert agent.get("/state")["frame"] == 30
    person.post("/stop")


def test_a_spent_budget_closes_the_run_after_the_turn(server):
    person, agent = server.begin(budget={"model_calls": 1})
    agent.post("/turns")
    assert agent.post("/events", type="model_call", payload={})["over"] == "model calls budget"
    agent.post("/turns/end")
    assert person.wait_for(status="finished")["reason"] == "model calls budget"
    assert person.get("/turns/1")["status"] == "ok"


def test_an_agent_that_leaves_over_its_budget_is_said_to(server):
    person, agent = server.begin(budget={"actions": 1})
    reply = agent.send("POST", "/sequence", {"steps": [{"button": "a"}] * 2})
    assert reply.refusal == (409, "conflict")
    agent.post("/stop")
    assert person.wait_for(status="finished")["reason"] == "actions budget"


def test_the_stop_file_suspends_a_served_game(manager, server):
    person, _ = server.begin()
    (manager.runs / person.get()["path"] / "STOP").touch()
    assert person.wait_for(status="stopped")["reason"] == "STOP file"


def test_events_are_pushed_and_a_lost_stream_goes_on(server):
    person, agent = server.begin()
    said = "<b>\ud800" + "x" * 500
    with person.open("GET", "/stream?after=0&brief=true") as response:
        stream = pushed(response)
        assert next(stream)[0] == "game"
        last = agent.post("/events", type="decision", payload={"reasoning": said})["seq"]
        events = [next(data for name, data in stream if name == "trace") for _ in range(last)]
    assert [event["seq"] for event in events] == list(range(1, last + 1))
    assert events[-1]["payload"] == {"reasoning": said[:400] + "…"}
    agent.post("/press", button="a")
    with person.open("GET", "/stream?after=0", Last_Event_ID=str(last)) as response:
        stream = pushed(response)
        assert next(data for name, data in stream if name == "trace")["seq"] == last + 1
        person.post("/stop")
        assert any(data["status"] == "finished" for name, data in stream if name == "game")


def test_a_game_that_another_process_writes_is_watched_and_not_taken(manager, server):
    with opened(create(manager.runs.parent, "headless")) as game:
        watcher = server.game(game.recording.id)
        assert watcher.get()["status"] == "elsewhere"
        state = press(game, "a")["state"]
        assert watcher.get("/state") == state
        assert watcher.send("POST", "/resume").refusal == (409, "conflict")
    assert watcher.get()["status"] == "dead"


def test_a_damaged_game_is_named(manager, server):
    folder = create(manager.runs.parent, "damaged")
    with opened(folder) as game:
        press(game, "a")
        game.close("done")
    ledger = folder.path / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b"2+2:A", b"2+2:B"))
    reply = server.game(game.recording.id).send("GET", "/events")
    assert reply.refusal == (409, "conflict")
    assert "was altered" in json.dumps(reply.json)
