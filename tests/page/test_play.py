"""Play, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.live.games import WALKTHROUGH, create, opened, press
from tests.page.driving import MARKUP, Server, assert_usable, long_game, pixels, pixels_on
from tests.runs import until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("play"))
    yield server
    server.kill()


class Agent:
    """A program that plays with a game's own token."""

    def __init__(self, server):
        self.server, begun = server, server.ask("/games", {})
        self.id, self.token, self.path = begun["id"], begun["token"], f"/games/{begun['id']}"

    def do(self, route, **body):
        return self.server.ask(f"{self.path}/{route}", body, self.token)

    def turn(self, goal, steps, **events):
        self.do("turns", goal=goal)
        for kind, payload in events.items():
            self.do("events", type=kind, payload=payload)
        self.do("sequence", steps=steps)
        return self.do("turns/end", memory=goal)["seq"]

    def screen(self, seq=None):
        name = "screenshot" if seq is None else f"screens/{seq}"
        return pixels(self.server.fetch(f"/api/v1{self.path}/{name}.png")[2])

    def open(self, page):
        self.server.show(page, f"play/{self.id}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows(page, screen):
    until(lambda: pixels_on(page.locator(".screen")) == screen, 60)


def test_a_shipped_agent_is_picked_paused_paced_and_stopped(server, page):
    server.show(page, "")
    if server.ask("/games")["games"]:
        button(page, "New game").press("Enter")
    page.get_by_role("radio", name="minimal").press("Enter")
    expect(page.locator(".card").first).to_contain_text("Decided")
    button(page, "Pause").press("Enter")
    expect(button(page, "Play")).to_be_focused()
    page.get_by_label("Speed").select_option("5x")
    path = f"/games/{page.url.rpartition('/')[2]}"
    until(lambda: server.ask(path)["speed"] == "5x")
    assert server.ask(path)["status"] == "paused"
    button(page, "Stop…").press("Enter")
    button(page, "Suspend").press("Enter")
    expect(page.locator(".status")).to_contain_text("stopped")
    expect(button(page, "Take control")).to_be_hidden()


def test_a_refusal_is_shown_with_its_hint(server, page):
    game = server.ask("/games", {})["id"]
    server.show(page, f"play/{game}")
    button(page, "Branch…").click()
    server.ask(f"/games/{game}/stop", {"then": "close"})
    refusal = server.ask(f"/games/{game}/branch", {"seq": 0, "name": "late"}, status=409)["error"]
    page.keyboard.type("late\n")
    for words in (refusal["message"], refusal["hint"]):
        expect(page.locator(".notice")).to_contain_text(words.replace("`", ""), ignore_case=True)


def test_an_agent_that_dies_says_why(server, page):
    server.show(page, f"play/{server.ask('/games', {'agent': 'model'})['id']}")
    expect(page.locator(".status")).to_have_text("agent died")
    button(page, "Log").click()
    expect(page.get_by_role("dialog")).to_contain_text("AUDIT_MODEL")


def test_cards_show_turns_as_text_and_can_be_filtered(server, page):
    agent = Agent(server)
    agent.open(page)
    expect(page.get_by_text("Nothing has been played yet")).to_be_visible()
    call = {"model": MARKUP, "input_tokens": 1200, "output_tokens": 30, "cost": 0.002}
    call |= {"messages": [{"role": "user", "content": MARKUP * 20 + "the very end"}]}
    first = agent.turn("wake", WALKTHROUGH[:25])
    seen = {"observation": {"text": MARKUP}, "decision": {"action": "up", "reasoning": MARKUP}}
    agent.turn(MARKUP, [{"button": "up"}, {"wait": 9}], model_call=call, **seen)
    odd = {"decision": {"action": {"style": 1}, "reasoning": [None]}, "model_call": {}}
    agent.turn("stumble", [{"button": "b"}], error={"message": "no reply"}, **odd)

    card = page.get_by_role("article", name="Turn 2")
    lines = [
        MARKUP,
        re.compile(f"^{re.escape(MARKUP)}.*…$"),
        f"up{MARKUP}",
        re.compile("↑wait 9"),
        f"{MARKUP} · 1,200 in · 30 out · $0.0020",
    ]
    expect(card.locator("dd")).to_have_text(lines)
    until(lambda: pixels_on(card.locator("canvas")) == agent.screen(first), 60)
    shows(page, agent.screen())
    card.get_by_role("button", name="Payload").click()
    expect(page.get_by_role("dialog").locator(".message")).to_contain_text(f"{MARKUP}the very end")
    assert page.locator("main img, dialog img, body script").count() == 0
    page.keyboard.press("Escape")

    titles = page.locator(".card h3")
    for kind, turns in (("Errors", [3]), ("Model calls", [2, 3]), ("Milestones", [1])):
        page.get_by_role("combobox", name="Show").select_option(kind)
        expect(titles).to_have_text([f"Turn {number}" for number in turns])
    page.get_by_label("Search the turns").fill("STUMBLE")
    expect(page.get_by_text("No turn matches")).to_be_visible()
    page.get_by_role("combobox", name="Show").select_option("Everything")
    expect(titles).to_have_text(["Turn 3"])
    assert_usable(page)


def test_a_person_presses_every_button_and_refutes_the_label(server, page):
    agent = Agent(server)
    agent.open(page)
    page.locator(".bezel").click()
    page.keyboard.press("a")  # without control, which must press nothing
    button(page, "Take control").press("Enter")
    expect(page.get_by_role("group", name="Refuted")).not_to_contain_text("no human action")
    arrows = [f"Arrow{way}" for way in ("Up", "Down", "Left", "Right")]
    for key in (*arrows, "a", "b", "Enter", "Backspace", "Space", "Escape"):
        page.keyboard.press(key)
    expect(button(page, "Take control")).to_be_focused()
    expect(page.locator(".happening")).to_contain_text("A human pressed ↑↓←→ABStartSelectwait 30")
    expect(page.get_by_role("group", name="Refuted")).to_contain_text("no human action")
    assert server.ask(agent.path)["human_actions"] == 8


def test_scrubbing_rewinding_branching_saving_and_loading(server, page):
    agent = Agent(server)
    ends = [agent.turn(f"part {n}", WALKTHROUGH[at : at + 22]) for n, at in enumerate((0, 22, 44))]
    screens = list(map(agent.screen, ends))
    assert len(set(screens)) == 3
    agent.open(page)
    expect(page.locator(".card")).to_have_count(3)
    page.get_by_role("slider", name="Moment").press("ArrowLeft")
    expect(page.get_by_role("article", name="Turn 2")).to_have_attribute("aria-current", "true")
    shows(page, screens[1])
    expect(page).to_have_url(re.compile(f"at={ends[1]}$"))
    page.reload()
    expect(page.locator(".moment")).to_have_text("After turn 2")
    shows(page, screens[1])

    button(page, "Rewind here").press("Enter")
    expect(page.locator(".moment")).to_have_text("Live")
    assert (agent.screen(), server.ask(f"{agent.path}/memory")["memory"]) == (screens[1], "part 1")
    page.locator(".window").press("Home")
    expect(page.get_by_role("article", name="Turn 1")).to_be_focused()
    for name, typed in (("Branch…", "early"), ("Save…", "kept")):
        button(page, name).press("Enter")
        page.keyboard.type(f"{typed}\n")
        expect(page.locator(".happening").last).to_contain_text(typed)
        expect(page.locator(".moment")).to_have_text("Live")  # going there moves the focus
    assert agent.screen() == screens[0]
    button(page, "Load…").press("Enter")
    with page.expect_response("**/load"):  # at which the page leaves any moment that it shows
        button(page, "Load kept").press("Enter")

    branches = page.get_by_role("region", name="Branches").get_by_role("listitem")
    told = ["from power-on", "rewind, after turn 2", "branch, after turn 1", "current"]
    expect(branches).to_contain_text(told)
    assert [each.get_attribute("aria-level") for each in branches.all()] == ["1", "2", "2", "3"]
    refuted = page.get_by_role("group", name="Refuted")
    expect(refuted).to_contain_text(re.compile("no save-state start.*no human action"))
    branches.first.get_by_role("button").press("Enter")
    shows(page, screens[2])
    button(page, "Screen at kept save").press("Enter")
    shows(page, screens[0])
    assert_usable(page)


def test_plain_checkpoints_leave_room_for_saves(server, page):
    with opened(create(server.home, "sealed-often", checkpoints={"every": 1})) as game:
        game.save("early")
        for _ in range(8):
            press(game, "b")
        game.close("done")
    server.show(page, f"play/{game.recording.id}")
    expect(page.locator(".checkpoint .quiet")).to_have_text(["checkpoint"] * 6 + ["save"])


def test_a_press_whose_answer_is_lost_is_made_once(server, page):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    agent = Agent(server)
    agent.open(page)
    page.route("**/sequence", lose_the_answer, times=1)
    button(page, "Take control").click()
    page.keyboard.type("ab")
    expect(page.locator(".happening kbd")).to_have_text(["A", "B"])
    assert server.ask(agent.path)["actions"] == 2


def test_it_catches_up_after_the_server_is_killed(server, page):
    agent = Agent(server)
    agent.turn("before", WALKTHROUGH[:5])
    agent.open(page)
    expect(page.locator(".card")).to_have_count(1)
    known = server.ask(agent.path)["seq"]
    page.context.set_offline(True)
    server.kill()
    expect(page.locator("#connection")).to_contain_text("Connection lost")
    server.start()
    for goal in ("unseen", "unseen too"):
        agent.turn(goal, WALKTHROUGH[5:15])
    with page.expect_request(re.compile(f"/stream.*after={known}$")):
        page.context.set_offline(False)
    expect(page.locator(".card h3")).to_have_text(["Turn 1", "Turn 2", "Turn 3"])
    expect(page.locator("#connection")).to_be_empty()
    shows(page, agent.screen())


def test_ten_thousand_turns_take_a_screenful_of_elements(server, page):
    def elements():
        return page.locator("*").count()

    server.show(page, f"play/{long_game(server.home, 10_000, every=100)}")
    expect(page.get_by_role("article", name="Turn 10,000")).to_be_in_viewport()
    counts = [elements()]
    page.locator(".window").evaluate("list => (list.scrollTop = list.scrollHeight / 2)")
    expect(page.get_by_role("article", name="Turn 5,002")).to_be_in_viewport()
    counts.append(elements())
    page.locator(".window").press("Home")
    page.keyboard.press("PageDown")
    expect(page.get_by_role("article", name="Turn 11")).to_be_focused()
    counts.append(elements())
    page.get_by_label("Search the turns").fill("goal-7777-")
    expect(page.locator(".card h3")).to_have_text(["Turn 7,777"])
    assert max(counts) < 600
