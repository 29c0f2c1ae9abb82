import json
import signal
import sys
import threading

import pytest

from audit.exams.labels import labels
from audit.exams.run_record import read_record
from audit.live.agents import MinimalAgent
from audit.live.sdk.configuration import card, configure
from audit.record.checkpoint import read_checkpoint
from audit.record.folder import one_run
from tests.live.models import (
    KEY,
    declare_live,
    declare_own,
    events,
    fails,
    holders,
    payloads,
    says,
    write_agent,
)
from tests.runs import ending, execute, forge, launch, until

MINIMAL = "audit.live.agents.minimal"
WALKER = """
    sees = ["position"]
    steps = 0

    def run(self):
        SEEN.append(self)
        assert (len(SEEN), self.steps) == (1, 0), "something was carried over"
        while not self.should_stop():
            state, self.steps = self.state(), self.steps + 1
            assert state.keys() == {"seq", "branch", "frame", "started", "map", "position"}
            if not state["started"]:
                self.sequence([{"wait": 10}, "select", "start"])
            elif state["map"] != 38:
                return
            else:
                assert self.save_state("bedroom-door") != self.resumed
                x, y = state["position"].values()
                self.press("up" if x == 8 and y > 1 else "right")

    def serialize_history(self):
        return {"steps": self.steps}

    def restore_history(self, data):
        self.steps = data["steps"]
"""
ASKER = """
    def prepare(self):
        import os
        self.model, self.prompt = os.environ["MINE"], f"as {os.environ['MINE']}"
        config = LLMProviderConfig(base_url=self.settings["base_url"], api_key=%r)
        self.client = LLMClient(config, Retries(0))

    def run(self):
        print("to the terminal")
        if not self.resumed:
            self.sequence([{"wait": 100}, "start"])
        while True:
            try:
                asked = [user_message(self.prompt)]
                self.sequence(self.client.chat(asked, self.model, parse=parse_buttons).parsed)
            except LLMError:
                pass
""".replace("%r", f"{KEY[:9]!r} + {KEY[9:]!r}")


def asker(home, model, per_attempt=None, **budget):
    agent = {"settings": {"base_url": model.url}, "per_attempt": per_attempt or {}}
    return declare_own(home, ASKER, agent, budget={"actions": 500, **budget}, sees=[])


def run(audit, declaration):
    return audit("run", declaration, "--runs", declaration.parent / "runs", "--json")


def test_an_agent_is_competent_and_has_not_learned(tmp_path, audit):
    exams = {"attempts": 3, "shorten": 100}
    threads = threading.active_count()
    folder = execute(declare_own(tmp_path, WALKER, sees=["position"], exams=exams))
    record = read_record(folder)
    grade = record.grades(record.final)[1]
    assert (record.reason, grade.skill, grade.earned) == ("the agent finished", "downstairs", True)
    assert grade.passes.keys() == {"policy", "chance", "rote", "blind"}
    assert [claim for claim, holds in folder.summary()["claims"].items() if holds] == ["discovery"]
    assert record.final.usage["crashed"] == 0 < record.final.usage["refused"]
    until(lambda: threading.active_count() <= threads)
    files = read_checkpoint(folder.checkpoint(folder.summary()["checkpoint"]))
    assert json.loads(files["memory.json"]) == {"steps": len(events(folder, "action")) + 1}
    assert audit("exam", folder.path, "--json").json["sitting"] == {"number": 1, "kind": "further"}

    write_agent(tmp_path, "\n    raise SystemExit('it was imported')")
    refusal = audit("exam", folder.path)
    assert (refusal.code, "not here as they were" in refusal.err) == (1, True)
    checked = audit("verify", folder.path, "--reexamine", "--replay-training", "--json").json
    standings = {name: level["standing"] for name, level in checked["levels"].items()}
    assert (standings["replayed"], standings["re-examined"]) == ("passed", "inconclusive")

    def shorten_chance(entries):
        sitting = next(entry for entry in entries if entry["type"] == "sitting")
        failed = next(a for a in sitting["attempts"] if a["player"] == "chance" and not a["passed"])
        failed["steps"] = failed["steps"][:-1]

    forge(folder, shorten_chance)
    assert "given up early" in audit("verify", folder.path).out


def test_a_stopped_run_goes_on_with_its_memory_and_ends_the_same(tmp_path, audit):
    declaration = declare_live(tmp_path, MINIMAL, budget={"actions": 60})
    whole = execute(declaration, tmp_path / "whole")
    folder = execute(declaration, stop_at=25)
    assert folder.summary()["status"] == "stopped"
    assert audit("resume", folder.path, "--checkpoint", 0).code == 2
    assert "no stored policy" in audit("eval", folder.path).err
    assert audit("resume", folder.path).code == 0
    assert ending(folder) == ending(whole)
    fork = audit("resume", folder.path, "--fork", "--set", "budget.actions=70", "--json")
    assert fork.json["runs"][0]["actions"] == 70


def test_a_killed_run_loses_no_press_and_can_be_closed(tmp_path, audit):
    source = """
        def run(self):
            with self.turn():
                self.sequence([{"wait": 100}, "start", "up"])
                if not self.resumed or self.seed == 1:
                    open(self.settings["mark"], "w").close()
                    __import__("time").sleep(600)
    """
    declaration = declare_own(tmp_path, source, {"settings": {"mark": str(tmp_path / "mark")}})
    with launch("run", declaration, "--runs", tmp_path / "runs") as process:
        until((tmp_path / "mark").exists)
        process.send_signal(signal.SIGKILL)
    folder = one_run(tmp_path / "runs")
    (closed,) = audit("exam", folder.path, "--final", "--json").json["runs"]
    assert (closed["status"], closed["actions"], closed["milestones"]) == (
        "finished",
        2,
        ["started"],
    )
    assert [each["status"] for each in payloads(folder, "turn_finished")] == ["aborted"]
    assert audit("verify", folder.path, "--replay").code == 0


@pytest.mark.parametrize(
    ("budget", "reason"),
    [
        ({"model_calls": 3}, "model calls budget"),
        ({"tokens": 300}, "tokens budget"),
        ({"cost": 0.005}, "cost budget"),
    ],
)
def test_a_limit_stops_the_run_and_bounds_its_sitting(tmp_path, audit, model, budget, reason):
    model.answer(says(""), says("jump"), says("a"))
    (summary,) = run(audit, asker(tmp_path, model, {"cost": 0.001}, **budget)).json["runs"]
    usage = read_record(one_run(tmp_path / "runs")).tally.usage
    assert (payloads(one_run(tmp_path / "runs"), "lifecycle")[0]["detail"], summary["actions"]) == (
        reason,
        1,
    )
    assert (usage.calls, usage.empty, usage.unparsable, usage.tokens) == (3, 1, 1, 330)
    assert 0 < len(model.requests) - 3 <= 4


def test_exams_freeze_the_prompt_and_count_and_limit_calls(tmp_path, audit, model, monkeypatch):
    folder = execute(asker(tmp_path, model, {"model_calls": 3}, model_calls=2))
    monkeypatch.setenv("MINE", "second")
    model.answer(says("noop"))
    assert "model calls: 12; tokens: 1,320; cost: $0.0240" in audit("exam", folder.path).err
    asked = {(each["model"], each["messages"][0]["content"]) for each in model.requests}
    assert asked == {("first", "as first")}
    record = read_record(folder)
    assert {a.steps for a in record.final.attempts if a.player == "policy"} == {"2+2:..."}
    refuted = {(each.key, each.phase) for each in labels(record) if each.standing == "refuted"}
    assert {("no_online_model", "training"), ("no_online_model", "exams")} <= refuted

    assert audit("publish", folder.path, "--out", tmp_path / "bundle").code == 0
    verified = audit("verify", tmp_path / "bundle", "--replay")
    assert (verified.code, "looser: 1 attempt, where" in verified.out) == (0, True)
    assert not holders(tmp_path / "bundle", model.url)


def test_a_prompt_that_was_empty_is_frozen_too():
    played, examined = MinimalAgent(), MinimalAgent()
    examined.model, examined.prompt, examined.settings = "larger", "go right", {"route": "up"}
    configure(examined, {}, ["pixels"], [], 1, card(played))
    assert (examined.model, examined.prompt, examined.settings) == ("", "", {})


def test_an_outage_costs_no_attempt_and_nonsense_presses_nothing(tmp_path, audit, model):
    model.answer(says("a"), fails(401, f"{KEY} is wrong"))
    failed = run(audit, asker(tmp_path, model, {"model_calls": 50}, model_calls=1))
    folder = one_run(tmp_path / "runs")
    assert (failed.code, failed.json["runs"][0]["reason"]) == (1, "a model call failed")
    assert (len(model.requests), read_record(folder).sittings) == (2, ())
    assert KEY not in failed.err
    assert not holders(folder.path, KEY)

    model.answer(says("the answer is up"))
    assert audit("resume", folder.path).code == 0
    final = read_record(folder).final
    assert {a.steps for a in final.attempts if a.player in ("policy", "blind")} == {""}
    assert final.usage["unparsable"] == len(model.requests) == 4 * 8


def test_an_agents_error_fails_the_run_and_holds_no_key(tmp_path, audit):
    source = f"""
        def run(self):
            key = {KEY[:5]!r} + {KEY[5:]!r}
            LLMProviderConfig(base_url="http://127.0.0.1", api_key=key)
            if not self.resumed:
                self.sequence([{{"wait": 100}}, "start"])
            with self.turn(key):
                self.emit("note", {{"key": key}})
                raise KeyError(key)
    """
    failed, folder = run(audit, declare_own(tmp_path, source)), one_run(tmp_path / "runs")
    assert (failed.code, "my_agent.py" in failed.err, "Traceback" in failed.err) == (1, True, False)
    assert payloads(folder, "turn_finished")[0]["error"] == "KeyError: '(withheld)'"
    assert "raise KeyError(key)" in (folder.unsealed / "error.log").read_text()
    assert "an error of the agent's: 4" in audit("exam", folder.path, "--final").err
    assert not holders(folder.path, KEY)


def test_a_load_takes_the_memory_back(tmp_path):
    source = """
        notes = ()

        def run(self):
            if self.resumed:
                return
            self.notes = ["title"]
            self.load_state("bedroom")
            import helper
            self.notes += [helper.WORD]
            self.save_state("here")
            before = self.screenshot(self.settings["shot"]).read_bytes()
            self.notes += ["later"]
            self.press("UP", hold=3)
            moved = self.screenshot_bytes() != before
            self.load_state("here")
            self.emit("found", {"notes": self.notes, "moved": moved})
            self.emit("found", {"back": self.screenshot_bytes() == before})

        def serialize_history(self):
            return list(self.notes)

        def restore_history(self, data):
            self.notes = data
    """
    (tmp_path / "helper.py").write_text("WORD = 'bedroom'")
    agent = {"settings": {"shot": str(tmp_path / "new" / "shot.png")}}
    folder = execute(declare_own(tmp_path, source, agent, assistance=["restores"]))
    assert payloads(folder, "found") == [{"notes": ["bedroom"], "moved": True}, {"back": True}]
    bound = folder.read_history().start["binding"]["source"]["files"]
    assert {"./my_agent.py", "./helper.py"} <= bound.keys()
    assert "helper" not in sys.modules


def test_a_resumed_agent_does_not_repeat_its_opening_load(tmp_path, audit):
    source = """
        def run(self):
            loads = [self.load_state("bedroom")]
            x = self.press("right")["position"]["x"]
            if self.resumed:
                loads.append(self.load_state("bedroom"))
            self.emit("found", {"loads": loads, "x": x})
            if not self.resumed:
                raise OSError
    """
    declaration = declare_own(tmp_path, source, assistance=["restores"], sees=["position"])
    assert "OSError" in run(audit, declaration).err
    folder = one_run(tmp_path / "runs")
    assert audit("resume", folder.path).code == 0
    assert payloads(folder, "found") == [
        {"loads": [True], "x": 4},
        {"loads": [False, True], "x": 5},
    ]


def test_an_edit_during_a_sitting_drops_it(tmp_path, audit):
    source = """
        def run(self):
            if self.resumed:
                with open(__file__, "a") as file:
                    file.write("# a note for the next attempt")
            self.sequence([{"wait": 100}, "start"])
    """
    failed = run(audit, declare_own(tmp_path, source))
    assert (failed.code, "not here as they were" in failed.err) == (1, True)
    assert read_record(one_run(tmp_path / "runs")).sittings == ()


def test_an_installed_agent_is_bound_too(tmp_path, audit, monkeypatch):
    package = tmp_path / "site" / "installed_agents"
    package.mkdir(parents=True)
    write_agent(package, "\n    def run(self): self.press('a')")
    with (package / "my_agent.py").open("a") as file:
        file.write("\nMine().serve('not an address')")  # which importing must pass over
    monkeypatch.syspath_prepend(package.parent)
    folder = execute(declare_live(tmp_path, "installed_agents.my_agent:Mine"))
    (package / "prompts.py").write_text("")
    assert "not here as they were" in audit("exam", folder.path).err


@pytest.mark.parametrize(
    ("source", "agent", "message"),
    [
        ("pass", {}, "no agent that can run"),
        ("def run(self): ...\nsees = ['map']", {}, "sight 'map'"),
        ("def run(self): ...\nassistance = 'restores'", {}, "assistance 'restores'"),
        ("def run(self: ...", {}, "not valid Python"),
        ("import nowhere_to_be_found", {}, "cannot import the agent my_agent:"),
        ("1 / 0", {}, "ZeroDivisionError"),
        ("def run(self): ...\ndef __init__(self): self.state()", {}, "not in a game"),
        ("pass", {"module": "my_agnet"}, "no file my_agnet.py"),
        ("pass", {"module": "my-agent.py"}, "hyphen"),
        ("pass", {"module": "my_agent:Min"}, "did you mean 'Mine'"),
        ("pass", {"settings": {"llm": {"api_key": KEY}}}, "a key here would be recorded"),
    ],
)
def test_a_bad_agent_is_refused_before_there_is_a_run(tmp_path, audit, source, agent, message):
    refusal = run(audit, declare_own(tmp_path, f"\n{source}", agent))
    assert (refusal.code, message in refusal.err, "hint:" in refusal.err) == (2, True, True)
    assert KEY not in refusal.err
    assert not (tmp_path / "runs").exists()
