"""`audit compare` and the published report, on a real study."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest

from audit.cli import invoke
from audit.compare.compare import compare
from audit.compare.outcome import Game, Outcome
from audit.compare.reading import read_evidence
from audit.compare.rows import COLUMNS
from audit.exams.run_record import read_record
from audit.record.folder import find_runs
from audit.report.export import export_comparison
from audit.tracker.finding import find
from tests.compare.outcomes import GAME, group
from tests.runs import AGENTS, declare


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    variants = {"archive": AGENTS["archive"], "random": {}}
    exams = {"every": 100, "attempts": 1, "share": 0.9, "shorten": 50}
    declaration = declare(home, actions=150, seeds=[1, 2], variants=variants, exams=exams)
    assert invoke(["run", str(declaration), "--runs", str(home / "runs")]) == 0
    assert invoke(["publish", str(home / "runs"), "--out", str(home / "bundle")]) == 0
    return home


@pytest.fixture
def study(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work"))
    return next(Path("runs").iterdir())


def test_scores_are_the_final_grades_over_the_profiles_milestones(audit, study):
    scores = {row["run"]: row["score"] for row in audit("compare", "--json").json["seeds"]}
    records = list(map(read_record, find_runs([study])))
    for each in records:
        grades = [g for g in each.grades(each.final) if g.kind == "skill" and g.attempts]
        total = sum(grade.passes["policy"] / grade.attempts for grade in grades)
        assert scores[each.run] == pytest.approx(total / len(each.profile.milestones))
    assert any(scores.values())
    assert read_evidence(find([study])).outcomes == list(map(Outcome.of, records))


def test_runs_their_bundle_and_both_at_once_give_the_same(audit, study, monkeypatch):
    expected = audit("compare", "runs", "--json").json
    assert [row["seeds"] for row in expected["groups"]] == [2, 2]
    monkeypatch.setattr("audit.compare.reading._RUNS_A_JOB", 1)
    for paths in (["bundle"], ["."], ["bundle", study, study / "random-seed-1"]):
        assert audit("compare", *paths, "--json").json == expected


def test_a_further_sitting_changes_nothing(audit, study):
    before = audit("compare", "--json").json
    assert audit("exam", study / "random-seed-1").code == 0
    assert audit("compare", "--json").json == before


def test_every_form_says_the_same(audit, study):
    result = audit("compare", "--out", "out")
    for words in ("not distinguishable", "Too few seeds", "Unequal assistance"):
        for text in (
            result.out,
            audit("compare", "--markdown").out,
            Path("out/comparison.html").read_text(),
        ):
            assert words in text
    values = json.loads(Path("out/comparison.json").read_text())
    for table in COLUMNS:
        assert pq.read_table(f"out/comparison-{table}.parquet").to_pylist() == values[table]
    charts = sorted(Path("out/charts").iterdir())
    assert len(charts) == 3
    assert all(f"charts/{each.name}" in Path("out/comparison.md").read_text() for each in charts)


def test_a_studys_report_holds_the_comparison_and_verifies(audit, study):
    table = audit("compare", "bundle", "--markdown").out.split("\n\n")[3]
    assert table.startswith("| Group | Seeds | IQM")
    assert table in Path("bundle/report.md").read_text()
    assert "not distinguishable" in Path("bundle/report.html").read_text()
    assert len(list(Path("bundle/charts").glob("comparison-*.svg"))) == 3
    assert audit("verify", "bundle").code == 0


def test_a_run_left_out_of_a_bundle_scores_nothing(audit, study):
    audit("publish", study / "archive-seed-1", "--out", "partial")
    seeds = audit("compare", "partial", "--json").json["seeds"]
    assert [(row["seed"], row["status"]) for row in seeds] == [(1, "finished"), (2, "left out")]


def test_a_damaged_run_is_named_and_its_group_gets_no_verdict(audit, study):
    ledger = study / "random-seed-2/ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b'"steps":"', b'"steps":" ', 1))
    result = audit("compare", "--json")
    assert (result.code, result.json["findings"][0]["path"]) == (1, str(ledger))
    assert [row["status"] for row in result.json["seeds"]].count("damaged") == 1
    assert result.json["pairs"][0]["verdict"] == "incomplete"


def test_a_damaged_bundle_is_not_compared(audit, study):
    Path("bundle/attempts.parquet").write_bytes(b"PAR1")
    result = audit("compare", "bundle")
    assert (result.code, result.out, "attempts.parquet" in result.err) == (1, "", True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "does not exist"),
        (["experiment.json"], "is not a folder"),
        (["bundle/charts"], "there is no run or bundle"),
        (["--baseline", "randum"], "did you mean 'random'"),
        (["--json", "--markdown"], "both print"),
        (["--out", "bundle/more"], "must not change"),
        (["--out", "experiment.json"], "is not a folder"),
    ],
)
def test_bad_input_gets_a_hint(audit, study, arguments, words):
    result = audit("compare", *arguments)
    assert (result.code, words in result.err, "hint:" in result.err) == (2, True, True)


def test_users_text_stays_text(tmp_path):
    text = "<script>$x_1$|[a](b)"
    game = Game(GAME.key, GAME.sha256, text, (("a", text),))
    runs = [replace(run, actions=0) for run in group("_a_", [0, 0], game=game)]
    export_comparison(compare(runs), tmp_path)
    assert "<script>" not in (tmp_path / "comparison.html").read_text()
    assert text not in (tmp_path / "comparison.md").read_text()
    for chart in (tmp_path / "charts").iterdir():
        assert "_a_" in "".join(ElementTree.parse(chart).getroot().itertext())
