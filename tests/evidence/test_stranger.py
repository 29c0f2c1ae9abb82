"""A stranger has a bundle alone, and a forger has mended every hash and signed it again."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import onnx
import pytest
import torch

import audit as toolkit
from audit.base.hashing import sha256
from audit.bundle.layout import policy_file
from audit.bundle.rows import to_records, to_rows
from audit.bundle.tables import read_rows, read_tables
from audit.envs.opening import open_environment
from audit.exams import rules
from audit.exams.examiner import Examiner
from audit.guard.folders import scan_paths
from audit.policies.files import PolicyFile
from audit.publish.publish import publish
from audit.verify import own_sitting
from audit.verify.reexamine import Policies
from tests.evidence.bundles import files_of, forge
from tests.policies.making import linear

OPTIONS = {"max_episode_steps": 80}
DECLARATION = {
    "name": "pole",
    "question": "Does it hold?",
    "game": {"gymnasium": "CartPole-v1", "options": OPTIONS},
    "agent": {"kind": "external"},
    "budget": {"actions": 100},
    "exams": {"attempts": 6},
}
BALANCING = [0.05, 0.2, 3, 1]


def balance(seen):
    return int(np.dot(BALANCING, seen) > 0)


def train(runs, policy=toolkit.Network):
    """The network reads the newer of two frames, through wrappers outside the recorded one."""
    model = torch.nn.Linear(8, 2, bias=False)
    torch.nn.init.zeros_(model.weight)
    with toolkit.start(DECLARATION, runs=runs) as run:
        env = run.record(gymnasium.make("CartPole-v1", **OPTIONS))
        env = gymnasium.wrappers.FlattenObservation(
            gymnasium.wrappers.FrameStackObservation(env, 2)
        )
        run.track(model=model)
        model.weight.data[1, 4:] = torch.tensor(BALANCING)
        assert run.finish(policy(model))["retention"]
    return run.path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def honest(run, tmp_path_factory):
    return publish([run], tmp_path_factory.mktemp("out") / "bundle", weights=True).path


@pytest.fixture
def bundle(honest, tmp_path):
    return shutil.copytree(honest, tmp_path / "bundle")


def published_files(bundle):
    (sitting,) = read_rows(bundle, "sittings")
    files = sitting["policy_files"].items()
    return {player: (bundle / policy_file(digest)).read_bytes() for player, digest in files}


def sit_again(bundle, policy=None, untrained=None, shipped=()):
    """Ships these files, and has other players sit on the seeds that follow from them."""
    files = published_files(bundle) | dict(shipped)
    shutil.rmtree(bundle / "policies")
    (bundle / "policies").mkdir()
    for data in files.values():
        (bundle / policy_file(sha256(data))).write_bytes(data)
    (record,) = to_records(read_tables(bundle))
    digests = {player: sha256(data) for player, data in files.items()}
    series = record.series("final", 0, digests)
    players = Policies(
        policy or PolicyFile(files["policy"]), untrained or PolicyFile(files["untrained"])
    )
    examiner = Examiner(record.profile, open_environment(record.profile).episode)
    attempts = examiner.hold(record.rulebook, record.exam("final", series), (), players.examinee)
    final = replace(record.final, series=series, attempts=attempts, policy_files=digests)
    forged = replace(record, sittings=(final,), final_starts=(series,))
    forge(bundle, lambda tables: tables.update(to_rows([forged])))


def standings(result):
    return {each["claim"]: each["checked"] for each in result.json["claims"] if each["holds"]}


def test_plain_verification_runs_every_level_with_no_torch(honest):
    program = (
        "import sys; sys.modules.update(torch=None, stable_baselines3=None, onnxscript=None)\n"
        "from audit.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "verify", honest], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "re-examining pole seed 1" in done.stderr
    assert "re-examined  passed        pole seed 1: 36 attempts" in done.stdout
    assert "retention    yes    checked here" in done.stdout
    assert done.stdout.endswith("claims that hold: 1 checked here, 1 on the publisher's word\n")


def test_hashes_alone_check_no_claim_and_a_second_evaluator_agrees(honest, audit):
    quick = audit("verify", honest, "--hashes-only", "--json")
    assert (quick.code, standings(quick)) == (0, {"activity": False, "retention": False})
    second = audit("verify", honest, "--evaluator", "reference", "--reexamine", "--json")
    assert (second.code, standings(second)) == (0, {"activity": False, "retention": True})


def test_without_weights_none_leave_and_everyone_is_told(run, audit, tmp_path):
    said = audit("publish", run, "--out", tmp_path / "bare").out
    assert said.endswith("retention of pole seed 1, since it was published without --weights\n")
    assert scan_paths([tmp_path / "bare"]) == []
    assert standings(plain := audit("verify", tmp_path / "bare", "--json"))["retention"] is False
    asked = audit("verify", tmp_path / "bare", "--reexamine")
    assert (plain.code, asked.code) == (0, 1)
    assert asked.out.splitlines()[-1].startswith("inconclusive")
    exam = audit("exam", tmp_path / "bare", "--seed", 1)
    assert (exam.code, "not examined" in exam.out) == (1, True)


def test_a_function_is_the_publishers_word(audit, tmp_path):
    def function(model):
        return toolkit.Unwrapped(lambda seen: int(model.weight[1, 4:] @ torch.tensor(seen) > 0))

    run = train(tmp_path / "runs", function)
    assert "author's code" in audit("publish", run, "--out", tmp_path / "out", "--weights").out
    assert standings(audit("verify", tmp_path / "out", "--json"))["retention"] is False
    assert audit("verify", tmp_path / "out", "--reexamine").code == 1


def test_one_command_lets_its_weights_past_the_guard(bundle, audit, monkeypatch):
    monkeypatch.chdir(bundle.parent)
    assert audit("guard").code == 1
    (bundle / "policies" / "stray.onnx").write_bytes(linear(BALANCING))
    assert audit("guard", "--allow", "bundle").code == 1
    (bundle / "policies" / "stray.onnx").rename("stray.onnx")
    assert audit("guard", "--allow", "bundle").code == 0
    assert [each["path"] for each in audit("guard", "--json").json["findings"]] == ["stray.onnx"]


def test_a_strangers_own_sitting_writes_nothing_and_follows_its_seed(bundle, audit):
    before = files_of(bundle)
    first, again, other = (audit("exam", bundle, "--seed", n, "--json") for n in (5, 5, 6))
    assert (first.code, first.json["runs"][0]["outcome"]) == (0, "holds up")
    assert first.json["runs"] == again.json["runs"] != other.json["runs"]
    assert set(first.json["runs"][0]["grades"][0]["returns"]) >= {"chance", "untrained", "blind"}
    assert files_of(bundle) == before


def test_one_unlucky_sitting_is_told_and_accuses_nobody(honest, audit, monkeypatch):
    luck = iter([["it was unlucky"], []])
    monkeypatch.setattr(own_sitting, "_worse_scores", lambda *_: next(luck))
    exam = audit("exam", honest, "--seed", 5)
    assert (exam.code, "before this one, it was unlucky" in exam.out) == (0, True)


def test_a_label_that_is_only_declared_is_the_publishers_word(honest):
    exams = {row["label"]: row for row in read_rows(honest, "labels") if row["phase"] == "exams"}
    assert exams["no_online_model"]["basis"] == "checkable" != exams["from_scratch"]["basis"]


def found(audit, bundle, *flags):
    result = audit("verify", bundle, "--json", *flags)
    assert (result.code, result.json["ok"], result.json["claims"]) == (1, False, [])
    return " ".join(each["message"] for each in result.json["findings"])


def test_a_forger_who_changes_nothing_passes(bundle, audit):
    sit_again(bundle)
    assert audit("verify", bundle, "--reexamine").code == 0


@pytest.mark.parametrize("weights", [[0, 0, 0, 0], [1e-7, 0, 0, 0], [0, 0, -1, 0]])
def test_scripted_buttons_are_found_even_beside_a_graph_that_always_ties(bundle, audit, weights):
    shipped = {"policy": linear(weights), "untrained": linear([0] * 4)}
    sit_again(bundle, lambda seed: balance, None, shipped)
    assert audit("verify", bundle, "--hashes-only").code == 0
    assert "differs from what the policy plays" in found(audit, bundle)
    exam = audit("exam", bundle, "--seed", 1)
    assert (exam.code, "retention is not earned" in exam.out) == (1, True)
    assert "where 80.0 was published" in exam.out


@pytest.mark.parametrize("player", ["policy", "untrained"])
def test_a_swapped_file_does_not_give_the_seeds(bundle, audit, player):
    other = linear([1, 1, 1, 1])
    (bundle / policy_file(sha256(published_files(bundle)[player]))).unlink()
    (bundle / policy_file(sha256(other))).write_bytes(other)
    forge(
        bundle, lambda tables: tables["sittings"][0]["policy_files"].update({player: sha256(other)})
    )
    assert "does not use the seeds that the rules give it" in found(audit, bundle, "--hashes-only")


def test_a_weakened_untrained_control_is_not_what_its_file_plays(bundle, audit):
    sit_again(bundle, untrained=lambda seed: lambda seen: 1 - balance(seen))
    assert "untrained attempt" in found(audit, bundle)


def with_wrappers(data, wrappers):
    model = onnx.load_from_string(data)
    (entry,) = model.metadata_props
    description = json.loads(entry.value)
    entry.value = json.dumps(description | {"wrappers": wrappers + description["wrappers"]})
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("changed", "message"),
    [(["untrained"], "differs from it in `wrappers`"), (["policy", "untrained"], "policy attempt")],
)
def test_changed_wrappers_are_found(bundle, audit, changed, message):
    files = published_files(bundle)
    delay = [{"name": "DelayObservation", "arguments": {"delay": 2}}]
    shipped = {player: with_wrappers(files[player], delay) for player in changed}
    sit_again(bundle, PolicyFile(files["policy"]), PolicyFile(files["untrained"]), shipped)
    assert message in found(audit, bundle)


def test_a_hostile_graph_is_a_finding(bundle, audit):
    files = published_files(bundle)
    sit_again(bundle, PolicyFile(files["policy"]), None, {"policy": b"no graph at all"})
    assert "its policy is refused: it is no ONNX file" in found(audit, bundle)


def test_a_control_that_is_said_not_to_replay_counts_against_the_policy(bundle, audit):
    def weaken(tables):
        for row in tables["attempts"]:
            if row["player"] == "chance":
                row.update({"replays": False, "return": 0.0})

    forge(bundle, weaken)
    assert "retention" not in standings(audit("verify", bundle, "--json"))


def test_and_such_an_attempt_of_the_policy_cannot_raise_its_mean(bundle):
    def inflate(tables):
        row = next(row for row in tables["attempts"] if row["player"] == "policy")
        row.update({"replays": False, "return": 3700.0})

    forge(bundle, inflate)
    assert read_rows(bundle, "runs")[0]["mean_return"] < 80


def rebind(tables):
    (record,), (run,) = to_records(tables), tables["runs"]
    run["binding"]["profile_sha256"] = record.profile.sha256
    run["binding"]["declaration_sha256"] = record.declaration.sha256


@pytest.mark.parametrize(
    "change", [{"game": {"gymnasium": "CartPole-v1"}}, {"success": {"return": 475}}]
)
def test_a_harder_task_cannot_be_declared_than_was_played(bundle, audit, change):
    forge(bundle, lambda tables: (tables["runs"][0]["declaration"].update(change), rebind(tables)))
    assert "another task than it declares" in found(audit, bundle, "--hashes-only")


def test_a_threshold_that_is_not_the_registrys_is_pointed_out(bundle, audit):
    def lower(tables):
        tables["runs"][0]["profile"]["gymnasium"]["reward_threshold"] = 25.0
        rebind(tables)

    forge(bundle, lower)
    assert "reward threshold 25.0, and here it is 475.0" in audit("verify", bundle).out


def test_version_1_of_the_rules_excuses_no_lost_control(audit, tmp_path, monkeypatch):
    monkeypatch.delitem(rules.VERSIONS, 2)
    model, coin = np.zeros(1), lambda seen: np.random.randint(2)
    with toolkit.start(DECLARATION | {"success": {"return": 9}}, runs=tmp_path / "runs") as run:
        env = run.record(gymnasium.make("CartPole-v1", **OPTIONS))
        run.track(model=model)
        while run.keep_going():
            env.reset()
            while not any(env.step(coin(None))[2:4]):
                model += 1
        assert not run.finish(coin)["retention"]
    bundle = publish([run.path], tmp_path / "bundle").path

    def weaken(tables):
        for row in tables["attempts"]:
            if row["player"] == "chance":
                row.update(replays=False, passed=False)

    forge(bundle, weaken)
    assert read_rows(bundle, "runs")[0]["retention"]
    assert "attempts of a control, which cannot be replayed" in found(audit, bundle)


def test_no_version_or_platform_excuses_a_difference(bundle, audit):
    def rename(tables):
        (run,) = tables["runs"]
        run["profile"]["gymnasium"]["package_version"] = "0.1"
        spec = to_records(tables)[0].profile
        run["binding"] |= {"profile_sha256": spec.sha256, "rom_sha256": spec.identity_sha256}
        run["binding"]["emulator"] = spec.engine()
        tables["sittings"][0]["platform"] = {"cpu": "another"}

    forge(bundle, rename)
    passed = audit("verify", bundle, "--reexamine")
    assert (passed.code, "was played on gymnasium 0.1" in passed.out) == (0, True)
    sit_again(bundle, lambda seed: lambda seen: int(seen[2] + seen[3] > 0))
    assert "differs from what the policy plays" in found(audit, bundle)
    forge(bundle, lambda tables: tables["attempts"][-1].update({"return": 79.0}))
    assert "and not the recorded 79" in found(audit, bundle)


def test_a_runs_own_files_are_held_to_its_ledger(run, audit, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    assert audit("verify", copy, "--reexamine").code == 0
    first, second = sorted((copy / "policies").iterdir())
    first.write_bytes(second.read_bytes())
    second.rename(second.with_name("other.onnx"))
    rules = sorted(each["rule"] for each in audit("verify", copy, "--json").json["findings"])
    assert rules == ["altered", "missing", "unexpected"]
