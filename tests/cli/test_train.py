"""`audit train` and `audit eval`."""

import shutil
from pathlib import Path

import pytest

from audit.exams.statistics import wilson
from audit.record.folder import RunFolder
from audit.studies.variants import load_variants
from tests.envs import samples
from tests.kanto.relays import dead_relay, relay
from tests.runs import TINY_PPO, declare, ending, execute, until

pytest.importorskip("torch")

SMALL = {"name": "small", "agent": TINY_PPO | {"lanes": 2}, "reward": "default"}
SMALL["exams"] = {"attempts": 1, "shorten": 0}
TRAIN = ("train", "--session", "small")
OWN_REWARD = """
class Mine:
    def reset(self): pass
    def calculate(self, state, prev): return state.step_count
    def get_info(self): return {}
"""


def small_session(folder):
    """A session whose declaration was edited down to a tiny network."""
    return declare(folder / "experiments" / "small", "ppo", 160, **SMALL)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return execute(small_session(tmp_path_factory.mktemp("trained")))


def the_run(result):
    assert result.code == 0, result.err
    [run] = result.json["runs"]
    return run


def ending_of(result):
    return ending(RunFolder(Path(the_run(result)["path"])))


def test_it_writes_an_ordinary_declaration_and_runs_it(audit, tmp_path):
    Path("game.gb").write_bytes(samples.practice().rom)
    Path("mine.py").write_text(OWN_REWARD)
    flags = "train game.gb --envs 2 --steps 4 --session first --reward mine:Mine --seed 7 --json"
    run = the_run(audit(*flags.split()))
    assert (run["status"], run["actions"], run["seed"]) == ("finished", 4, 7)
    values = load_variants(Path("experiments/first"))[0].declaration.as_json()
    assert (values["game"], values["agent"]["lanes"]) == ("practice", 2)
    assert (values["reward"], values["source"]) == ("../../mine:Mine", ["../../mine.py"])
    assert the_run(audit(*flags.split())) == run
    assert the_run(audit("run", "experiments/first", "--json")) == run
    assert audit("verify", run["path"]).code == 0


def test_repeating_it_resumes_exactly(audit, tmp_path, trained):
    stopped = execute(small_session(tmp_path), Path("runs"), stop_at=60)
    assert stopped.summary()["status"] == "stopped"
    result = audit(*TRAIN, "--envs", 2, "--steps", 160, "--reward", "default", "--json")
    assert the_run(result)["path"] == str(stopped.path)
    assert ending_of(result) == ending(trained)


def test_more_steps_go_on_in_a_fork_and_another_seed_is_another_run(audit, tmp_path):
    small_session(tmp_path)
    first = the_run(audit(*TRAIN, "--steps", 16, "--json"))
    longer = audit(*TRAIN, "--steps", 32, "--json")
    assert "from 16 to 32 actions in a fork" in longer.err
    assert (the_run(longer)["path"], the_run(longer)["actions"]) == (f"{first['path']}-fork-1", 32)
    again = audit(*TRAIN, "--json")
    assert (the_run(again), "give more --steps" in again.err) == (the_run(longer), True)
    assert the_run(audit(*TRAIN, "--steps", 16, "--json")) == first
    fewer = audit(*TRAIN, "--steps", 20)
    assert (fewer.code, "already played 32 actions" in fewer.err) == (2, True)
    other = the_run(audit(*TRAIN, "--seed", 2, "--steps", 4, "--json"))
    assert (other["seed"], other["actions"]) == (2, 4)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--session small --envs 3 --reward exploration", "with --envs 2 and --reward default"),
        ("--session small --game pokemon-red", "declared with the game practice"),
        ("--session small other.gb", "is not the ROM of Glowmoss"),
        ("--session ../up", "cannot be a session's name"),
        ("other.gb", "is not the ROM of a shipped game"),
        ("missing.gb", "cannot read"),
        ("--reward explore", "did you mean 'exploration'"),
        ("--reward yours:Mine", "no file yours.py"),
        ("--reward mine:Mien", "did you mean 'Mine'"),
        ("--reward broken:Mine", "broken.py is not valid Python"),
        ("--envs 0", "--envs"),
        ("--stream --stream-url 127.0.0.1:1", "not a WebSocket address"),
        ("--stream --stream-url ws://127.0.0.1:1 --stream-color blue", "not a colour"),
    ],
)
def test_a_refusal_is_explained_and_leaves_nothing_behind(audit, tmp_path, flags, said):
    small_session(tmp_path)
    Path("other.gb").write_bytes(samples.cartridge(samples.HANG))
    Path("mine.py").write_text(OWN_REWARD)
    Path("broken.py").write_text("class Mine(")
    before = set(tmp_path.rglob("*"))
    result = audit("train", *flags.split())
    assert (result.code, result.out) == (2, "")
    assert said in result.err
    assert "\nhint: " in result.err
    assert set(tmp_path.rglob("*")) == before


def test_a_stream_carries_each_lane_and_changes_nothing(audit, tmp_path, trained):
    small_session(tmp_path)
    with relay() as heard:
        flags = f"--stream --stream-url {heard.url} --stream-user red --stream-color #00ff00"
        result = audit(*TRAIN, *flags.split(), "--json")
        until(lambda: len({each["metadata"]["env_id"] for each in heard.messages}) == 2)
    assert ending_of(result) == ending(trained)
    names = {(each["metadata"]["user"], each["metadata"]["color"]) for each in heard.messages}
    assert names == {("red_1", "#00ff00"), ("red_2", "#00ff00")}
    assert {tuple(each["coords"][0]) for each in heard.messages} == {(3, 6, 38)}


def test_a_dead_relay_stops_nothing(audit, tmp_path, trained):
    small_session(tmp_path)
    with dead_relay() as nobody:
        result = audit(*TRAIN, "--stream", "--stream-url", nobody.url, "--json")
    assert ending_of(result) == ending(trained)
    assert "sent 0 of" in result.err


def test_the_stream_is_off_unless_asked_for(audit, tmp_path):
    small_session(tmp_path)
    with relay() as heard:
        result = audit(*TRAIN, "--stream-url", heard.url)
    assert (result.code, heard.messages) == (0, [])
    assert "nothing is streamed without --stream" in result.err


def test_eval_plays_differently_seeded_episodes_and_changes_nothing(audit, trained):
    before = (trained.path / "ledger.jsonl").read_bytes()
    report = audit("eval", trained.path, "--episodes", 5, "--json").json
    episodes, started = report["episodes"], report["milestones"][0]
    assert (report["exam"], report["steps"], report["actions"]) == (False, 50, 160)
    assert report["model_sha256"] == trained.summary()["model_sha256"]
    assert len({(each["idle"], str(each["reached"])) for each in episodes}) == 5
    assert started["episodes"] == sum("started" in each["reached"] for each in episodes) > 0
    assert started["interval"] == list(wilson(started["episodes"], 5))
    model = Path(report["checkpoint"], "model.safetensors")
    assert audit("eval", model, "--episodes", 5, "--json").json == report
    assert audit("eval", model, "--episodes", 5, "--seed", 2, "--json").json != report
    assert (trained.path / "ledger.jsonl").read_bytes() == before


def test_eval_shows_an_earlier_checkpoint_and_says_that_it_is_no_exam(audit, trained, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    result = audit("eval", trained.checkpoint(0), "--episodes", 2, "--steps", 3, "--render")
    assert result.code == 0
    for words in ("after 0 actions", "95% interval", "This is no exam"):
        assert words in result.out


def test_eval_refuses_what_it_cannot_play(audit, trained, tmp_path):
    run = RunFolder(shutil.copytree(trained.path, Path("run")))
    shutil.copytree(run.checkpoint(0), "stray")
    (run.checkpoint(0) / "model.safetensors").write_bytes(b"changed")
    Path("other.gb").write_bytes(samples.cartridge(samples.HANG))
    script = execute(declare(tmp_path / "script", "script", 5))
    for arguments, code, said in (
        (["missing"], 2, "does not exist"),
        (["stray"], 2, "not a checkpoint inside its run"),
        ([run.checkpoint(99)], 2, "no sealed checkpoint"),
        ([run.checkpoint(0)], 1, "is damaged"),
        ([run.path, "other.gb"], 2, "is not the ROM"),
        ([script.path], 2, "no policy"),
    ):
        result = audit("eval", *arguments)
        assert (result.code, said in result.err) == (code, True), result.err
