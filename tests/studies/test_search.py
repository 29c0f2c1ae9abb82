import json
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from shutil import copytree

import pytest

from audit.cli import invoke
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder
from tests.runs import ending, until
from tests.studies.small import TINY, endings, summaries

optuna = pytest.importorskip("optuna")

SPACE = """\
benchmark: {max_steps: 64, seeds: [1, 2, 3, 4, 5, 6]}
search_space:
  learning_rate: {type: float, low: 1e-4, high: 1e-2, log: true}
  n_epochs: {type: int, low: 1, high: 2}
  explore_weight: {type: categorical, choices: [0.1, 0.3]}
"""
SEARCH = ["benchmark", "search", "--config", "space.yaml", "--confirm", "1", *TINY]


@pytest.fixture(autouse=True)
def space(in_its_own_folder):
    Path("space.yaml").write_text(SPACE)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    (folder / "space.yaml").write_text(SPACE)
    with chdir(folder), redirect_stdout(StringIO()) as out:
        assert invoke([*SEARCH, "--trials", "6", "--json"]) == 0
    return folder / "runs", json.loads(out.getvalue())


@pytest.fixture
def results(searched):
    """Those of a finished search, whose runs are copied here."""
    copytree(searched[0], "runs")
    return searched[1]


def record(row):
    return read_record(RunFolder(Path(row["path"])))


def test_every_trial_is_a_recorded_run_and_a_pruned_one_says_so(audit, results):
    trials = results["search"]["trials"]
    assert {each["state"] for each in trials} == {"complete", "pruned"}
    for trial in trials:
        run = record(trial)
        assert run.declaration.agent["learning_rate"] == trial["parameters"]["learning_rate"]
        if trial["state"] == "pruned":
            assert (run.status, run.reason) == ("stopped", "pruned by the search")
            assert (run.actions < 64, run.final, trial["score"]) == (True, None, None)
        else:
            assert (run.status, run.actions) == ("finished", 64)
    assert audit("verify", "runs").code == 0


def test_pausing_changes_nothing_in_a_trial(audit, results):
    winner = results["search"]["winner"]
    declaration = Path(results["search"]["path"], "declarations", f"trial-{winner['number']}.yaml")
    (alone,) = audit("run", declaration, "--runs", "alone", "--json").json["runs"]
    assert record(winner).resumes == 3
    assert ending(RunFolder(Path(alone["path"]))) == ending(RunFolder(Path(winner["path"])))


def test_the_winner_is_confirmed_on_seeds_that_the_search_never_saw(results):
    search = results["search"]
    assert search["winner"]["score"] == max(each["score"] or 0 for each in search["trials"])
    winner, baseline = map(record, results["runs"])
    assert (winner.variant, baseline.variant, winner.seed) == ("winner", "baseline", baseline.seed)
    assert winner.seed not in {record(each).seed for each in search["trials"]}
    assert winner.declaration.agent == record(search["winner"]).declaration.agent
    assert winner.declaration.reward == record(search["winner"]).declaration.reward


def test_the_number_tried_is_published(audit, results):
    assert audit("publish", results["path"], "--out", "bundle").code == 0
    report = Path("bundle", "report.md").read_text()
    assert f"tried 6 settings ({results['search']['pruned']} pruned, 0 failed)" in report
    assert "It is run again here on seeds that the search never saw" in report
    assert all(f"trial-{number}" in report for number in range(1, 7))
    assert audit("verify", "bundle").code == 0


def test_a_killed_search_loses_and_repeats_no_trial(audit, background, searched):
    process = background(*SEARCH, "--trials", 6)
    until(lambda: len(summaries("runs")) >= 3)
    process.kill()
    process.wait()
    with next(Path("runs").glob("*/journal.jsonl")).open("a") as journal:
        journal.write('{"op_code":5,"wor')
    assert audit(*SEARCH, "--trials", 6, "--json").json["search"] == searched[1]["search"]
    assert endings("runs") == endings(searched[0])


def test_repeating_runs_nothing_and_more_trials_get_new_confirmation_seeds(audit, results):
    before = summaries("runs")
    fewer = audit(*SEARCH, "--trials", 2)
    assert ("Trials: 6 tried" in fewer.out, summaries("runs")) == (True, before)
    more = audit(*SEARCH, "--trials", 7, "--json").json
    assert more["search"]["trials"][:6] == results["search"]["trials"]
    assert more["runs"][0]["seed"] != results["runs"][0]["seed"]
    assert record(more["runs"][0]).declaration.as_json()["search"]["tried"] == 7


def test_trials_that_diverge_are_counted(audit):
    Path("space.yaml").write_text("search_space: {vf_coef: {type: categorical, choices: [1e39]}}")
    result = audit(*SEARCH, "--trials", 2, "--max-steps", 32, "--json")
    assert (result.code, result.json["search"]["failed"], result.json["runs"]) == (1, 2, [])
    assert "no trial ran to its end" in result.err


def test_other_trouble_leaves_the_trial_open(audit):
    for _ in range(2):
        result = audit(*SEARCH, "--set", "agent.device=cuda:99", "--json")
        search = result.json["search"]
        assert (result.code, search["tried"], search["unfinished"]) == (1, 1, 1)


def test_a_second_command_and_a_damaged_journal_are_refused(audit, results):
    from audit.studies.benchmarks.journal import opened

    folder = Path(results["search"]["path"])
    with opened(folder, "any"):
        assert "another command is running the search" in audit(*SEARCH).err
    with (folder / "journal.jsonl").open("a") as journal:
        journal.write("nonsense\n")
    result = audit(*SEARCH)
    assert (result.code, "journal.jsonl is damaged" in result.err) == (1, True)
