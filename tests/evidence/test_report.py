"""What the report says, on a published bundle of a trained policy and a stopped run."""

import re
from dataclasses import replace

import pytest

from audit.report.charts import MAX_SITTINGS, draw_charts
from audit.report.markup import to_markdown
from audit.report.page import compose
from audit.report.timeline import timeline
from tests.evidence.bundles import PUBLISHED, contents_of, found


@pytest.fixture(scope="module")
def contents():
    return contents_of(PUBLISHED)


def report_of(contents, record):
    own = [account for account in contents.accounts if account.run == record.run]
    return to_markdown(compose(replace(contents, records=[record], accounts=own))).decode()


def test_a_bundle_of_version_1_still_verifies():
    """If this fails, so will every bundle that has been published."""
    assert found(PUBLISHED) == []


def test_several_runs_open_with_one_table_of_claims():
    table = (PUBLISHED / "report.md").read_text().split("\n\n")[1].splitlines()
    assert table[0] == "| Run | Activity | Discovery | Retention | Composition |"
    assert table[2].endswith("| **✓ yes** | **✓ 5 of 14** | **✓ 3 skills** | **✓ 3 skills** |")
    assert table[3].endswith("| no | no |")
    assert "**stopped**" in table[3]


def test_one_run_leads_with_its_question_then_verdicts_then_limits(contents):
    report = report_of(contents, contents.records[0])
    title, _, _, question, verdicts, *_ = report.split("\n\n")
    assert (title, question[:24]) == ("# practice-ppo", "> Can a recurrent policy")
    assert verdicts.count("holds") == 4
    assert re.findall(r"(?m)^## (.*)", report) == [
        *("What was claimed", "What that rests on", "Check it yourself"),
        *("What may not be claimed", "Identity", "Information boundary", "Deviations"),
        *("Resources", "Discovery timeline", "Exams over time", "Policy against its controls"),
        *("Every attempt", "Training metrics", "Every run and declared seed"),
        "Decisions that cite these runs",
    ]
    assert "Not retained: Started the game; Entered the lab." in report
    assert "audit verify . --key" in report


def test_every_attempt_has_a_mark(contents):
    record = contents.records[0]
    marks = "".join(re.findall(r"`([●○]+)`", report_of(contents, record)))
    attempts = [attempt for sitting in record.sittings for attempt in sitting.attempts]
    assert (len(marks), marks.count("●")) == (len(attempts), sum(a.passed for a in attempts))


def test_a_stopped_run_claims_no_final_result(contents):
    report = report_of(contents, contents.records[1])
    assert "That this is a final result. The run is stopped" in report
    assert "That the agent learned to play." in report


def test_a_policy_that_did_not_train_has_not_learned(contents):
    report = report_of(contents, replace(contents.records[0], updates=0))
    assert "here was no activity: no update was counted" in report


def test_forgetting_is_marked_in_the_table_and_the_chart(contents):
    record = contents.records[0]
    sittings = list(record.sittings)
    failed = (replace(a, passed=a.passed and a.skill != "downstairs") for a in sittings[3].attempts)
    sat = tuple(attempt for attempt in failed if attempt.skill in ("started", "downstairs"))
    sittings[3] = replace(sittings[3], attempts=sat)
    record = replace(record, sittings=tuple(sittings))
    assert [sorted(each.forgotten) for each in timeline(record)][2:5] == [[], ["downstairs"], []]
    assert "| **forgotten** Went downstairs |" in report_of(contents, record)
    charts = draw_charts(replace(contents, records=[record]))
    assert sum("×0/10" in chart.decode() for chart in charts.values()) == 1


def test_a_long_runs_chart_samples_its_sittings(contents):
    record = contents.records[0]
    record = replace(record, sittings=record.sittings[:1] * 199 + record.sittings[-1:])
    charts = draw_charts(replace(contents, records=[record]))
    (chart,) = (data.decode() for name, data in charts.items() if name.endswith("exams.svg"))
    assert (chart.count("•"), ">final<" in chart) == (2 * (MAX_SITTINGS - 1) + 4, True)
