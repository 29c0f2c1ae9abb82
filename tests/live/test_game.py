import errno
import io
import json
import os
import random
import time

import pytest
from PIL import Image

from audit.base.errors import EvidenceError
from audit.base.hashing import sha256
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.steps import decode
from audit.live.game.reader import TraceReader
from audit.live.game.refusals import Refusal
from audit.record.checkpoint import read_checkpoint
from tests.live.games import GAME, WALKTHROUGH, create, opened, press, standings

KEY = "sk-or-v1-" + sha256(b"a key")


@pytest.fixture
def game(tmp_path):
    with opened(create(tmp_path)) as live:
        yield live


def refused(game, call, *arguments, **asked):
    """The code of a refusal that changed nothing."""
    before = game.state()
    with pytest.raises(Refusal) as refusal:
        call(*arguments, **asked)
    assert game.state() == before
    assert refusal.value.hint
    return refusal.value.code


def test_a_game_is_its_steps_and_nothing_else(game):
    steps = [{"wait": 100}, {"button": "START"}, {"button": "select", "hold": 5, "release": 7}]
    state = game.play(steps)["state"]
    console = Console(GAME)
    console.follow(decode("0+100:. 2+2:S 5+7:E"))
    assert state["screen_sha256"] == console.emulator.screen_sha256()
    assert (state["frame"], state["recent_actions"]) == (116, ["start", "select"])
    assert game.summary()["actions"] == 2
    picture = Image.open(io.BytesIO(game.screenshot()))
    assert picture.tobytes() == console.emulator.screen[:, :, :3].tobytes()


@pytest.mark.parametrize(
    "step",
    [
        {"button": "x"},
        {"button": 5},
        {"button": "a", "hold": 0},
        {"button": "a", "release": 601},
        {"button": "a", "wait": 1},
        {"wait": True},
        {"wait": 1.5},
        {},
        "a",
    ],
)
def test_one_bad_step_refuses_the_whole_sequence(game, step):
    assert refused(game, game.play, [{"button": "a"}, step]) == "invalid"


def test_sizes_are_limited(game):
    deep = []
    for _ in range(70):
        deep = [deep]
    assert refused(game, game.play, [{"wait": 1}] * 501) == "invalid"
    assert refused(game, game.play, [{"wait": 3600}] * 11) == "invalid"
    assert refused(game, game.emit, "note", {"text": "x" * 2**20}) == "too_large"
    assert refused(game, game.remember, "x" * 2**22) == "too_large"
    for value in (deep, float("nan"), b"bytes"):
        assert refused(game, game.emit, "note", {"value": value}) == "invalid"
    assert refused(game, game.emit, "milestone", {}) == "invalid"
    assert refused(game, game.emit, "model_call", {"cost": -1}) == "invalid"
    assert refused(game, game.save, "../outside", shared=True) == "invalid"


@pytest.mark.parametrize(
    ("sees", "keys"),
    [
        ([], set()),
        (["pixels"], {"screen_sha256"}),
        (["position"], {"started", "map", "position"}),
        (["health", "badges"], {"started", "pokemon", "badges"}),
    ],
)
def test_state_goes_only_as_far_as_sees(tmp_path, sees, keys):
    with opened(create(tmp_path, sees=sees, assistance=[])) as game:
        state = game.play(WALKTHROUGH[:22])["state"]
        assert state.keys() == {"seq", "branch", "frame"} | keys
        assert refused(game, game.load, "bedroom") == "forbidden"
        if "pixels" not in sees:
            assert refused(game, game.screenshot) == "forbidden"


def test_the_whole_quest_is_discovered_and_every_screen_plays_again(tmp_path, audit):
    folder, seen = create(tmp_path), {}
    with opened(folder) as game:
        for step in WALKTHROUGH:
            state = game.play([step])["state"]
            seen[state["seq"]] = state
        assert game.summary()["milestones"] == list(GAME.profile.milestones)
        assert state["badges"] == [0]
        assert state["pokemon"][0].keys() == {"species", "level", "hp", "max_hp"}
        game.close("done")
    recording = TraceReader(folder, lambda profile: GAME)
    for seq in random.Random(1).sample(sorted(seen), 60):
        assert recording.state(seq) == seen[seq]
    assert audit("verify", folder.path, "--replay").code == 0


def test_memory_goes_back_with_the_game(game):
    assert game.load("bedroom")["state"]["map"] == 38
    ends, history = [], []
    for number in range(70):
        game.begin_turn("walk")
        press(game, ("left", "right")[number % 2])
        history.append({"z": number, "a": sha256(bytes(number))})
        ends.append((game.end_turn(memory=history)["seq"], game.state(), json.dumps(history)))
    for seq, state, memory in (ends[66], ends[3], ends[69]):
        back = game.rewind(seq)
        assert json.dumps(back["memory"]) == json.dumps(game.memory()["memory"]) == memory
        assert back["state"] | {"seq": seq, "branch": 1} == state
    assert game.load("bedroom")["memory"] is None
    stored = [len(line) for line in game.recording.folder.open_ledger() if b'"zstd"' in line]
    assert sorted(stored)[-3] < 500 < len(memory) / 10


def test_a_save_binds_the_memory_into_a_checkpoint(game):
    press(game, "a")
    game.introduce({"name": "scout", "prompt": "Explore."})
    game.save("here", memory={"plan": "north"})
    folder = game.recording.folder
    files = read_checkpoint(folder.checkpoint(folder.summary()["checkpoint"]))
    assert json.loads(files["memory.json"]) == {"plan": "north"}
    assert json.loads(files["agent.json"])["prompt"] == "Explore."
    game.remember("later")
    assert game.load("here")["memory"] == {"plan": "north"}


def test_saves_are_looked_for_in_the_run_and_then_shared(tmp_path):
    with opened(create(tmp_path)) as first, opened(create(tmp_path, "seed-2")) as second:
        there = first.play(WALKTHROUGH[:30])["state"]
        first.save("spot", shared=True, memory=["notes"])
        first.save("private")
        assert refused(second, second.load, "private") == "not_found"
        loaded = second.load("spot")
        assert loaded["memory"] == ["notes"]
        assert loaded["state"] | {"seq": there["seq"], "branch": 0} == there
        assert standings(second.summary())["no_scripted_play"] == "refuted"
        press(second, "b")
        second.save("spot")
        assert second.load("spot")["state"]["frame"] == there["frame"] + 4
        next((tmp_path / "runs" / ".saves").rglob("spot.json")).rename(tmp_path / "moved")
        first.save("broken", shared=True)
        next((tmp_path / "runs" / ".saves").rglob("broken.json")).write_text("{")
        assert refused(second, second.load, "broken") == "conflict"


def test_a_rewind_refuses_what_the_agent_decided_before_it(game):
    mark = press(game, "a")["seq"]
    game.begin_turn(branch=0)
    game.rewind(mark, "retry")
    assert game.recording.turn(1)["status"] == "aborted"
    assert refused(game, press, game, "b", branch=0) == "rewound"
    assert refused(game, game.remember, "stale", branch=0) == "rewound"
    game.emit("model_call", {"cost": 0.5}, branch=0)
    press(game, "b", branch=game.memory()["branch"])
    game.rewind(0)
    tree = [(b["kind"], b["parent"], b["name"], b["actions"]) for b in game.recording.branches()]
    assert tree == [("start", None, None, 1), ("branch", 0, "retry", 1), ("rewind", 0, None, 0)]
    assert game.summary()["usage"]["cost"] == 0.5


def test_a_pause_holds_the_agent_and_not_a_person(game):
    game.set_paused(True)
    assert refused(game, press, game, "a") == "paused"
    assert standings(game.summary())["no_human_action"] == "declared only"
    press(game, "a", by="human")
    assert standings(game.summary())["no_human_action"] == "refuted"
    game.set_paused(False)
    with pytest.raises(Refusal, match="a person has played"):
        press(game, "a")
    assert press(game, "a")["state"]["frame"] == 8


def test_after_a_persons_press_the_agent_must_look_or_begin_its_turn_anew(game):
    press(game, "a", by="human")
    game.state()
    game.begin_turn(branch=0)
    press(game, "b", by="human")
    assert game.recording.turn(1)["status"] == "aborted"
    for _ in range(2):
        game.state()
        assert refused(game, press, game, "a", branch=0) == "rewound"
    game.memory()
    assert press(game, "a", branch=0)["state"]["frame"] == 12


def test_an_answer_that_comes_after_its_call_was_given_up_counts_once(game):
    game.emit("model_call_started", {"call": "one", "model": "m"})
    game.abandon_work("it seemed gone")
    assert game.summary()["usage"]["cost"] is None
    game.emit("model_call", {"call": "one", "cost": 0.5})
    usage = game.summary()["usage"]
    assert (usage["calls"], usage["abandoned"], usage["cost"]) == (1, 0, 0.5)


@pytest.mark.parametrize(
    ("budget", "call", "reason"),
    [
        ({"model_calls": 2}, {"error": "timed out"}, "model calls budget"),
        ({"tokens": 20}, {"input_tokens": 7, "output_tokens": 3}, "tokens budget"),
        ({"cost": 0.3}, {"cost": 0.15}, "cost budget"),
    ],
)
def test_a_models_budget_ends_play(tmp_path, budget, call, reason):
    with opened(create(tmp_path, budget={"actions": 9} | budget)) as game:
        game.begin_turn()
        assert [game.emit("model_call", call)["over"] for _ in "12"] == [None, reason]
        assert refused(game, press, game, "a") == "over"
        assert game.end_turn()["over"] == reason


def test_an_unknown_cost_stays_unknown_and_cannot_keep_a_budget(tmp_path):
    with opened(create(tmp_path, budget={"actions": 9, "cost": 5})) as game:
        game.emit("model_call", {"cost": 0.25})
        assert game.emit("model_call", {"status": "error"})["over"] is None
        assert game.emit("model_call", {"status": "empty"})["over"] == "cost unknown"
        usage = game.summary()["usage"]
        assert (usage["cost"], usage["known_cost"], usage["errors"]) == (None, 0.25, 1)


def test_actions_and_minutes_end_play(tmp_path):
    with opened(create(tmp_path, budget={"actions": 2})) as game:
        assert refused(game, press, game, "a", "a", "a") == "conflict"
        assert press(game, "a", "a")["over"] == "actions budget"
    with opened(create(tmp_path, "seed-2", budget={"minutes": 1e-9})) as game:
        assert game.control()["reason"] == "time budget"


def test_keys_never_reach_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", 'plain "quoted" word')
    folder = create(tmp_path)
    with opened(folder, secrets=["the-games-token"]) as game:
        said = f'{KEY}\nplain "quoted" word, the-games-token'
        game.begin_turn(said)
        event = game.emit(
            "model_call", {"raw": [{KEY: said}], "image": "data:image/png;base64," + "A" * 99}
        )
        game.end_turn("error", said, memory={"said": said})
        game.save("after", shared=True)
        clean = "(withheld)\n(withheld), (withheld)"
        assert event["payload"] == {"raw": [{"(withheld)": clean}], "image": "(image)"}
        assert game.memory()["memory"] == {"said": clean}
    written = b"".join(p.read_bytes() for p in (tmp_path / "runs").rglob("*") if p.is_file())
    assert not any(word.encode() in written for word in (KEY, "quoted", "games-token"))


def test_a_dead_game_goes_on_from_its_last_line(tmp_path, audit):
    folder = create(tmp_path)
    with opened(folder) as game:
        game.play(WALKTHROUGH[:20])
        game.remember({"seen": 1})
        game.begin_turn()
        answer = press(game, "down", key="k")
    with (folder.path / "ledger.jsonl").open("ab") as ledger:
        ledger.write(b'{"hash":"torn')
    with opened(folder) as game:
        assert press(game, "down", key="k") == answer
        assert refused(game, press, game, "up", key="k") == "conflict"
        assert game.state() | {"seq": answer["seq"]} == answer["state"]
        assert game.memory()["memory"] == {"seen": 1}
        assert game.recording.turn(1)["status"] == "aborted"
        game.close("done")
    assert (folder.summary()["actions"], folder.summary()["observed_actions"]) == (21, 21)
    assert audit("verify", folder.path, "--replay").code == 0


def test_a_milestone_that_a_kill_left_unjudged_is_admitted_on_resuming(tmp_path):
    folder = create(tmp_path)
    with opened(folder) as game:
        seal = (folder.path / "seal.json").read_bytes()
        game.play(WALKTHROUGH[:30])
        found = game.summary()["milestones"]
    lines = (folder.path / "ledger.jsonl").read_bytes().splitlines(keepends=True)
    (folder.path / "ledger.jsonl").write_bytes(b"".join(lines[:3]))
    (folder.path / "seal.json").write_bytes(seal)
    with opened(folder) as game:
        assert game.summary()["milestones"] == found != []


def test_changed_source_refuses_a_resume(tmp_path):
    (tmp_path / "prompt.txt").write_text("Explore.")
    folder = create(tmp_path, source=["prompt.txt"])
    with opened(folder) as game:
        game.suspend("for now")
    (tmp_path / "prompt.txt").write_text("Cheat.")
    with pytest.raises(EvidenceError, match=r"prompt\.txt was changed"), opened(folder):
        pass


def test_a_full_disk_refuses_a_press_and_plays_no_frame(game, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    game.load("bedroom")
    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", full)
        assert refused(game, press, game, "down", "down") == "storage"
        assert refused(game, game.rewind, 0) == "storage"
    answer = press(game, "left")
    assert answer["state"] == game.recording.state(answer["seq"])


def test_a_checkpoint_that_was_cut_short_does_not_block_the_next(tmp_path, audit):
    folder = create(tmp_path)
    folder.checkpoint(0).mkdir(parents=True)
    (folder.checkpoint(0) / "debris").touch()
    with opened(folder) as game:
        game.close("done")
    assert audit("verify", folder.path).code == 0


def test_a_pause_stops_the_clock(game, monkeypatch):
    press(game, "a")
    game.set_paused(True)
    monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 3600)
    game.set_paused(False)
    assert game.summary()["seconds"] < 3600


def test_a_pause_is_no_landmark(game):
    for _ in range(2):
        press(game, "a")
        game.set_paused(True)
        game.set_paused(False)
    assert game.recording.history.checkpoints_written == 3
    assert [each["name"] for each in game.recording.landmarks()] == ["checkpoint 0"]


def test_events_and_turns_are_paged_by_number(game):
    for number in range(1, 8):
        game.begin_turn(f"goal {number}")
        game.emit("decision" if number % 3 else "warning", {"n": number})
        game.end_turn()
    recording, seen = game.recording, []
    while (page := recording.events(len(seen), 5))["events"]:
        seen += page["events"]
        assert page["more"] == (len(seen) < page["last_seq"])
    assert [event["seq"] for event in seen] == list(range(1, 23))
    assert [e["turn"] for e in recording.events(0, 9, ["warning"])["events"]] == [3, 6]

    def numbers(*arguments):
        return [turn["number"] for turn in recording.turns(*arguments)["turns"]]

    assert (numbers(2, None, 3), numbers(0, 7, 2)) == ([3, 4, 5], [5, 6])
    assert numbers(0, None, 9, ["warning"]) == [3, 6]
