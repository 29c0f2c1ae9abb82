"""`audit.load`, tags, notes, filters and media, on real runs."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image
from stable_baselines3 import A2C
from stable_baselines3.common import logger
from stable_baselines3.common.callbacks import BaseCallback
from torch.utils.tensorboard import SummaryWriter

import audit as toolkit
from audit.base.errors import InputError
from audit.record.folder import find_runs
from audit.sb3 import AuditCallback
from audit.tracker import encoding
from audit.tracker.annotations import change_tags, read_annotations
from audit.tracker.curves import Curve, over_seeds
from audit.tracker.media import MEDIA, read_items
from tests.runs import forge, until
from tests.tracker.loops import DECLARED, train


def listed(audit, *options):
    found = audit("ls", "--json", *options).json["runs"]
    return sorted((run["settings"]["agent.rate"], run["seed"]) for run in found)


def first_run():
    return find_runs([Path("runs")])[0]


def contents(run):
    return {item.name: (run / MEDIA / item.file).read_bytes() for item in read_items(run)}


def test_runs_metrics_and_attempts_are_tables(workspace):
    found = toolkit.load("runs")
    runs = found.runs.sort_values(["agent.rate", "seed"])
    assert runs[["agent.rate", "seed"]].to_numpy().tolist() == [[0.1, 7], [0.1, 8], [0.5, 7]]
    assert set(runs["game"]) == {"CartPole-v1"}
    own = found.metrics.query("name == 'loss' and run == @runs.run.iloc[2]")
    assert own["step"].tolist() == list(range(1, 61))
    assert own["value"].tolist() == [0.5 / step for step in range(1, 61)]
    final = found.attempts.query("player == 'policy' and sitting_kind == 'final'")
    means = final.groupby("run", observed=True)["return"].mean()
    assert means[runs["run"]].tolist() == pytest.approx(runs["mean_return"].tolist())
    assert (final["return"] == final["length"]).all()


def test_a_bundle_gives_the_same_tables_and_a_run_counts_once(audit, workspace):
    assert audit("publish", "runs", "--out", "evidence").code == 0
    private, public, both = toolkit.load("runs"), toolkit.load("evidence"), toolkit.load(".")
    assert len(both.runs) == 3
    for table, order in (("metrics", ["name", "step"]), ("attempts", ["player", "number"])):
        ours, theirs, all_of = (
            getattr(each, table).astype(str).sort_values(["run", *order], ignore_index=True)
            for each in (private, public, both)
        )
        pd.testing.assert_frame_equal(ours, theirs)
        pd.testing.assert_frame_equal(ours, all_of)
    Path("evidence/runs.parquet").write_bytes(b"")
    with pytest.raises(toolkit.AuditError, match="is damaged"):
        toolkit.load("evidence")


def test_a_run_that_is_going_is_loaded_as_far_as_it_has_come(tmp_path):
    def look(run):
        until(lambda: toolkit.load(tmp_path).metrics["name"].eq("loss").sum() == 60)
        found = toolkit.load(tmp_path)  # the last one may have read its row before the points came
        seen.append(
            (found.runs["status"].item(), found.runs["actions"].item(), len(found.attempts))
        )

    seen = []
    train(tmp_path, during=look)
    assert seen == [("running", 60, 0)]


@pytest.mark.parametrize("file", ["seal.json", "ledger.jsonl"])
def test_a_damaged_run_is_a_row_and_hides_no_other(workspace, file):
    victim = first_run().path / file
    victim.write_bytes(victim.read_bytes().replace(b'"seed"', b'"Seed"'))
    found = toolkit.load("runs")
    assert sorted(found.runs["status"]) == ["damaged", "finished", "finished"]
    assert found.metrics["run"].nunique() == found.attempts["run"].nunique() == 2


def test_ls_gives_the_mean_return_and_verify_holds_it_to_the_attempts(audit, workspace):
    folder = first_run()
    told = audit("ls", folder.path, "--json").json["runs"][0]["mean_return"]
    assert told == audit("show", folder.path, "--json").json["runs"][0]["mean_return"] > 20
    forge(folder, lambda entries: entries[-1].update(mean_return=500))
    assert "do not give the recorded mean return" in audit("verify", folder.path).out


def test_seeds_count_though_undeclared_and_one_seed_says_so(audit, workspace):
    groups = audit("compare", "--json").json["groups"]
    assert sorted((row["group"], row["counted"], row["complete"]) for row in groups) == [
        ("pole@rate=0.1", 2, True),
        ("pole@rate=0.5", 1, True),
    ]
    lone, pair = sorted(Path("runs").iterdir(), key=lambda study: len(list(study.iterdir())))
    for name, study, says in (("lone", lone, True), ("pair", pair, False)):
        assert "missing" not in audit("publish", study, "--out", name).out
        texts = (
            audit("verify", study).out,
            audit("verify", name).out,
            Path(name, "report.md").read_text(),
        )
        assert ["from one seed" in text for text in texts] == [says] * 3


def test_tags_and_settings_filter_and_change_no_evidence(audit, workspace):
    before = audit("publish", "runs", "--out", "evidence", "--json").json["sha256"]
    assert audit("tag", "runs", "slow", "é<b>", "--where", "rate=1e-1").code == 0
    assert audit("note", "runs", "Ask about", "this", "--where", "seed=8").code == 0
    assert listed(audit, "--tag", "slow", "--tag", "é<b>") == [(0.1, 7), (0.1, 8)]
    assert listed(audit, "--tag", "slow", "--where", "seed != 7") == [(0.1, 8)]
    assert listed(audit, "--where", "agent.rate>0.2", "--where", "game=cartpole-v1") == [(0.5, 7)]
    assert [
        row["counted"] for row in audit("compare", "--tag", "slow", "--json").json["groups"]
    ] == [2]
    assert "slow, é<b>" in audit("ls").out
    assert "Ask about this" in audit("show", "runs").out
    assert toolkit.load("runs").runs.query("seed == 8")["notes"].item() == ["Ask about this"]
    assert audit("verify", "runs").code == 0
    assert audit("publish", "runs", "--out", "evidence", "--json").json["sha256"] == before
    audit("tag", "runs", "slow", "--remove")
    audit("note", "runs", "--remove", 1, "--where", "seed=8")
    assert listed(audit, "--tag", "slow") == []
    assert "Ask" not in audit("note", "runs").out


def test_tags_that_are_added_at_once_are_all_kept(workspace):
    path, tags = first_run().path, [f"t{number:02}" for number in range(20)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda tag: change_tags(path, [tag]), tags))
    assert read_annotations(path)["tags"] == tags


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tag", "runs", "two words"], "cannot be a tag"),
        (["tag", "runs", "runs/."], "is a folder, and not a tag"),
        (["tag", "nowhere", "a"], "does not exist"),
        (["note", "runs", "x" * 5001], "5,001 characters"),
        (["note", "runs", "--remove", 1, "--where", "seed=8"], "has no note 1"),
        (["ls", "--where", "rat=1"], "did you mean 'rate'"),
        (["ls", "--where", "rate"], "is no condition"),
        (["ls", "--where", "rate>fast"], "is not a number"),
        (["compare", "--tag", "none"], "no run has those tags"),
        (["compare", "--metric", "los", "--out", "out"], "a metric called 'los'"),
    ],
)
def test_bad_input_gets_a_hint(audit, workspace, arguments, words):
    result = audit(*arguments)
    assert (result.code, words in result.err, "hint:" in result.err) == (2, True, True)


def test_any_metric_is_drawn_with_a_band_over_seeds(audit, workspace):
    rows = audit("compare", "--metric", "loss", "--out", "out", "--json").json["metrics"]
    own = [row for row in rows if (row["group"], row["metric"]) == ("pole@rate=0.1", "loss")]
    assert [row["mean"] for row in own] == pytest.approx([0.1 / step for step in range(1, 61)])
    returns = [
        row for row in rows if (row["group"], row["metric"]) == ("pole@rate=0.1", "episode_return")
    ]
    assert any(row["mean_low"] < row["mean"] < row["mean_high"] for row in returns)
    assert len(list(Path("out/figures").glob("*-metric-loss.pdf"))) == 1


@given(st.lists(st.tuples(st.integers(0, 2**40), st.floats(-1e6, 1e6)), min_size=1, max_size=300))
def test_a_curve_keeps_its_extremes_and_stays_short(points):
    curve = Curve(buckets=8)
    for step, value in points:
        curve.add([step], [value])
        line = curve.outline()
    values = [value for _, value in points]
    assert curve.extremes == (min(values), max(values)) == (line.low.min(), line.high.max())
    assert len(line.steps) <= 8
    assert (np.diff(line.steps) > 0).all()


def test_late_steps_are_told_apart_and_a_run_that_ended_stays_in_the_mean():
    late, short, long = Curve(), Curve(), Curve()
    late.add(range(1_000_100, 1_002_900, 100), range(28))
    assert late.outline().steps.tolist() == list(range(1_000_100, 1_002_900, 100))
    short.add([0, 1], [0, 0])
    long.add([0, 1, 2], [0, 4, 10])
    assert over_seeds([short.outline(), long.outline()]).mean.tolist() == [0, 2, 5]
    assert over_seeds([long.outline()], going=[short.outline()]).mean.tolist() == [0, 2, 10]


def test_media_are_kept_and_leave_only_when_asked_for(audit, tmp_path, monkeypatch):
    def log(run):
        figure = Figure((1, 1))
        figure.add_subplot().plot([1, 2])
        run.log_image("frame", pixels)
        run.log_image("tensor", torch.tensor(pixels).permute(2, 0, 1) / 255)
        run.log_image("figure", figure)
        run.log_video("episode", [pixels, 255 - pixels], fps=10)
        run.log_histogram("weights", torch.tensor([1.0, 1.0, 2.0, torch.nan], requires_grad=True))
        run.log_text("thought", "replaced")
        run.log_text("thought", "marker-text <b>")
        with pytest.raises(InputError, match=r"cannot be an image: its shape is \(7,\)"):
            run.log_image("row", np.zeros(7))

    monkeypatch.chdir(tmp_path)
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    held = contents(train("runs", during=log).path)
    assert held["frame"] == held["tensor"]
    assert (np.asarray(Image.open(io.BytesIO(held["frame"]))) == pixels).all()
    assert Image.open(io.BytesIO(held["episode"])).n_frames == 2
    counted = json.loads(held["weights"])
    assert (counted["counts"][0], counted["counts"][-1], counted["not_finite"]) == (2, 1, 1)
    assert held["thought"] == b"marker-text <b>"
    for out, options in (("plain", []), ("with", ["--media"])):
        assert audit("publish", "runs", "--out", out, *options).code == 0
        assert audit("verify", out).code == 0
        left = {path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}
        assert left & {*held.values()} == ({*held.values()} if options else set())


def test_an_index_that_a_kill_cut_short_loses_only_that_item(tmp_path):
    def log(run):
        run.log_text("first", "a")
        with (run.path / MEDIA / "index.jsonl").open("a") as index:
            index.write('\n{"name": "cut')
        run.log_text("second", "b")

    assert contents(train(tmp_path, during=log).path) == {"first": b"a", "second": b"b"}


def test_media_for_tensorboard_are_picked_up(tmp_path):
    def log(run):
        with SummaryWriter(tmp_path / "tb") as writer:
            writer.add_text("words", "hello", 3)
            writer.add_histogram("spread", np.arange(9), global_step=4)
            writer.add_image("gray", np.eye(5), 5, dataformats="HW")
            writer.add_images("batch", np.zeros((2, 3, 4, 5)), 6)

    path = train(tmp_path / "runs", during=log).path
    assert [item[:3] for item in read_items(path)] == [
        ("batch", 6, "image"),
        ("gray", 5, "image"),
        ("spread", 4, "histogram"),
        ("words", 3, "text"),
    ]
    assert Image.open(io.BytesIO(contents(path)["batch"])).size == (10, 4)


def test_media_of_sb3s_logger_are_picked_up(tmp_path):
    class Recording(BaseCallback):
        def _on_step(self):
            self.logger.record("clip", logger.Video(torch.rand(1, 3, 3, 4, 4), 5), exclude="stdout")
            self.logger.record("picture", logger.Image(np.eye(3), "HW"), exclude="stdout")
            self.logger.record("words", "hello")
            return True

    callback = AuditCallback(DECLARED | {"game": {"gymnasium": "CartPole-v1"}}, runs=tmp_path)
    A2C("MlpPolicy", "CartPole-v1", seed=1).learn(10, callback=[Recording(), callback])
    kinds = {item.name: item.kind for item in read_items(callback.run.path)}
    assert kinds == {"clip": "video", "picture": "image", "words": "text"}


@pytest.mark.parametrize(
    "encode", [encoding.image, encoding.video, encoding.histogram, encoding.text]
)
@pytest.mark.parametrize("value", [object(), [[1, 2], [3]], Path("no-such-file.mp4"), {"a": 1}])
def test_what_is_no_medium_is_refused(encode, value):
    with pytest.raises(InputError):
        encode(value)


def test_nearly_equal_values_make_a_histogram():
    for values in ([1.0, 1.0 + 4e-16], np.full(2, 1e17), [0, 0]):
        assert sum(json.loads(encoding.histogram(values).data)["counts"]) == 2


def test_a_seed_that_is_hidden_in_any_way_leaves_its_group_incomplete(audit, tmp_path, monkeypatch):
    def standing(*arguments):
        found = audit("compare", *arguments, "--json").json
        return [row["status"] for row in found["seeds"]], found["groups"][0]["complete"]

    monkeypatch.chdir(tmp_path)
    first, second = (train("runs", seed, log_dir=f"logs/{seed}").path for seed in (4, 5))
    assert standing() == (["finished"] * 2, True)
    assert standing("--where", "seed=4") == (["finished", "filtered out"], False)
    audit("publish", first, "--out", "partial")
    assert standing("partial") == (["finished", "left out"], False)
    (second / "ledger.jsonl").write_bytes(b"")
    assert standing() == (["finished", "damaged"], False)
