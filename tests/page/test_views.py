"""The read-only routes, against what the commands say of the same runs."""

import os
import signal
from base64 import b64decode
from collections import Counter
from http.client import HTTPConnection

import pytest

from audit.envs.gameboy.console import Console
from audit.envs.gameboy.steps import decode, idle
from audit.exams.run_record import read_record
from audit.server.views.curves import curves
from audit.server.views.heat import heat
from audit.server.views.run import detail
from tests.live.games import GAME, WALKTHROUGH, create, opened, press
from tests.page.driving import pixels
from tests.runs import children_of, is_alive, until


def view(site, name, rest="", **options):
    return site.ask(f"/runs/{site.keys[name]}{rest}", **options)


def test_every_kind_of_run_is_listed_but_none_from_outside(site):
    found = {name: (run["agent"], run["status"]) for name, run in site.first_listed.items()}
    assert found == {
        "small-archive": ("archive", "finished"),
        "pole": ("external", "finished"),
        "suspended": ("live", "stopped"),
        "torn": ("archive", "damaged"),
        "rotten": ("archive", "finished"),  # until it is verified
    }


@pytest.mark.parametrize(
    "path",
    [
        "/api/v1/runs/linked",
        "/api/v1/runs/..%2Fdecisions",
        "/page/__init__.py",
        "/page/../launch.py",
    ],
)
def test_a_path_names_nothing(site, path):
    assert site.fetch(path)[0] == 404


def test_the_routes_are_documented_and_want_the_token(site):
    paths = site.ask("/openapi.json")["paths"]
    ours = {
        path: each["get"]
        for path, each in paths.items()
        if "runs" in str(each.get("get", {}).get("tags"))
    }
    assert len(ours) == 15
    for path, route in ours.items():
        if not path.endswith("{file}"):
            assert "$ref" in route["responses"]["200"]["content"]["application/json"]["schema"]
        assert site.fetch(path.replace("{", "").replace("}", ""), token="wrong")[0] == 401


def test_a_run_is_told_as_show_tells_it(site, audit):
    told, (shown,) = (
        view(site, "small-archive"),
        audit("show", site.archive.path, "--json").json["runs"],
    )
    assert {claim["name"].lower(): claim["holds"] for claim in told["claims"]} == shown["claims"]
    assert [each["key"] for each in told["milestones"] if each["sealed"]] == shown["milestones"]
    assert [each["standing"] for each in told["labels"]] == [e["standing"] for e in shown["labels"]]
    passes = [
        [
            {player: sum(each) for player, each in grade["outcomes"].items()}
            for grade in sitting["grades"]
        ]
        for sitting in told["sittings"]
    ]
    assert passes == [[grade["passes"] for grade in each["grades"]] for each in shown["sittings"]]
    assert any(map(any, passes))


def test_a_curve_holds_the_finite_points_and_counts_the_rest(site):
    (loss,) = (each for each in view(site, "pole", "/curves")["curves"] if each["name"] == "loss")
    assert [(point["x"], point["y"]) for point in loss["points"]] == [(0, 4), (1, 2), (3, 1)]
    assert (loss["logged"], loss["not_finite"], loss["last"]) == (4, 1, 1)


def test_damage_is_named(site):
    assert "seal.json" in view(site, "torn", status=409)["error"]["message"]
    for name, file in (("torn", "seal.json"), ("rotten", "arena.json")):
        found = view(site, name, "/integrity?depth=replayed")
        assert [level["standing"] for level in found["levels"][:2]] == ["failed", "not checked"]
        assert found["findings"][0]["path"].endswith(file)


def test_an_attempt_is_played_again_to_its_last_screen(site):
    final = read_record(site.archive).final
    attempt = next(each for each in final.attempts if each.player == "chance" and each.number == 1)
    console = Console(GAME)
    console.follow(idle(attempt.idle) + decode(attempt.steps))
    route = f"/sittings/{final.number}/{attempt.skill}/chance"
    replay = view(site, "small-archive", f"{route}/1/replay")
    last = replay["frames"][-1]
    assert last["taken"] == len(decode(attempt.steps))
    assert (
        pixels(b64decode(replay["screens"][last["screen"]]))
        == console.emulator.screen[..., :3].tobytes()
    )
    assert replay["reached"] == replay["recorded"] == attempt.passed
    assert (
        view(site, "small-archive", f"{route}/9/replay", status=422)["error"]["hint"]
        == "give 0 to 1"
    )


def test_an_environment_has_replays_and_no_positions(site):
    won = view(site, "pole", "/milestones/success/replay")
    lost = view(site, "pole", "/sittings/0/success/chance/0/replay")
    assert (won["reached"], lost["reached"], lost["recorded"]) == (True, False, False)
    assert won["frames"][-1]["note"].startswith("return 500\n")
    assert "no positions" in view(site, "pole", "/heat", status=422)["error"]["message"]


def test_the_heat_map_counts_each_action_once_through_loads_and_rewinds(tmp_path):
    folder, visits = create(tmp_path), Counter()
    with opened(folder) as game:

        def walk(*buttons):
            for button in buttons:
                state = press(game, button)["state"]
                visits[state["map"], *state["position"].values()] += 1
            return state["seq"]

        game.load("bedroom")
        fork = walk("right", "up")
        walk("up", "up", "up")
        game.rewind(fork)
        walk("right", "right")
    found = heat(folder, None, 50_000)  # of a dead game, none of whose work is sealed
    assert {(each.map, x, y): n for each in found.maps for x, y, n in each.tiles} == visits
    assert (found.actions, found.total_actions, found.limited) == (7, 7, False)


def test_the_heat_map_keeps_to_its_limit_and_says_so(site):
    part, whole = (view(site, "small-archive", f"/heat?frames={n}") for n in (800, 50_000))
    assert part["limited"]
    assert 0 < part["actions"] <= 800 // sum(GAME.profile.timing)
    assert whole["actions"] == part["total_actions"] == read_record(site.archive).actions
    assert (whole["episodes"], whole["limited"]) == (whole["total_episodes"], False)


def test_a_running_game_shows_what_is_not_sealed_yet(tmp_path):
    folder = create(tmp_path)
    with opened(folder) as game:
        game.play(WALKTHROUGH[:3])
        game.emit("model_call", {"input_tokens": 5, "output_tokens": 2})
        told = detail(folder, folder.path.parent)
        assert (told.status, told.actions, told.unsealed_actions) == ("running", 0, 3)
        game.seal()
        assert curves(folder.path).curves


def test_the_comparison_is_that_of_compare(site, audit):
    blocks = site.ask(f"/comparison?run={site.keys['small-archive']}")["blocks"]
    (group,) = audit("compare", site.archive.path, "--json").json["groups"]
    (scores,) = (block for block in blocks if block["kind"] == "scores")
    assert scores["series"][0]["points"][0]["y"] == group["iqm"] > 0
    assert site.ask("/comparison")["findings"][-1]["path"] == "runs/torn/seal.json"


def test_a_worker_that_is_stuck_holds_up_no_press_and_is_ended_when_its_client_leaves(site):
    view(site, "small-archive", "/integrity")
    game, workers = site.ask("/games", {})["id"], children_of(site.process.pid)
    for worker in workers:
        os.kill(worker, signal.SIGSTOP)
    client = HTTPConnection("127.0.0.1", site.port, timeout=3)
    client.request("GET", f"/api/v1/runs/{site.keys['small-archive']}/heat?token={site.token}")
    with pytest.raises(TimeoutError):  # a client that left at once would have had no job begun
        client.sock.recv(1)
    assert site.ask(f"/games/{game}/press", {"button": "a"})["state"]["recent_actions"][-1] == "a"
    client.close()
    until(lambda: not all(map(is_alive, workers)))
    for worker in filter(is_alive, workers):
        os.kill(worker, signal.SIGCONT)
    assert view(site, "small-archive", "/integrity")["findings"] == []
