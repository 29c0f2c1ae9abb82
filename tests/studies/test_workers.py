import os
import signal
from pathlib import Path

import pytest

from audit.base.hashing import cores
from audit.runner.context import Context
from audit.runner.jobs import plan
from audit.studies.executors import local_executor
from audit.studies.pool import execute
from audit.studies.variants import load_variants
from tests.gate import Gate
from tests.runs import ROUTE, TINY_PPO, children_of, declare, is_alive, until
from tests.studies.small import endings, summaries, until_running

two_cores = pytest.mark.skipif(cores() < 2, reason="--workers 2 needs two cores")
EXAMS = {"every": 10**6, "attempts": 1, "shorten": 0}


def jobs_of(declaration, runs="runs"):
    return plan(load_variants(declaration), Path(runs))


def statuses(runs="runs"):
    return [each["status"] for each in summaries(runs)]


@pytest.fixture(scope="module")
def long_study(tmp_path_factory):
    """Three runs to be interrupted, and how they end undisturbed."""
    folder = tmp_path_factory.mktemp("long")
    declaration = declare(
        folder, actions=600, seeds=[1, 2, 3], exams=EXAMS, checkpoints={"every": 100}
    )
    assert execute(jobs_of(declaration, folder / "runs"), Context(cores=1)) == []
    return declaration, endings(folder / "runs")


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")


def test_hashes_do_not_depend_on_the_workers_and_a_failure_stops_no_other_run(tmp_path):
    variants = {
        "diverges": {"reward": {"step": 1e38}},
        "plain": {},
        "fast": {"agent": {"learning_rate": 0.01}},
    }
    declaration = declare(tmp_path, "ppo", 120, variants=variants, exams=EXAMS)
    reports = []
    for workers in (1, 2):
        context = Context(cores=2, on_study_progress=reports.append)
        (failure,) = execute(jobs_of(declaration, f"runs-{workers}"), context, workers)
        assert "diverges-seed-1 failed" in failure.message
        assert (reports[-1].total, reports[-1].done, reports[-1].failed) == (3, 3, 1)
    one = endings("runs-1")
    assert one == endings("runs-2")
    assert [each["status"] for each in one.values()] == ["failed", "finished", "finished"]
    assert one["fast-seed-1"]["model"] != one["plain-seed-1"]["model"]


def test_a_run_that_cannot_begin_stops_no_other(audit, tmp_path):
    variants = {"elsewhere": {"agent": {"device": "cuda:99"}}, "here": {}}
    result = audit("run", declare(tmp_path, "ppo", 24, variants=variants, exams=EXAMS), "--json")
    assert (result.code, [run["variant"] for run in result.json["runs"]]) == (1, ["here"])
    assert "1 of 2 runs not finished" in result.err
    assert "no device 'cuda:99'" in result.err


def test_bad_input_that_stops_every_run_is_said_once(audit, tmp_path):
    Path("taken").write_text("a file")
    result = audit("run", declare(tmp_path, seeds=[1, 2]), "--runs", "taken")
    assert (result.code, result.err.count("error:")) == (2, 1)


def test_repeating_skips_and_a_changed_declaration_starts_apart(audit, tmp_path):
    declaration = declare(tmp_path, actions=20, seeds=[1, 2], exams=EXAMS)
    first = audit("run", declaration, "--json").json
    again = audit("run", declaration, "--json")
    assert (again.json, "2 of 2 already finished" in again.err) == (first, True)
    changed = audit("run", declare(tmp_path, actions=21, seeds=[1, 2], exams=EXAMS), "--json").json
    folders = {Path(run["path"]).parent for run in first["runs"] + changed["runs"]}
    assert (len(folders), statuses()) == (2, ["finished"] * 4)


@two_cores
def test_ctrl_c_stops_every_run_at_a_checkpoint_and_begins_no_more(
    audit, background, gate, long_study
):
    declaration, expected = long_study
    with gate.closed(at=500):
        process = background("run", declaration, "--workers", 2, process_group=0, env=gate.env)
        until_running("runs", 2)
        workers = children_of(process.pid)
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=120)
    assert (process.returncode, "3 of 3 runs not finished" in err) == (0, True)
    assert [(each["status"], each["reason"]) for each in summaries("runs")] == [
        ("stopped", "SIGINT")
    ] * 2
    assert (len(workers), any(map(is_alive, workers))) == (2, False)
    assert not list(Path("runs").rglob("STOP"))
    again = audit("run", declaration, "--workers", 2)
    assert (again.code, "stopped" in again.err) == (0, False)
    assert endings("runs") == expected


@two_cores
def test_a_killed_worker_costs_one_run_until_the_command_is_repeated(
    audit, background, gate, long_study
):
    declaration, expected = long_study
    with gate.closed(at=500):
        process = background("run", declaration, "--workers", 2, env=gate.env)
        until_running("runs", 2)
        os.kill(children_of(process.pid)[0], signal.SIGKILL)
    _, err = process.communicate()
    assert (process.returncode, "died" in err, "Traceback" in err) == (1, True, False)
    assert sorted(statuses()) == ["dead", "finished", "finished"]
    assert audit("run", declaration).code == 0
    assert endings("runs") == expected


@two_cores
def test_workers_die_with_a_killed_command_and_start_no_emulators_of_their_own(
    background, tmp_path
):
    declaration = declare(tmp_path, "archive", 10**7, seeds=list(range(cores())), exams=EXAMS)
    process = background("run", declaration, "--workers", cores(), "--seed", 0, "--seed", 1)
    until_running("runs", 2)
    workers = children_of(process.pid)
    assert len(workers) + sum(len(children_of(pid)) for pid in workers) <= cores()
    process.kill()
    until(lambda: not any(map(is_alive, workers)))
    assert statuses() == ["dead", "dead"]


@pytest.mark.parametrize(
    ("cores", "threads", "workers", "said"),
    [
        (2, 1, 2, []),
        (2, 1, 8, ["running 2 at a time, not 8: there are 2 cores"]),
        (1, 1, 2, ["running 1 at a time, not 2: there is 1 core"]),
        (4, 2, 4, ["running 2 at a time, not 4: there are 4 cores, and a run takes 2 threads"]),
    ],
)
def test_more_workers_than_cores_is_said(tmp_path, cores, threads, workers, said):
    variants = load_variants(declare(tmp_path, "ppo", agent=TINY_PPO | {"threads": threads}))
    notices = []
    with local_executor(
        variants, Context(cores=cores, on_notice=notices.append), workers, jobs=100
    ):
        assert notices == said


def test_training_ends_once_the_goal_is_discovered(audit, tmp_path):
    variants = {"tier": {"budget.until": "bronze"}, "milestone": {"budget.until": "downstairs"}}
    Path("route.txt").write_text(ROUTE.read_text() + "noop\n" * 1000)
    agent = {"kind": "script", "file": "route.txt"}
    declaration = declare(tmp_path, "script", 10_000, agent=agent, variants=variants, exams=EXAMS)
    result = audit("run", declaration, "--json")
    tier, milestone = result.json["runs"]
    assert (tier["reason"], "met_postie" in tier["milestones"]) == ("discovered bronze", True)
    assert (milestone["reason"], milestone["status"]) == ("discovered downstairs", "finished")
    assert milestone["actions"] <= tier["actions"] <= 200
    assert audit("verify", tier["path"], "--replay").code == 0
