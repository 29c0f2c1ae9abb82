"""`audit import`, of logs that the real tools wrote."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import load_results
from torch.utils.tensorboard import SummaryWriter

import audit as toolkit
from audit.base.mlflow import import_mlflow
from audit.tracker.importing.search import find_logs
from tests.tracker.loops import train

CLEANRL = "CartPole-v1__dqn__3__1700000000"
FILES = {"monitor": "0.monitor.csv", "progress": "progress.csv", "events": "events.out.*"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    home = tmp_path_factory.mktemp("logs")
    folder = str(home / "a2c" / "seed_5")
    model = A2C("MlpPolicy", make_vec_env("CartPole-v1", 2, seed=5, monitor_dir=folder), seed=5)
    model.set_logger(configure(folder, ["csv", "tensorboard"]))
    model.learn(600, log_interval=5)
    model.env.close()
    model.logger.close()
    with SummaryWriter(home / CLEANRL) as writer:
        writer.add_text("hyperparameters", "|param|value|\n|-|-|\n|gamma|0.99|\n|track|False|")
        for step in range(1, 101):
            writer.add_scalar("charts/episodic_return", step, 10 * step, new_style=step % 2 == 0)
        writer.add_scalars("losses", {"actor": 1.0, "critic": 2.0}, 7)
        writer.add_hparams({"lr": 0.5, "layers": 2}, {"best": 3.0})
    return home


@pytest.fixture
def logs(written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(written, Path("logs"))


def points(name, **where):
    table = toolkit.load("runs").metrics
    for key, value in (where | {"name": name}).items():
        table = table[table[key] == value]
    return list(zip(table["step"], table["value"], strict=True))


def test_sb3s_logs_are_what_its_own_readers_give(audit, logs):
    [run] = audit("import", logs / "a2c", "--json").json["runs"]
    assert (run["name"], run["seed"], run["game"], run["endings"]) == ("a2c", 5, "CartPole-v1", [])
    assert run["formats"] == ["Monitor", "progress.csv", "TensorBoard"]
    episodes, progress = (
        load_results(str(logs / "a2c/seed_5")),
        pd.read_csv(logs / "a2c/seed_5/progress.csv"),
    )
    assert points("episode_return") == list(zip(episodes["l"].cumsum(), episodes["r"], strict=True))
    steps, losses = zip(*points("train/value_loss"), strict=True)
    assert list(steps) == progress["time/total_timesteps"].tolist()
    assert list(losses) == pytest.approx(progress["train/value_loss"].tolist())


def test_event_files_give_scalars_and_settings(audit, logs):
    [run] = audit("import", logs / CLEANRL, "--json").json["runs"]
    assert (run["name"], run["seed"], run["game"]) == ("dqn", 3, "CartPole-v1")
    assert run["settings"] == {"gamma": 0.99, "track": False, "lr": 0.5, "layers": 2}
    assert points("episode_return") == [(10 * step, step) for step in range(1, 101)]
    assert (points("losses/critic"), run["training_return"]) == ([(7, 2)], 95)


def test_what_a_restart_went_back_over_is_dropped(audit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for purge, steps, value in ((None, range(6), 1), (3, range(3, 5), 2)):
        with SummaryWriter("log", purge_step=purge, filename_suffix=str(value)) as writer:
            for step in steps:
                writer.add_scalar("x", value, step)
    audit("import", "log")
    assert points("x") == [(0, 1), (1, 1), (2, 1), (3, 2), (4, 2)]


def test_logs_of_other_methods_stay_apart_and_a_seeds_first_run_counts(
    audit, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    files = ["ppo_lr1e-3/seed1/", "ppo_lr1e-5/seed1/", "sac/seed1/eval/", "both/td3.", "both/ddpg."]
    files += [f"CartPole-v1__dqn__1__{time}/" for time in range(9, 1, -1)]
    for score, name in enumerate(files):
        (path := Path("logs", f"{name}monitor.csv")).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#{{"t_start": {score + 1}}}\nr,l,t\n{score},9,0.1\n')
    audit("import", "logs", "--game", "CartPole-v1")
    audit("import", "logs")
    unnamed = audit("compare", "--json")
    assert (len(unnamed.json["groups"]), "lr1e" in unnamed.out) == (6, False)
    assert "private: agent.folder, name" in unnamed.err
    groups = audit("compare", "--json", "--public", "name").json["groups"]
    assert {row["game"] for row in groups} == {"CartPole-v1"}
    names = ["ppo_lr1e-3", "ppo_lr1e-5", "sac/eval", "td3", "ddpg", "dqn"]
    assert {row["experiment"]: row["mean"] for row in groups} == dict(
        zip(names, range(6), strict=True)
    )


@pytest.mark.parametrize(
    ("folders", "means"),
    [
        (["PPO_1", "PPO_2", "PPO_3"], [1]),
        (["baseline/PPO_1", "baseline/PPO_2", "tuned/PPO_1"], [0.5, 2]),
        (["batch_64/seed_1", "batch_64/seed_2", "batch_256/seed_1"], [0.5, 2]),
        (["layers_1/seed_1", "layers_2/seed_1"], [0, 1]),
        (["batch_32", "batch_64"], [0, 1]),
        (["PPO_seed1_1", "PPO_seed2_1", "PPO_seed3_2", "PPO_seed3_1"], [4 / 3]),
        (["20260102-101500/PPO_1", "20260102-113000/PPO_1"], [0.5]),
        (["ppo_run_3", "ppo_run_7"], [0.5]),
    ],
)
def test_only_runs_of_one_method_are_averaged(audit, tmp_path, monkeypatch, folders, means):
    monkeypatch.chdir(tmp_path)
    for score, name in enumerate(folders):
        (folder := Path("logs", name)).mkdir(parents=True)
        (folder / "monitor.csv").write_text(f'#{{"t_start": {9 - score}}}\nr,l,t\n{score},9,0.1\n')
    audit("import", "logs", "--game", "CartPole-v1")
    found = sorted(row["mean"] for row in audit("compare", "--json").json["groups"])
    assert found == pytest.approx(means)


@pytest.mark.parametrize("ends", [("node.7.1", "node.7.2"), ("node.7.9", "node.7.10"), ("b", "a")])
def test_of_a_folder_that_was_used_again_the_later_points_count(audit, tmp_path, monkeypatch, ends):
    monkeypatch.chdir(tmp_path)
    for value, end in enumerate(ends, 1):
        with SummaryWriter("log", filename_suffix=".new") as writer:
            writer.add_scalar("x", value, 0)
        next(Path("log").glob("*.new")).rename(f"log/events.out.tfevents.1700000000.{end}")
    assert "goes back in its steps" in audit("import", "log").err
    assert points("x") == [(0, 2)]


def test_imported_runs_stand_beside_ours_and_earn_nothing(audit, logs):
    for seed in (1, 2):
        train("runs", seed, declared={"game": {"gymnasium": "CartPole-v1"}})
    audit("import", logs)
    audit("tag", "runs/imported", "old")
    assert audit("import", logs).code == 0
    listed = audit("ls", "--tag", "old", "--json").json["runs"]
    assert [(run["status"], any(run["claims"].values())) for run in listed] == [
        ("imported", False)
    ] * 2
    assert "it earns no claim" in audit("show", listed[0]["path"]).out
    found = audit("compare", "--json", "--out", "out").json
    assert [(row["group"], row["rank"], row["imported"]) for row in found["groups"]] == [
        ("pole", 1, False),
        ("dqn (imported)", None, True),
        ("a2c (imported)", None, True),
    ]
    assert (found["pairs"], found["groups"][1]["mean"]) == ([], 95)
    assert len({row["group"] for row in found["metrics"]}) == 3
    assert "Imported runs sat no exam" in Path("out/table.tex").read_text()
    published = audit("publish", "runs", "--out", "evidence")
    assert "left out 2 imported runs" in published.err
    assert len(toolkit.load("evidence").runs) == 2
    assert audit("verify", "runs/imported").code == 2


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    share=st.floats(0, 1, exclude_max=True),
    tail=st.sampled_from([b"", b"\0" * 300, b"\xff\xfe\n1,2\n"]),
)
def test_a_damaged_file_gives_only_true_points_and_says_where_it_ended(
    written, tmp_path, kind, share, tail
):
    source = next((written / "a2c/seed_5").glob(FILES[kind]))
    [whole], data = find_logs(source), source.read_bytes()
    kept = data[: int(share * len(data))]
    (tmp_path / source.name).write_bytes(kept + tail)
    for log in find_logs(tmp_path / source.name):
        assert all(own == whole.metrics[name][: len(own)] for name, own in log.metrics.items())
        if tail or (kind != "events" and not kept.endswith((b"\r", b"\n"))):
            assert source.name in log.endings[0]
        if share > 0.6:
            assert sum(map(len, log.metrics.values())) > 0.3 * sum(map(len, whole.metrics.values()))


@pytest.mark.parametrize("kind", ["monitor", "progress"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_reads_like_a_clean_one(written, tmp_path, kind, encoding):
    source = written / "a2c/seed_5" / FILES[kind]
    (tmp_path / source.name).write_text(source.read_text() + "\n", encoding, newline="\r\n")
    [clean], [saved] = find_logs(source), find_logs(tmp_path / source.name)
    assert (saved.metrics, saved.endings) == (clean.metrics, [])


@pytest.mark.parametrize(
    ("rows", "points", "words"),
    [
        ("1,2.5,a\n  \n2,3,b", [(1, 2.5), (2, 3)], None),
        ('1,"2,500",a\n2,3,b', [(2, 3)], "left out 1 cell of loss with no number"),
        ('"1,000",2,a', None, "left out 1 cell of total_timesteps"),
    ],
)
def test_what_a_spreadsheet_wrote_for_a_number_is_never_dropped_silently(
    tmp_path, rows, points, words
):
    (file := tmp_path / "progress.csv").write_text(f"total_timesteps,loss,phase\n{rows}\n")
    [log] = find_logs(file)
    assert (log.metrics.get("loss") or None) == points
    assert [words in each for each in log.endings] == [True] * bool(words)


def mlflow_store(uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    import_mlflow()
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    client = MlflowClient(uri)
    experiment = client.create_experiment("sac")
    runs = []
    for seed, tags in ((1, {}), (2, {}), (3, {"audit.run": "ours"})):
        runs.append(run := client.create_run(experiment, tags=tags).info.run_id)
        for key, value in {"seed": seed, "env_id": "Pendulum-v1", "tau": 0.005}.items():
            client.log_param(run, key, value)
        client.log_batch(run, [Metric("score", seed * step, step, step) for step in range(1, 901)])
    monkeypatch.delenv("MLFLOW_ALLOW_FILE_STORE")
    return runs


@pytest.mark.parametrize("store", ["mlflow.db", "mlruns"])
def test_an_mlflow_store_is_read_and_left_as_it_was(audit, tmp_path, monkeypatch, store):
    def files():
        return {path: path.read_bytes() for path in Path("old").rglob("*") if path.is_file()}

    monkeypatch.chdir(tmp_path)
    (place := tmp_path / "old" / store).parent.mkdir()
    ids = mlflow_store(
        f"sqlite:///{place}" if store == "mlflow.db" else place.as_uri(), monkeypatch
    )
    before = files()
    runs = audit("import", "old", "--return-metric", "score", "--json").json["runs"]
    assert sorted(
        (run["name"], run["seed"], run["game"], run["settings"]["tau"]) for run in runs
    ) == [
        ("sac", 1, "Pendulum-v1", 0.005),
        ("sac", 2, "Pendulum-v1", 0.005),
    ]
    assert points("episode_return", seed=2) == [(step, 2 * step) for step in range(1, 901)]
    assert files() == before
    for victim in [place] if place.is_file() else place.glob("*/*/metrics/score"):
        data = victim.read_bytes()
        rows = [each.start() for each in re.finditer(ids[1].encode(), data)]
        victim.write_bytes(data[: rows[len(rows) * 2 // 3] if rows else -4001])
    result = audit("import", place)
    assert (result.code, "is cut off" in result.err) == (0, True)
    assert 50 < len(left := points("score", seed=2)) < 900
    assert left == [(step, 2 * step) for step in range(1, len(left) + 1)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "does not exist"),
        (["empty"], "there is no logged metric"),
        (["logs", "--seed", 1], "--seed is for one run"),
        (["logs", "--return-metric", "charts/episodic_retur"], "did you mean"),
    ],
)
def test_bad_input_gets_a_hint_and_writes_nothing(audit, logs, arguments, words):
    Path("empty").mkdir()
    result = audit("import", *arguments)
    assert (result.code, words in result.err, Path("runs").exists()) == (2, True, False)
