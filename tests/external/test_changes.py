"""Never a silent restart, and never a silent mix."""

import argparse
import os
import re
import shutil
import signal
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

import audit as toolkit
from audit.record.folder import find_runs
from tests.external.scripts import DECLARATION, TRAIN, python, records, write


@pytest.fixture
def unbroken():
    """What seed 1 prints. Its run is then killed, after three checkpoints."""
    write(TRAIN + "train(1)")
    printed = python().stdout
    shutil.rmtree("runs")
    assert python(at=(1, 130)).returncode == -signal.SIGKILL
    return printed


def parent_of(record):
    histories = (each.read_history() for each in find_runs([Path("runs")]))
    return next(each for each in histories if each.run == record.run).start.get("parent")


def following_the_hint(refused, which):
    name, value = re.findall(r"(AUDIT_\w+)=(\w+)", refused.stderr.partition("hint:")[2])[which]
    return python(**{name: value})


def test_a_mended_comment_is_named_and_costs_no_training(unbroken, audit):
    write(TRAIN.replace("trian", "train") + "train(1)")
    refused = python()
    assert "unfinished after 120 actions" in refused.stderr
    assert (refused.returncode, "train.py was changed" in refused.stderr) == (1, True)
    assert following_the_hint(refused, 0).stdout == unbroken
    parent, child = records()
    assert (child.status, child.actions, child.observed_actions) == ("finished", 200, 200)
    assert parent_of(child) == {
        "run": parent.run,
        "checkpoint": 3,
        "differences": ["train.py was changed"],
    }
    assert (python().stdout, len(records())) == (unbroken, 2)
    assert audit("publish", "runs", "--out", "out").code == 0
    assert audit("verify", "runs", "--replay-training").code == audit("verify", "out").code == 0


def test_other_settings_are_named_and_can_start_anew(unbroken):
    write(TRAIN + "train(1, float(os.environ.get('RATE', 0.1)))")
    python(at=(1, 130), AUDIT_IF_CHANGED="anew")
    refused = python(RATE=0.2)
    assert "agent.rate was 0.1, and is 0.2" in refused.stderr
    assert "starting anew" in python(RATE=0.2, AUDIT_IF_CHANGED="anew").stderr
    assert python().stdout == unbroken
    assert list(map(parent_of, records())) == [None] * 3


@pytest.mark.parametrize("package", ["gymnasium", "numpy"])
def test_an_upgraded_package_is_named(package, unbroken, monkeypatch, audit):
    (listed := Path(f"new/{package}-99.0.dist-info")).mkdir(parents=True)
    (listed / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 99.0\n")
    monkeypatch.setenv("PYTHONPATH", "new", os.pathsep)
    refused = python()
    assert re.search(rf"{package} was [\d.]+, and is 99.0", refused.stderr)
    assert following_the_hint(refused, 0).stdout == unbroken
    assert python().stdout == unbroken


def test_a_module_beside_the_program_is_part_of_it():
    Path("helpers.py").write_text("RATE = 0.1\n")
    write(TRAIN + "import helpers\ntrain(1, helpers.RATE)")
    python(at=(1, 130))
    Path("helpers.py").write_text("RATE = 0.1  # a tenth\n")
    assert "helpers.py was changed" in python().stderr


def test_another_task_cannot_be_a_fork(unbroken):
    write(TRAIN + "D['success'] = {'return': 9}\ntrain(1)")
    refused = python(AUDIT_IF_CHANGED="fork")
    assert "a fork cannot change success" in refused.stderr
    assert following_the_hint(refused, 0).returncode == 0


def test_a_faulty_policy_is_mended_without_training_again(unbroken):
    write(
        TRAIN.replace("int(weights @ seen > 0)", "0 if abs(seen[2]) < 0.1 else 1 / 0") + "train(1)"
    )
    failed = python(AUDIT_IF_CHANGED="fork")
    assert "its training is safe" in failed.stderr
    write(TRAIN + "train(1)\n")
    assert python(AUDIT_IF_CHANGED="fork").stdout == unbroken
    assert (records()[-1].status, records()[-1].observed_actions) == ("finished", 200)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGINT, -2)])
def test_one_signal_stops_a_loop_over_seeds_and_it_goes_on_where_it_was(number, code):
    write(TRAIN + "for seed in (1, 2, 3): train(seed)")
    expected = python().stdout
    shutil.rmtree("runs")
    assert python(at=(2, 130), SIGNAL=int(number)).returncode == code
    assert [(each.status, each.actions) for each in records()] == [
        ("finished", 200),
        ("stopped", 131),
    ]
    assert python().stdout == expected
    assert [each.observed_actions for each in records()] == [200] * 3


def test_a_mended_loop_over_seeds_keeps_the_finished_ones():
    write(TRAIN + "for seed in (1, 2, 3): train(seed)")
    python(at=(2, 130))
    write(TRAIN.replace("trian", "train") + "for seed in (1, 2, 3): train(seed)")
    refused = python()
    assert (refused.stdout, "seed-2 is unfinished" in refused.stderr) == ("", True)
    python(at=(3, 50), AUDIT_IF_CHANGED="fork")
    assert python().returncode == 0
    assert [each.seed for each in records() if each.status == "finished"] == [1, 2, 3]


def test_in_a_mended_sweep_each_setting_goes_on_with_its_own_run():
    sweep = "for rate in (0.1, 0.5, 0.9): train(1, rate)"
    write(TRAIN.replace("signal_at(seed", "signal_at(rate") + sweep)
    expected = python().stdout
    shutil.rmtree("runs")
    python(at=(0.5, 130))
    write(TRAIN + sweep)
    assert python().stdout == ""
    assert python(AUDIT_IF_CHANGED="fork").stdout == python().stdout == expected
    assert (
        sorted(each.observed_actions for each in records() if each.status == "finished")
        == [200] * 3
    )


def test_a_slip_after_the_loop_is_mended_without_training_again():
    write(TRAIN + "train(1); np.sav")
    expected = python().stdout
    write(TRAIN + "train(1)")
    again = python(at=(1, 3))
    assert "remove the new run and set AUDIT_IF_CHANGED=fork" in again.stderr
    shutil.rmtree(
        next(each.path for each in find_runs([Path("runs")]) if not each.summary()["actions"])
    )
    assert python(at=(1, 3), AUDIT_IF_CHANGED="fork").stdout == expected


def test_litter_a_renamed_workspace_and_linked_runs_break_nothing(tmp_path, monkeypatch, audit):
    for name in ("work", "scratch"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir("work")
    Path("runs").symlink_to("../scratch")
    write(TRAIN + "train(1)")
    python(at=(1, 130))
    for folder, _, _ in list(os.walk(tmp_path)):
        for name in (".DS_Store", "Thumbs.db", "desktop.ini", "._ledger.jsonl", ".directory"):
            Path(folder, name).write_bytes(b"\0\1")
    monkeypatch.chdir((tmp_path / "work").rename(tmp_path / "renamed"))
    assert "after 120 actions" in python().stderr
    assert audit("verify", "runs", "--replay-training").code == 0
    assert audit("publish", "runs", "--out", "out").code == 0


@pytest.mark.parametrize(
    ("number", "name", "said"),
    [
        (3, "model.safetensors", "going on from checkpoint 2, which repeats 40 actions"),
        (3, "manifest.json", "going on from checkpoint 2"),
        (2, "environments.json", "checkpoint 2 of"),
        (0, "model.safetensors", "it has been mended"),
    ],
)
def test_a_damaged_checkpoint_falls_back_and_says_so(number, name, said, unbroken, audit):
    (file,) = Path("runs").glob(f"*/*/checkpoints/{number:06d}/{name}")
    file.write_bytes(file.read_bytes()[:-3])
    again = python()
    assert (said in again.stderr, again.stdout) == (True, unbroken)
    assert audit("verify", "runs", "--replay-training").code == 0


def test_the_hint_for_a_run_beyond_repair_works(unbroken):
    for file in Path("runs").glob("*/*/checkpoints/*/counts.json"):
        file.unlink()
    assert "move the run out of the folder of runs" in python().stderr
    file.parents[2].rename("damaged")
    assert python().stdout == unbroken


def test_going_back_is_a_fork(unbroken):
    write(
        TRAIN.replace("seed, settings", "seed, checkpoint=eval(os.environ['N']), settings")
        + "train(1)"
    )
    python(at=(1, 130), N=None, AUDIT_IF_CHANGED="anew")
    assert "AUDIT_IF_CHANGED=fork" in python(N=1).stderr
    python(at=(1, 90), N=1, AUDIT_IF_CHANGED="fork")
    assert python(N=1).stdout == unbroken
    assert (len(records()), parent_of(records()[-1])["checkpoint"]) == (3, 1)


def stopped(rate, arguments=None, **options):
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), rate)
    with pytest.raises(KeyboardInterrupt), toolkit.start(DECLARATION, **options) as run:  # noqa: PT012
        run.track(model=model, optimizer=optimizer)
        while run.keep_going():
            model(torch.ones(1)).backward()
            optimizer.step()
            run.checkpoint()
            raise KeyboardInterrupt(arguments)
    return optimizer.param_groups[0]["lr"]


def test_settings_that_were_not_given_are_noticed_all_the_same():
    stopped(0.1, argparse.Namespace(gamma=0.9))
    with pytest.raises(toolkit.AuditError, match=r"lr was 0\.1 and is 0\.2"):
        stopped(0.2)
    assert records()[0].status == "stopped"
    with pytest.raises(toolkit.AuditError, match=r"gamma was 0\.9 and is 0\.99") as refusal:
        stopped(0.1, argparse.Namespace(gamma=0.99))
    assert "settings=" in refusal.value.hint
    assert stopped(0.2, settings={"rate": 0.2}, if_changed="fork") == 0.2


@pytest.mark.parametrize(
    ("key", "first", "then", "is_refused"),
    [
        ("loss", "mse", "huber", True),
        ("alpha", 11.1, 12.3, True),
        ("clip", None, 0.5, True),
        ("weights", [1, 2], [1, 3], True),
        ("clip", 0.5, np.inf, True),
        ("rewards", Path("a.yaml"), Path("b.yaml"), True),
        ("env", {"shaping": "none"}, {"shaping": "angle"}, True),
        ("seed", 1, 2, True),
        ("rate", np.float64(0.1), np.float64(0.1), False),
        ("model_dir", "here", "there", False),
        ("host", "node017", "node230", False),
        ("seeds", [1, 2], [1, 2, 3], False),
        ("log_dir", "here", "there", False),
        ("device", "cpu", "auto", False),
        ("label", "pole__1700000000", "pole__1700000099", False),
        ("label", "2026-01-02_10-00-00", "2026-01-03_09-30-00", False),
        ("began", 1_700_000_000.25, 1_700_000_099.5, False),
    ],
)
def test_any_argument_that_may_change_training_is_compared(key, first, then, is_refused):
    stopped(0.1, argparse.Namespace(**{key: first}))
    with pytest.raises(toolkit.AuditError, match=rf"{key}\S* was") if is_refused else nullcontext():
        stopped(0.1, argparse.Namespace(**{key: then}))
    assert [each.status for each in records()] == ["stopped"]


def test_typed_arguments_are_compared_even_with_no_loop_and_tracked_ones_resume():
    write("""
        import argparse
        args, state = argparse.Namespace(layers=sys.argv[1]), argparse.Namespace(step=0)
        with audit.start(D) as run:
            run.track(model=None, state=state)
            state.step += 1
            run.checkpoint()
            sys.exit(print(state.step))
    """)
    assert [python("train.py", "256-256").stdout for _ in range(2)] == ["1\n", "2\n"]
    assert "layers was '256-256' and is '512-512'" in python("train.py", "512-512").stderr


def test_a_script_with_no_parser_is_held_to_its_command_line():
    write(TRAIN.replace(', settings={"rate": rate}', "") + "train(1, float(sys.argv[1]))")
    first = python("train.py", "0.1").stdout
    assert "the command line was '0.1' and is '0.2'" in python("train.py", "0.2").stderr
    assert python("train.py", "0.1").stdout == first != ""
    assert [each.status for each in records()] == ["finished"]


def test_settings_join_the_declaration():
    @dataclass
    class Settings:
        seed: int = 7
        rate: float = np.float32(0.5)
        layers: tuple = (8, 8)
        activation: type = torch.nn.Tanh
        limit: float = np.inf
        device: torch.device = torch.device("cpu")  # noqa: RUF009

    declared = DECLARATION | {"agent": {"kind": "external", "rate": 0.1}, "seeds": [7]}
    with toolkit.start(declared, settings=Settings()) as run:
        pass
    own = {"rate": 0.5, "layers": [8, 8], "activation": "Tanh", "limit": "inf", "device": "cpu"}
    assert (run.seed, run.settings) == (7, {"kind": "external"} | own)
    assert [each["key"] for each in records()[0].deviations] == ["agent.rate"]
