"""The built-in loop, a user's own loop and a live game must all be recorded alike."""

import json
from types import SimpleNamespace

import pytest

import audit as toolkit
from audit.envs.gameboy.script import read_script
from audit.envs.gameboy.steps import BUTTONS, LETTERS
from audit.exams.run_record import read_record
from audit.kanto import KantoRedEnv
from audit.record.folder import STOP, RunFolder
from audit.runner import recorder, schedule
from audit.runner.builtin import loop
from tests.live import games
from tests.runs import ROUTE, declare, execute, forge, ledger_entries

TO_THE_START = [LETTERS.index(letter) for letter in read_script(ROUTE)][:21]
EXAMS = {"shorten": 0, "attempts": 1}


def built_in(home, budget):
    return execute(declare(home, "script", budget=budget, exams=EXAMS))


def own_loop(home, budget, episodes=1):
    values = {"agent": {"kind": "external"}, "sees": ["pixels"], "budget": budget, "exams": EXAMS}
    values["checkpoints"] = {"every": 1000}
    with toolkit.start(declare(home, "own", **values), runs=home / "runs") as run:
        env = run.record(KantoRedEnv(sees=["screens"], max_steps=len(TO_THE_START)))
        for _ in range(episodes):
            env.reset()
            for button in TO_THE_START:
                env.step(button)
    return RunFolder(run.path)


def live(home, budget, episodes=1):
    folder = games.create(home, budget=budget, exams=EXAMS)
    with games.opened(folder) as game:
        game.save("start")
        for episode in range(episodes):
            if episode:
                game.load("start")
            games.press(game, *(BUTTONS[button] for button in TO_THE_START))
        game.close(game.end_reason)
    return folder


DRIVERS = pytest.mark.parametrize("driver", [built_in, own_loop, live])


@DRIVERS
def test_a_discovery_is_the_same_skill(driver, tmp_path):
    (skill,) = read_record(driver(tmp_path, {"actions": 21})).skills
    route = games.GAME.profile.timing.spell(read_script(ROUTE))
    assert (skill.key, skill.start) == ("started", "")
    assert games.GAME.profile.read_route(skill.recorded) == route[: skill.replayed]


@DRIVERS
def test_a_discovery_that_overdraws_the_work_does_not_count(driver, tmp_path):
    record = read_record(driver(tmp_path, {"work": 30}))
    assert (record.skills, record.reason) == ((), "work budget")


@pytest.mark.parametrize("driver", [own_loop, live])
@pytest.mark.parametrize(("failures", "rejections", "found"), [(1, 1, ["started"]), (9, 3, [])])
def test_a_rejected_milestone_is_tried_again_but_not_for_ever(
    driver, failures, rejections, found, tmp_path, monkeypatch
):
    admit, fails = recorder.admit, iter([True] * failures)
    monkeypatch.setattr(
        recorder, "admit", lambda *a, **k: None if next(fails, False) else admit(*a, **k)
    )
    record = read_record(driver(tmp_path, {"actions": 1000}, episodes=5))
    assert (record.rejections, record.milestones) == (rejections, found)


@DRIVERS
def test_replaying_training_finds_a_button_that_was_changed(driver, tmp_path, audit):
    folder = driver(tmp_path, {"actions": 21})
    assert audit("verify", folder.path, "--replay-training").code == 0

    def change(entries):
        piece = [entry for entry in entries if entry["type"] == "actions"][-1]["pieces"][-1]
        piece["steps"] = piece["steps"][:-1] + "L"

    forge(folder, change)
    (finding,) = audit("verify", folder.path, "--replay-training", "--json").json["findings"]
    assert "does not have the recorded RAM" in finding["message"]


def test_a_stop_is_heard_in_a_sitting_of_an_own_loop(tmp_path):
    values = {"agent": {"kind": "external"}, "sees": ["pixels"], "exams": EXAMS}
    declaration = json.loads(declare(tmp_path, "own", **values).read_text())
    with toolkit.start(declaration, runs=tmp_path / "runs") as run:
        env = run.record(KantoRedEnv(sees=["screens"]))
        run.track(model=None)
        env.reset()
        for button in TO_THE_START:
            env.step(button)
        run.finish(lambda seen: (run.path / STOP).touch() or 0)
    ended = ledger_entries(RunFolder(run.path))[-1]
    assert (ended["status"], ended["reason"]) == ("stopped", "STOP file")
    assert not (run.path / STOP).exists()


def test_the_clock_does_not_count_a_learners_start_up(tmp_path, monkeypatch):
    clock, make_lanes = SimpleNamespace(now=0.0), loop.Lanes

    def slowly(*arguments):
        clock.now += 1000
        return make_lanes(*arguments)

    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(loop, "Lanes", slowly)
    record = read_record(execute(declare(tmp_path, budget={"actions": 20, "minutes": 1})))
    assert (record.seconds, record.reason) == (0, "actions budget")
