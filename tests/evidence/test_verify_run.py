"""Any change to a finished run is found and named, even by a forger who mends every hash."""

import json
import os
import random
import shutil

import pytest

from audit.base.hashing import json_sha256, readable
from audit.record.folder import RunFolder
from audit.verify.levels import Options
from audit.verify.paths import verify
from tests.runs import declare, execute, forge

EXAMS = {"every": 500, "attempts": 2, "share": 0.9, "shorten": 2000}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Its second milestone is a few steps from the bed, so that even a tiny run finds it."""
    home = tmp_path_factory.mktemp("ppo")
    (home / "game.yaml").write_text(
        "extends: practice\nname: near\ntiers: {}\nmilestones:\n"
        "- {key: started, label: Started, when: {started: 1}}\n"
        "- {key: across, label: Across, when: {x: {at_least: 6}}, after: [started]}\n"
        "- {key: hall_of_fame, label: Won, when: {hall_of_fame_count: 1}, after: [across]}\n"
    )
    with pytest.MonkeyPatch.context() as patch:  # or the clock decides where the last piece begins
        patch.setattr("audit.runner.builtin.loop._FLUSH_SECONDS", float("inf"))
        folder = execute(declare(home, "ppo", 1500, exams=EXAMS, game="game.yaml"))
    assert "across" in folder.summary()["milestones"]
    return folder


@pytest.fixture
def run(original, tmp_path):
    return RunFolder(shutil.copytree(original.path, tmp_path / "run"))


def found(run, **options):
    return verify(run.path, Options(**options)).findings


def final_attempts(entries):
    return next(e for e in entries if e.get("kind") == "final")["attempts"]


def pick(entries, **wanted):
    return next(a for a in final_attempts(entries) if wanted.items() <= a.items())


def test_the_output_says_which_levels_were_checked(run, audit):
    def standings(*flags):
        levels = audit("verify", run.path, "--json", *flags).json["levels"]
        return [level["standing"] for level in levels.values()]

    assert standings() == ["passed", "not checked", "not checked", "not checked"]
    assert standings("--replay") == ["passed", "not checked", "passed", "not checked"]
    assert standings("--reexamine") == ["passed", "not checked", "passed", "passed"]
    assert "looser: 2 attempts" in audit("verify", run.path).out


def test_any_damage_to_any_file_is_found_and_named(run):
    generator = random.Random(1)
    files = sorted(path for path in run.path.rglob("*") if path.is_file())

    def flip(data, at):
        return data[:at] + bytes([data[at] ^ 1 << generator.randrange(8)]) + data[at + 1 :]

    def reorder(data, _):
        lines = data.splitlines(keepends=True)
        at = generator.randrange(len(lines))
        return b"".join([*lines[:at], *lines[at : at + 2][::-1], *lines[at + 2 :]])

    damages = [
        flip,
        reorder,
        lambda data, at: data[:at] + data[at + 1 :],
        lambda data, at: data[:at] + b" " + data[at:],
        lambda data, at: data[:at],
        lambda data, _: data + b"\n",
        lambda data, _: b"".join(data.splitlines(keepends=True)[:-1]),
        lambda data, _: generator.choice(files).read_bytes(),
    ]
    top = [path for path in files if path.parent == run.path]
    cases = [(path, each) for path in top for each in damages]
    cases += [(path, generator.choice(damages)) for path in files + top * 10]
    for path, damage in cases:
        data = path.read_bytes()
        path.write_bytes(changed := damage(data, generator.randrange(len(data))))
        if changed != data:
            assert any(path.name in str(finding) for finding in found(run)), path
        path.write_bytes(data)
    for path in top + generator.sample(files, 6):
        aside = path.rename(run.unsealed / "aside")
        assert [(f.path, f.rule) for f in found(run)] == [(str(path), "missing")]
        aside.rename(path)
    assert found(run) == []


@pytest.mark.parametrize(
    "name", ["extra", ".hidden", "STOP", "checkpoints/000001", "checkpoints/000000/sub/extra"]
)
def test_an_added_file_is_named(name, run):
    (run.path / name).parent.mkdir(exist_ok=True)
    (run.path / name).touch()
    assert [(f.path, f.rule) for f in found(run)] == [(str(run.path / name), "unexpected")]


def test_the_unsealed_folder_is_free(run):
    (run.unsealed / "clip.gif").write_bytes(b"GIF89a")
    assert found(run) == []
    shutil.rmtree(run.unsealed)
    assert found(run) == []


def test_a_checkpoint_of_an_identical_run_is_not_this_runs(tmp_path):
    ours, twin = (execute(declare(tmp_path / name, actions=100)) for name in "ab")
    shutil.rmtree(ours.checkpoint(1))
    shutil.copytree(twin.checkpoint(1), ours.checkpoint(1))
    assert [f.rule for f in found(ours)] == ["swapped"]
    assert [f.rule for f in verify(ours.checkpoint(1), Options()).findings] == ["swapped"]
    alone = shutil.copytree(twin.checkpoint(1), tmp_path / "alone")
    assert verify(alone, Options()).findings == []
    (alone / "arena.json").write_text("{}")
    assert [f.path for f in verify(alone, Options()).findings] == [str(alone / "arena.json")]


def test_a_manifest_cannot_lead_outside_its_folder(run, tmp_path):
    os.mkfifo(tmp_path / "pipe")  # opening it would hang the test
    alone = shutil.copytree(run.checkpoint(0), tmp_path / "alone")
    (alone / "link").symlink_to(tmp_path / "pipe")
    manifest = json.loads((alone / "manifest.json").read_text())
    del manifest["sha256"]
    manifest["files"] |= dict.fromkeys(("../pipe", str(tmp_path / "pipe"), "link"), "0" * 64)
    (alone / "manifest.json").write_bytes(readable(manifest | {"sha256": json_sha256(manifest)}))
    assert sorted(f.rule for f in verify(alone, Options()).findings) == [
        "altered",
        *["missing"] * 2,
    ]


def test_a_forgery_that_changes_nothing_passes(run):
    forge(run, lambda entries: entries[-1].update(time="2020-01-01T00:00:00+00:00"))
    assert found(run) == []


def test_a_flipped_attempt_is_found_by_replay(run):
    forge(run, lambda entries: pick(entries, player="blind", passed=False).update(passed=True))
    assert found(run) == []
    (finding,) = found(run, replay=True)
    assert "is a pass that fails" in finding.message


def test_a_dropped_attempt_is_found_by_recounting(run):
    forge(run, lambda entries: final_attempts(entries).remove(pick(entries, player="chance")))
    assert "chance attempt 0 at skill started is missing" in found(run)[0].message


def test_a_weakened_control_is_found_by_recounting(run):
    def weaken(entries):
        attempt = pick(entries, player="chance", passed=True)
        attempt.update(passed=False, steps="2+2:" + "." * attempt["allowed"])

    forge(run, weaken)
    assert "is not what its seed draws" in found(run)[0].message


def test_a_typed_claim_is_found_by_recounting(run):
    forge(run, lambda entries: entries[-1]["claims"].update(composition=True))
    assert "verdict on composition" in found(run)[0].message


def test_an_invented_milestone_is_found_by_replay(run):
    def invent(entries):
        [e for e in entries if e["type"] == "skill"][-1]["milestones"].append("hall_of_fame")

    forge(run, invent)
    assert any("does not end at that milestone" in f.message for f in found(run, replay=True))


def script_an_attempt(entries):
    rote = pick(entries, player="rote", skill="across", number=0)
    pick(entries, player="policy", skill="across", number=0).update(
        steps=rote["steps"], passed=True
    )


def test_scripted_buttons_are_found_by_reexamination(run):
    forge(run, script_an_attempt)
    assert found(run, replay=True) == []
    (finding,) = found(run, reexamine=True)
    assert "policy attempt 0 at skill across" in finding.message


def test_another_pyboy_is_noted_and_excuses_nothing(run):
    forge(run, lambda entries: entries[0]["binding"]["emulator"].update(pyboy="2.4.0"))
    result = verify(run.path, Options(replay=True))
    assert (result.findings, result.levels["replayed"].standing) == ([], "passed")
    assert any("2.4.0" in note for note in result.notes)
    forge(run, script_an_attempt)
    (finding,) = found(run, reexamine=True)
    assert "policy attempt 0 at skill across" in finding.message


def test_changed_training_buttons_are_found_by_replaying_training(run):
    def change(entries):
        piece = [e for e in entries if e["type"] == "actions"][-1]["pieces"][-1]
        timing, _, letters = piece["steps"].rpartition(":")
        piece["steps"] = f"{timing[:-1]}3:{letters}"

    forge(run, change)
    assert found(run, replay=True) == []
    assert "does not have the recorded RAM" in found(run, replay=True, training=True)[0].message


@pytest.mark.parametrize(
    "change",
    [
        lambda entries: pick(entries, player="policy").update(steps="nonsense"),
        lambda entries: pick(entries, player="policy").update(skill="nowhere"),
        lambda entries: pick(entries, player="policy").update(number="one"),
        lambda entries: entries[0]["declaration"].pop("exams"),
        lambda entries: entries[0]["declaration"]["exams"].pop("pass"),
        lambda entries: entries[0]["profile"].pop("timing"),
        lambda entries: next(e for e in entries if e["type"] == "skill").update(source="lab"),
    ],
)
def test_malformed_entries_are_findings(change, run):
    forge(run, change)
    assert found(run, replay=True)


def test_an_added_decision_does_not_hide_a_run(run, audit):
    audit("decide", "--title=T", "--status=accepted", "--choice=C", "--register", run.path.parent)
    (entry,) = run.path.parent.glob("*.md")
    shutil.copy(entry, run.path)
    for path in (run.path, run.path.parent):
        assert [f.rule for f in verify(path, Options()).findings] == ["unexpected"]
    assert audit("verify", entry).code == 2


def test_a_folder_of_runs_hides_no_damaged_one(original, run, tmp_path, audit):
    (runs := tmp_path / "runs").mkdir()
    shutil.copytree(original.path, runs / "sound")
    gutted = shutil.copytree(original.path, runs / "gutted")
    for name in ("ledger.jsonl", "seal.json"):
        (gutted / name).unlink()
    seal = json.loads((run.path / "seal.json").read_text())
    (run.path / "seal.json").write_bytes(readable(seal | {"milestones": None}))
    (runs / "linked").symlink_to(run.path)
    named = {f.path.split("/")[-2] for f in verify(runs, Options()).findings}
    assert named == {"gutted", "linked"}
    assert [each["status"] for each in audit("ls", runs, "--json").json["runs"]].count(
        "damaged"
    ) == 2
    shown = audit("show", runs, "--json")
    assert (shown.code, len(shown.json["runs"])) == (1, 1)


def test_an_agent_with_no_model_cannot_be_given_activity(tmp_path):
    def invent(entries):
        for entry in entries:
            if entry["type"] == "checkpoint":
                entry["updates"] = 5

    forge(folder := execute(declare(tmp_path, actions=100)), invent)
    assert "the random agent has neither" in found(folder)[0].message


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("sitting", {"model_sha256": "b" * 64}, "not sat by the newest checkpoint"),
        ("pruned", {"checkpoints": [0]}, "never pruned"),
    ],
)
def test_no_ledger_can_hide_the_weights_that_would_expose_it(kind, change, message, run):
    with pytest.raises(ValueError, match=message):
        forge(run, lambda entries: next(e for e in entries if e["type"] == kind).update(change))
