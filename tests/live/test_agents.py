import base64
import io
import json
from pathlib import Path

import pytest
from PIL import Image

import audit.live.agents
from audit.base.document import read_document
from audit.base.errors import InputError
from audit.exams.labels import labels
from audit.exams.run_record import read_record
from audit.live.agents import MinimalAgent, Navigator
from audit.live.agents.navigator import first_step
from audit.record.folder import one_run
from audit.studies.variants import load_variants
from tests.live.models import KEY, declare_live, holders, model_server, payloads, says, uses
from tests.runs import ending, execute

MODEL, PLANNER = "audit.live.agents.model", "audit.live.agents.planner"
SHIPPED = read_document(Path(audit.live.agents.__file__).with_name("agents.yaml")).value["agents"]


@pytest.fixture
def server(monkeypatch):
    for name in ("OPENROUTER_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with model_server() as found:
        monkeypatch.setenv("AUDIT_MODEL", "tiny")
        monkeypatch.setenv("AUDIT_MODEL_URL", found.url)
        yield found


def test_the_model_agent_presses_only_what_the_model_names(tmp_path, audit, server, monkeypatch):
    monkeypatch.setenv("MY_PASS", KEY)
    move = json.dumps({"reasoning": "<b>why</b>", "buttons": ["A", "select"]})
    server.answer(says(""), says("maybe up?"), says(move), says("dance"))
    settings = {"key_variable": "MY_PASS", "patience": 3, "history": 2, "options": {"seed": 4}}
    declaration = declare_live(tmp_path, MODEL, {"settings": settings})
    failed = audit("run", declaration, "--runs", tmp_path / "runs")
    assert (failed.code, "'dance' is no button" in failed.err) == (1, True)
    folder = one_run(tmp_path / "runs")
    assert ending(folder)["buttons"] == {0: "AE"}
    assert payloads(folder, "decision") == [{"action": ["a", "select"], "reasoning": "<b>why</b>"}]
    usage = read_record(folder).tally.usage
    assert (usage.calls, usage.empty, usage.unparsable) == (6, 1, 4)
    last = server.requests[-1]
    assert (last["model"], last["seed"], len(last["messages"])) == ("tiny", 4, 6)
    assert last["headers"]["Authorization"] == f"Bearer {KEY}"
    text, image = last["messages"][-1]["content"]
    assert text["text"].startswith("Nothing was pressed")
    picture = base64.b64decode(image["image_url"]["url"].partition(",")[2])
    assert Image.open(io.BytesIO(picture)).size == (480, 432)
    assert not holders(folder.path, KEY)


def test_the_planner_finds_its_way_round_a_table_and_is_labelled(tmp_path, server):
    def plan(request):
        state = json.loads(request["messages"][-1]["content"].partition("State: ")[2])
        if not state["started"]:
            return says("noop " * 7 + "start")
        goal = {(3, 6): [4, 5], (4, 5): [4, 2]}.get(tuple(state["position"].values()), [9, 1])
        return says(json.dumps({"goto": goal}))

    server.answer(says('{"goto": [1, 1]}'), says('{"goto": "stairs"}'), plan)
    declared = {"sees": ["pixels", "position"], "assistance": ["navigator"]}
    declared["budget"] = {"actions": 200, "until": "downstairs"}
    folder = execute(declare_live(tmp_path, PLANNER, {"settings": {"images": False}}, **declared))
    record = read_record(folder)
    outcomes = [each["outcome"] for each in payloads(folder, "navigation")]
    assert outcomes == ["Arrived.", "Arrived.", "Entered map 37."]
    assert record.tally.usage.unparsable == 2
    assert [each.passes["policy"] for each in record.grades(record.final)] == [2, 2]
    helped = [each for each in labels(record) if each.key == "no_scripted_play"]
    assert [(each.standing, "navigator" in each.why) for each in helped] == [("refuted", True)] * 2


def test_the_shipped_agents_act_through_tools(tmp_path, server):
    twice = uses("press", buttons=["start"], reasoning="to begin")
    twice.body["choices"][0]["message"]["tool_calls"] *= 2
    server.answer(twice, uses("goto", goto=[4, 6]), says('{"buttons": ["b"]}'))
    more = {"sees": ["pixels", "position"], "assistance": ["navigator"], "budget": {"actions": 2}}
    folder = execute(declare_live(tmp_path, PLANNER, {"settings": {"tools": True}}, **more))
    assert [each["function"]["name"] for each in server.requests[0]["tools"]] == ["press", "goto"]
    assert payloads(folder, "decision")[0] == {"action": ["start"], "reasoning": "to begin"}
    assert "Only your first tool call" in str(server.requests[1]["messages"][-1])
    assert "the game has not started" in payloads(folder, "model_call")[1]["error"]
    assert ending(folder)["buttons"] == {0: "SB"}


def test_a_navigator_must_be_declared(tmp_path, audit):
    checked = audit("check", declare_live(tmp_path, PLANNER, sees=["pixels", "position"]))
    assert (checked.code, "write assistance: [navigator]" in checked.out) == (1, True)
    with pytest.raises(InputError, match="must be declared"):
        Navigator(MinimalAgent())


def test_a_way_leads_round_walls_or_nowhere():
    assert first_step((0, 0), (2, 0), {(1, 0), (1, 1)}) == "down"
    assert first_step((0, 0), (2, 0), {(1, 0), (0, 1)}) is None
    assert first_step((0, 5), (-1, 5), set()) == "left"


@pytest.mark.parametrize(
    ("settings", "unset", "message"),
    [
        ({}, "AUDIT_MODEL", "no model is named"),
        ({}, "AUDIT_MODEL_URL", "no key is set"),
        ({"provider": "openai"}, None, "OPENAI_API_KEY is not set"),
        ({"histroy": 3}, None, "did you mean 'history'"),
    ],
)
def test_bad_settings_are_refused(tmp_path, audit, server, monkeypatch, settings, unset, message):
    if unset:
        monkeypatch.delenv(unset)
    declaration = declare_live(tmp_path, MODEL, {"settings": settings})
    refusal = audit("run", declaration, "--runs", tmp_path / "runs")
    assert (refusal.code, message in refusal.err) == (2, True)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("entry", SHIPPED, ids=lambda entry: entry["name"])
def test_each_offered_agent_is_given_what_it_needs(tmp_path, entry):
    declared = {key: entry[key] for key in ("sees", "assistance", "budget")}
    (experiment,) = load_variants(declare_live(tmp_path, entry["module"], **declared))
    assert experiment.declaration.agent["module"].endswith(entry["name"])
