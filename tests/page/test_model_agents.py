"""Play in Chromium, with agents whose model hangs, refuses, babbles and is busy."""

import json
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.live.games import WALKTHROUGH
from tests.live.models import Reply, fails, model_server, says, uses, write_agent
from tests.page.driving import Server, assert_usable
from tests.page.test_play import Agent, button, shows
from tests.runs import until

MOVE = says('{"reasoning": "It is next.", "buttons": ["start"]}')
WALKER = """
    def run(self):
        if not self.resumed:
            self.sequence([{"wait": 100}, "start"])
        while not self.should_stop():
            self.press("b")
"""


@pytest.fixture(scope="module")
def model():
    with model_server() as found:
        yield found


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    home = tmp_path_factory.mktemp("agents")
    settings = {"base_url": model.url, "patience": 9, "tools": True}
    settings["prompt"] = "Play well. " * 99 + "Mind the zebra."
    agents = [
        {"name": "asker", "module": "audit.live.agents.model", "model": "m", "settings": settings},
        {"name": "mine", "module": "my_agent", "exams": {"attempts": 1, "shorten": 0}},
    ]
    (home / "agents.yaml").write_text(json.dumps({"agents": agents}))
    write_agent(home, WALKER)
    server = Server(home)
    yield server
    server.kill()


def begin(server, page, agent, **more):
    game = server.ask("/games", {"agent": agent} | more)["id"]
    server.show(page, f"play/{game}")
    return f"/games/{game}"


def line(page, turn, name):
    card = page.get_by_role("article", name=f"Turn {turn}", exact=True)
    return card.locator("dl > div", has=page.locator(f"dt:text-is('{name}')")).locator("dd")


def stop(page, how):
    button(page, "Stop…").click()
    button(page, how).click()


def test_cards_tell_what_became_of_each_call(server, page, model):
    page.set_viewport_size({"width": 1300, "height": 1900})
    routed = uses("press", buttons=["start"])
    routed.body["model"] = "maker/real"
    busy = [fails(status, "Slow down", {"Retry-After": 0}) for status in (429, 500)]
    refusals = [says("I cannot play games."), says(None, refusal="I will not.")]
    model.answer(*busy, routed, *refusals, says("x" * 1_400_000, None), Reply(hang=True))
    path = begin(server, page, "asker")
    expect(line(page, 5, "Replied")).to_have_text("Waiting for the model…")
    expect(line(page, 1, "Asked")).to_contain_text(re.compile(r"State: .* \(image\)"))
    expect(line(page, 1, "Replied")).to_have_text('press({"buttons": ["start"]})')
    expect(line(page, 1, "Pressed")).to_contain_text("Start")
    expect(line(page, 1, "Model")).to_contain_text("maker/real · 100 in · 10 out · $0.0020")
    expect(line(page, 1, "Retries")).to_contain_text(re.compile("2, after 429, 500: .*Slow down"))
    expect(line(page, 2, "Replied")).to_have_text("I cannot play games.")
    expect(line(page, 3, "Error")).to_contain_text("the model refused: I will not.")
    expect(line(page, 4, "Model")).to_contain_text("tokens unknown · cost unknown")
    expect(page.locator(".figures")).to_contain_text("at least 330")
    for card in page.locator(".card").all():
        assert card.evaluate("card => card.scrollHeight <= card.clientHeight")

    stop(page, "Suspend")
    expect(line(page, 5, "Replied")).to_contain_text("Abandoned")
    assert server.ask(path)["usage"]["calls"] == 5
    titles = page.locator(".card h3")
    page.get_by_role("combobox", name="Show").select_option("Errors")
    expect(titles).to_have_count(5)
    for text, count in (("giraffe", 0), ("ZEBRA", 5), ("zebra characters left", 1)):
        page.get_by_label("Search the turns").fill(text)
        expect(titles).to_have_count(count)
    assert_usable(page)

    expect(page.get_by_role("combobox", name="Game")).to_contain_text(
        re.compile(r"stopped · \d+ \w+ 20")
    )
    stop(page, "Finish without one")
    expect(page.locator(".status")).to_contain_text("finished")
    assert len(model.requests) == 7


def test_play_pauses_at_the_default_limit_and_the_exam_waits_at_its_own(server, page, model):
    model.answer(says('{"buttons": ["noop", "noop", "start"]}', {"cost": 0.1}))
    path = begin(server, page, "asker", exams={"attempts": 1, "shorten": 0})
    expect(page.locator(".status")).to_have_text("pausedthe spending limit of $1.00")
    expect(page.locator(".figures")).to_contain_text("Tokensunknown")
    assert len(model.requests) == 10
    assert server.ask(f"{path}/resume", {}, status=409)["error"]["code"] == "conflict"
    button(page, "Play").click()
    page.get_by_label("US dollars").fill("1.5")
    button(page, "Raise and play").click()
    expect(page.locator(".status")).to_contain_text("$1.50")
    assert len(model.requests) == 15

    button(page, "Stop…").click()
    expect(page.get_by_role("dialog")).to_contain_text("The exam waits once it has spent")
    page.get_by_role("dialog").get_by_label("Calls").fill("1")
    button(page, "Finish with the exam").click()
    expect(page.locator(".problem")).to_contain_text("reached its limit of 1 call")
    until(lambda: server.ask(path)["status"] == "stopped")
    assert len(model.requests) == 16


@pytest.fixture
def by_hand(server, model):
    code = "from audit.live.agents import ModelAgent; ModelAgent().serve()"
    settings = {"AUDIT_URL": server.url, "AUDIT_MODEL": "m", "AUDIT_MODEL_URL": model.url}

    def start(page):
        processes.append(
            subprocess.Popen(
                [sys.executable, "-c", code], env=os.environ | settings, stderr=subprocess.PIPE
            )
        )
        game = re.search(r"playing game (\w+)", processes[0].stderr.readline().decode())[1]
        server.show(page, f"play/{game}")
        return processes[0], f"/games/{game}"

    processes = []
    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_taking_control_holds_an_agent_started_by_hand_which_looks_again(
    server, page, model, by_hand
):
    def slowly(request):
        until(lambda: taken)
        return says('{"buttons": ["select"]}')

    taken = []
    model.answer(slowly, MOVE, Reply(hang=True))
    process, path = by_hand(page)
    expect(line(page, 1, "Replied")).to_contain_text("Waiting")
    button(page, "Take control").click()
    button(page, "Press up").click()
    page.keyboard.press("Enter")
    expect(page.locator(".happening kbd")).to_have_text(["↑", "Start"])  # a save could overtake
    button(page, "Save…").click()
    page.keyboard.type("abba\n")
    expect(page.locator(".happening").last).to_contain_text("saved “abba”")
    page.keyboard.press("b")
    until(lambda: server.ask(path)["human_actions"] == 3)
    taken.append(True)
    expect(line(page, 1, "Replied")).to_contain_text("select")
    expect(page.locator(".happening kbd")).to_have_text(["↑", "Start", "B"])
    assert (server.ask(path)["status"], len(model.requests)) == ("paused", 1)

    button(page, "Play").click()
    expect(line(page, 3, "Replied")).to_contain_text("Waiting")
    expect(page.locator(".pad")).to_be_hidden()
    assert '["up", "start", "b"]' in model.requests[1]["messages"][-1]["content"][0]["text"]
    pressed = server.ask(f"{path}/events?types=action")["events"]
    assert [e["payload"]["steps"][0]["button"] for e in pressed if e["by"] == "agent"] == ["start"]

    def is_shown_as_gone():
        expect(page.locator(".status")).to_contain_text("agent gone")
        expect(page.locator(".moment")).not_to_have_text("Live")
        expect(line(page, 3, "Replied")).to_contain_text("Abandoned")

    process.kill()
    is_shown_as_gone()
    server.kill()
    server.start()
    until(lambda: server.ask(path)["process"] == "gone")
    is_shown_as_gone()
    server.ask(f"{path}/stop", {"then": "close"})


def test_an_edited_agent_goes_on_and_is_examined_in_a_fork(server, page):
    write_agent(server.home, "\n    import nowhere_to_be_found" + WALKER)
    first = begin(server, page, "mine", speed="1x")
    expect(page.locator(".problem")).to_contain_text("nowhere_to_be_found")
    write_agent(server.home, WALKER)
    button(page, "Play").click()
    expect(page).not_to_have_url(re.compile(first[-12:]))
    expect(page.locator(".happening kbd").first).to_be_visible()
    button(page, "Pause").click()
    expect(button(page, "Play")).to_be_visible()

    second = page.url
    write_agent(server.home, f"{WALKER}# a remark\n")
    server.kill()
    server.start()
    expect(page.locator(".status")).to_contain_text("dead")
    stop(page, "Finish with the exam")
    expect(page).not_to_have_url(second)
    expect(page.locator(".status")).to_contain_text("finished")
    run = server.home / "runs" / server.ask(f"/games/{page.url[-12:]}")["path"]
    assert run.name.endswith("fork-1-fork-1")
    assert '"type":"sitting"' in (run / "ledger.jsonl").read_text()


def test_branches_saves_and_the_way_back_to_the_present(server, page):
    page.set_viewport_size({"width": 1300, "height": 1200})
    agent = Agent(server)
    for number in range(3):
        agent.turn("early", WALKTHROUGH[22 * number : 22 * number + 22])
    agent.open(page)
    page.get_by_role("article", name="Turn 1").click()
    button(page, "Rewind here").dblclick()
    expect(page.locator(".moment")).to_have_text("Live")
    agent.turn("late", WALKTHROUGH[22:30])
    titles, tree = page.locator(".card h3"), page.get_by_role("region", name="Branches")
    page.get_by_label("This branch").check()
    expect(titles).to_have_text(["Turn 1", "Turn 4"])
    assert server.ask(agent.path)["branch"] == 1
    tree.get_by_role("button").first.press("Enter")  # a redraw keeps the focus, and loses a click
    expect(titles).to_have_text(["Turn 1", "Turn 2", "Turn 3"])

    for _ in range(2):
        button(page, "Save…").click()
        page.keyboard.type("twice\n")
        expect(page.locator(".checkpoint b", has_text="twice")).to_have_count(1)
    assert len(server.ask(f"{agent.path}/events?types=saved")["events"]) == 1
    button(page, "Replace").click()
    until(lambda: len(server.ask(f"{agent.path}/events?types=saved")["events"]) == 2)
    names = [each["name"] for each in server.ask(f"{agent.path}/checkpoints")["checkpoints"]]
    assert names.count("twice") == 1

    button(page, "Pause").click()
    button(page, "Payload of Turn 2").click()
    page.keyboard.press("Escape")
    button(page, "Play").click()
    expect(page.locator(".moment")).to_have_text("Live")
    shows(page, agent.screen())

    server.kill()
    button(page, "Pause").click()
    expect(page.locator(".notice")).to_contain_text("did not answer")
    server.start()
    expect(page.locator(".notice")).to_have_count(0)
