"""What each release stored still opens, and the programs that were written for it still work.

A failure here is a broken promise. Mend the code, and never the sample.
"""

import json
import re
import runpy
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
import torch
from safetensors.numpy import load_file

from audit import AuditError, __version__, load
from audit.agents.families import family, setup_of
from audit.decisions.names import entry_id
from audit.envs.gameboy.profile import load_profile
from audit.exams.run_record import read_record
from audit.record.checkpoint import MODEL, read_checkpoint
from audit.record.folder import RunFolder
from audit.runner.external.state.known import Known
from audit.runner.external.state.restoring import Restorer
from audit.runner.external.stored import Stored
from audit.server.serving import serving
from audit.studies.benchmarks.journal import opened
from audit.studies.variants import load_variants
from audit.tracker.media import read_items
from tests.live.serving import Client

HERE = Path(__file__).parent
SAMPLES = sorted(HERE.glob("*.tar.xz"))
FAMILIES = ["random", "archive", "evolution", "ppo", "curiosity", "recovery", "hindsight"]
FAMILIES += ["curriculum", "imitation", "custom"]


@pytest.fixture(autouse=True, params=SAMPLES, ids=lambda path: path.name)
def sample(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "sample")


since_0_2 = pytest.mark.parametrize("sample", SAMPLES[1:], indirect=True, ids=lambda p: p.name)


def one(pattern):
    (found,) = Path("runs").glob(pattern)
    return found


def newest_checkpoint(run):
    return max(run.glob("checkpoints/*"))


def keeps(now, then):
    """Whether all that was there is the same. A mapping may have gained keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(key in now and keeps(now[key], then[key]) for key in then)
    if isinstance(then, list) and isinstance(now, list):
        return len(now) == len(then) and all(map(keeps, now, then))
    return now == then


def levels(verified):
    assert (verified.code, verified.json["findings"]) == (0, [])
    return {name: level["standing"] for name, level in verified.json["levels"].items()}


def test_this_release_has_a_sample():
    assert HERE / f"{__version__}.tar.xz" in SAMPLES


def test_runs_show_what_they_showed(audit):
    then = json.loads(Path("shown.json").read_text())["runs"]
    for label in (each for run in then for each in run["labels"]):
        if label["standing"] == "declared only":
            del label["why"]  # words that state no finding
    now = {run["path"]: run for run in audit("show", "runs", "--json").json["runs"]}
    assert [run["path"] for run in then if not keeps(now[run["path"]], run)] == []
    assert len(audit("ls", "--json").json["runs"]) == len(then) >= 20
    script, stopped = now[str(one("families-*/script-seed-1"))], now[str(one("pole-*/seed-2"))]
    assert (script["actions"], script["milestones"]) == (21, ["started"])
    assert (stopped["status"], stopped["milestones"]) == ("stopped", ["success"])


def test_runs_verify_replay_and_are_examined_again(audit):
    assert levels(audit("verify", "runs", "--json"))["intact"] == "passed"
    for pattern in ("families-*/*-fork-1", "families-*/imitation-*", "scout-*", "live-*", "pole-*"):
        found = levels(audit("verify", one(pattern), "--replay-training", "--json"))
        assert found["replayed"] == "passed"
    for kind in ("evolution", "hindsight", "ppo"):
        run = one(f"families-*/{kind}-seed-1")
        assert levels(audit("verify", run, "--reexamine", "--json"))["re-examined"] == "passed"
    assert levels(audit("verify", newest_checkpoint(run), "--json"))["intact"] == "passed"
    assert audit("replay", run, "--milestone", "started").code == 0


def test_declarations_and_profiles_mean_what_they_meant():
    for name in ("families", "scout", "pole"):
        variants = {each.variant: each for each in load_variants(Path(f"{name}.yaml"))}
        for run in Path("runs").glob(f"{name}-*/*seed-1"):
            stored = read_record(RunFolder(run))
            now = variants.pop(stored.variant).declaration.as_json()
            assert keeps(now | {"source": []}, stored.declaration.as_json() | {"source": []})
        assert variants == {}
    assert list(load_profile("own-profile.yaml").milestones) == ["started", "downstairs"]


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_checkpoint_loads_and_a_fork_trains_on(audit, kind):
    run = one(f"families-*/{kind}-seed-1")
    parent, files = read_record(RunFolder(run)), read_checkpoint(newest_checkpoint(run))
    if kind != "custom":
        agent = family(parent.declaration.agent)(setup_of(parent.declaration, parent.seed))
        agent.load(files)
        assert agent.save().get(MODEL) == files.get(MODEL)
    forked = audit("resume", run, "--fork", "--set", "budget.actions=112", "--json")
    assert forked.code == 0, forked.err
    child = read_record(RunFolder(Path(forked.json["runs"][0]["path"])))
    assert (child.status, parent.actions, child.actions) == ("finished", 96, 112)
    assert child.skills[: len(parent.skills)] == parent.skills
    assert child.updates >= parent.updates


@since_0_2
def test_a_dagger_checkpoint_loads_too(audit):
    test_a_checkpoint_loads_and_a_fork_trains_on(audit, "dagger")


def test_those_forks_had_an_emulator_to_load_and_one_to_replay():
    runs = one("families-*/archive-seed-1"), one("families-*/ppo-seed-1")
    stored = [load_file(newest_checkpoint(run) / "lanes.safetensors") for run in runs]
    assert ["0/emulator" in lanes for lanes in stored] == [True, False]


def test_the_bundle_and_the_register_verify(audit):
    found = levels(verified := audit("verify", "evidence", "--replay", "--json"))
    assert (found["intact"], found["signed"]) == ("passed", "passed")
    assert found["replayed"] == "passed"
    claims = verified.json["claims"]
    checked = {each["title"]: each["checked"] for each in claims if each["claim"] == "retention"}
    (fork,) = (title for title in checked if title.startswith("families ppo seed 1 fork "))
    assert (checked[fork], checked["pole seed 1"]) == (True, False)
    assert checked.get("network seed 1", False) == Path("network.py").exists()
    assert audit("guard", "evidence", "--json").json["allowed"] > 0


def test_the_register_is_read_and_added_to(audit):
    assert audit("decide", "--file", "decision.yaml", "--builds-on", 2).code == 0
    entries = audit("decisions", "--json").json["decisions"]
    assert [each["current_status"] for each in entries] == ["superseded", "completed", "accepted"]
    assert levels(audit("verify", "decisions", "--json"))["intact"] == "passed"


def test_runs_are_published_and_compared(audit):
    runs = one("pole-*/seed-1"), one("live-*/*"), one("families-*/archive-seed-1")
    published = audit("publish", *runs, "--out", "again", "--unsigned", "--json")
    assert published.code == 0, published.err
    assert len(json.loads(Path("again/manifest.json").read_text())["runs"]) == 3
    assert audit("compare", one("families-*"), "--json").code == 0


def test_a_served_game_has_its_branches_and_its_shared_save_loads():
    with serving(Path("runs"), Path("agents.yaml")) as manager:
        server = Client.of(manager.state.url)
        assert [each["name"] for each in server.get("/agents")["agents"]] == ["scout"]
        (game,) = (each for each in server.get("/games")["games"] if each["name"] == "live")
        old = server.game(game["id"])
        assert old.get("/branches")["branches"][-1]["name"] == "other-way"
        corner, mine = old.events("saved")
        assert (corner["payload"]["name"], mine["payload"]["name"]) == ("corner", "mine")
        new, _ = server.begin(start="corner")
        assert new.get("/memory")["memory"] == {"plan": "stairs"}
        then = old.send("GET", f"/screens/{corner['seq']}.png")
        assert (then.status, then.data) == (200, new.send("GET", "/screenshot.png").data)


def test_a_live_agent_still_plays_and_goes_on_with_its_memory(audit):
    run = one("scout-*/seed-1")
    forked = audit("resume", run, "--fork", "--set", "budget.actions=40", "--json")
    assert forked.code == 0, forked.err
    for folder, turns in ((run, 7), (Path(forked.json["runs"][0]["path"]), 9)):
        assert json.loads(read_checkpoint(newest_checkpoint(folder))["memory.json"]) == {
            "turns": turns
        }


def test_an_own_loop_still_trains_and_its_checkpoint_restores(audit, monkeypatch):
    run = one("pole-*/seed-2")
    stored = Stored(newest_checkpoint(run))
    model, notes = torch.nn.Linear(4, 1), {}
    optimizer = torch.optim.Adam(model.parameters())
    for name, thing in {"model": model, "optimizer": optimizer, "notes": notes}.items():
        file = stored.state(f"{name}.safetensors")
        Restorer(Known(), file.arrays).restore(file.tree, thing, name)
    assert (notes["shape"], optimizer.param_groups[0]["lr"]) == ((4, 1), 0.01)
    assert optimizer.state[model.weight]["step"] == notes["episodes"] > 0
    if RunFolder(run).read_history().start["rules"] == 1:  # later ones go on in a fork
        assert audit("exam", run, "--final").code == 0

    shutil.rmtree("runs")
    monkeypatch.setattr(sys, "argv", ["pole.py", "1"])
    assert runpy.run_path("pole.py", run_name="__main__")["run"].claims["activity"]


@since_0_2
def test_a_killed_loop_goes_on_in_mid_episode_to_the_weights_of_a_new_run(monkeypatch):
    def train():
        return runpy.run_path("network.py", run_name="__main__")

    monkeypatch.setattr(sys, "argv", ["network.py", "2"])
    monkeypatch.setenv("AUDIT_IF_CHANGED", "fork")
    resumed = train()
    record = read_record(RunFolder(resumed["run"].path))
    assert (resumed["run"].resumed, record.status, record.warm_starts) == (True, "finished", 0)
    shutil.rmtree("runs")
    # The first turns were played on the processor that made the sample.
    torch.testing.assert_close(resumed["model"].weight, train()["model"].weight, rtol=0, atol=1e-4)


@since_0_2
def test_policy_files_media_annotations_and_imports_open(audit):
    run = one("network-*/seed-1")
    assert levels(audit("verify", run, "--reexamine", "--json"))["re-examined"] == "passed"
    assert [item.name for item in read_items(run)] == ["pattern", "remark"]
    ours, imported = load(run).runs.iloc[0], load("elsewhere").runs.iloc[0]
    assert (list(ours["tags"]), list(ours["notes"])) == (["best"], ["A note."])
    assert (imported["experiment"], imported["actions"]) == ("older", 42)
    assert audit("compare", run, "elsewhere", "--references", "references.yaml").code == 0


def test_a_search_keeps_its_trials_and_its_file_is_read(audit):
    folder = one("search-*/journal.jsonl").parent
    stored = json.loads((folder / "results.json").read_text())
    with opened(folder, "") as journal:
        drawn = [trial.params for trial in journal.trials]
    assert (stored["version"], len(drawn)) == (1, 2)
    assert drawn == [trial["parameters"] for trial in stored["search"]["trials"]]
    planned = audit("benchmark", "run", "benchmark.yaml", "--dry-run", "--json").json
    assert planned["declaration"]["variants"] == {"quick": {"agent": {"learning_rate": 1e-3}}}


def from_the_future(path):
    text, count = re.subn(r'(version"?: ?)[12]\b', r"\g<1>99", path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


@pytest.mark.parametrize(
    ("pattern", "command", "code"),
    [
        ("families.yaml", "check families.yaml", 1),
        ("own-profile.yaml", "check own-profile.yaml", 1),
        ("benchmark.yaml", "benchmark run benchmark.yaml --dry-run", 2),
        ("agents.yaml", "serve --port 0", 2),
        (".audit-guard.yaml", "guard evidence", 2),
        ("runs/pole-*/seed-1/seal.json", "show {}", 1),
        ("runs/pole-*/seed-1/seal.json", "verify {}", 1),
        ("runs/pole-*/seed-1/checkpoints/000000/manifest.json", "verify {}", 1),
        ("evidence/manifest.json", "verify evidence", 1),
    ],
)
def test_a_later_version_is_refused_with_the_advice_to_upgrade(audit, pattern, command, code):
    (path,) = Path().glob(pattern)
    from_the_future(path)
    refused = audit(*command.format(path.parent).split())
    assert refused.code == code
    assert "upgrade playaudit" in refused.out + refused.err


def test_a_later_decision_is_refused_too(audit):
    from_the_future(entry := max(Path("decisions").glob("*.md")))
    entry.rename(entry.with_name(f"0002-publish-it-{entry_id(entry.read_bytes())[:12]}.md"))
    (finding,) = audit("verify", "decisions", "--json").json["findings"]
    assert (finding["rule"], finding["hint"]) == ("unknown-format", "upgrade playaudit")


def test_a_later_save_and_a_later_journal_are_refused_too():
    from_the_future(one(".saves/*/corner.json"))
    with serving(Path("runs"), Path("agents.yaml")) as manager:
        refused = Client.of(manager.state.url).send("POST", "/games", {"start": "corner"})
    assert (refused.status, refused.json["error"]["hint"]) == (409, "upgrade playaudit")
    from_the_future(journal := one("search-*/journal.jsonl"))
    with pytest.raises(AuditError, match="format version 99"), opened(journal.parent, ""):
        pass
