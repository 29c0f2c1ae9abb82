"""What counts, against what, and what is then said."""

from dataclasses import replace

import pytest

from audit.base.errors import InputError
from audit.bundle.accounting import Account
from audit.compare.compare import compare
from audit.compare.outcome import Game, exam_of
from audit.exams.results import Attempt, Sitting, Skill
from audit.report.comparison_page import headline
from tests.compare.outcomes import exam, group, outcome, tables, warned

HIGH, LOW = [60, 62, 64, 66, 68], [10, 12, 14, 16, 18]


def counted(found):
    return [(row["seed"], row["status"], row["score"]) for row in found["seeds"] if row["counted"]]


def said(outcomes):
    return headline(compare(outcomes).rankings[0])


def test_a_score_counts_the_policys_checkable_passes_at_each_milestone():
    skills = [Skill(keys, None, None, "", "", "", "", 0, 0) for keys in (("a", "b"), ("locked",))]
    rows = [("skill", "policy", True, True)] * 2 + [
        ("skill", "policy", False, True),
        ("skill", "policy", True, False),
        ("skill", "chance", True, True),
        ("skill", "rote", True, True),
        ("chain", "policy", True, True),
    ]
    attempts = tuple(
        Attempt(kind, "a", who, 0, 0, 0, 0, "", *result) for kind, who, *result in rows
    )
    found = exam_of(Sitting(0, "final", "", 0, 2, None, {}, attempts), skills)
    assert found.tallies == {"a": (4, 2, 1), "b": (4, 2, 1)}
    assert found.score(milestones=5) == (0.5 + 0.5) / 5


def test_a_clear_winner_is_named_and_three_seeds_never_show_one():
    assert said(group("x", LOW) + group("y", HIGH)) == "y is better than x."
    few = group("x", LOW[:3]) + group("y", HIGH[:3])
    assert "not distinguishable" in said(few)
    assert "y has 3, x has 3" in warned(tables(few))["too-few-seeds"]
    assert warned(tables(group("x", LOW * 2) + group("y", HIGH * 2))) == {}


def test_exams_during_training_draw_the_curve_and_do_not_rank():
    lucky = group("x", LOW, training=(exam(80, actions=500),))
    found = tables(lucky + group("y", HIGH))
    assert [row["group"] for row in found["groups"]] == ["y", "x"]
    curve = {row["actions"]: row["iqm"] for row in found["curves"] if row["group"] == "x"}
    assert curve == {0: 0, 500: 1, 1000: 14 / 80}


def test_a_failed_seed_scores_nothing_and_an_unfinished_one_is_not_scored():
    declared = {"seeds": [0, 1, 2, 3]}
    runs = [outcome("x", 0, 80, declared)]
    for seed, status in ((1, "failed"), (2, "stopped")):
        runs.append(outcome("x", seed, None, declared, status=status, training=(exam(80, 1),)))
    found = tables(runs)
    assert counted(found) == [(0, "finished", 1), (1, "failed", 0)]
    assert [row["score"] for row in found["seeds"]][2:] == [None, None]
    assert found["groups"][0]["mean"] == found["milestones"][0]["pass_rate"] == 0.5
    assert [(row["threshold"], row["share"]) for row in found["profiles"]] == [(0, 0.5), (1, 0)]
    assert "seed 3 (missing); seed 2 (stopped)" in warned(found)["incomplete"]
    assert "counted as 0: seed 1 (failed)" in warned(found)["failed"]


def test_missing_seeds_hold_back_a_verdict_and_failed_ones_are_named_in_it():
    begun = group("x", LOW, declared={"seeds": list(range(6))})
    assert said(begun + group("y", HIGH)).startswith("There is no verdict yet")
    failed = [*begun, outcome("x", 5, None, status="failed")]
    expected = "y is better than x. This counts 1 run with no final sitting as lowest."
    assert said(failed + group("y", HIGH)) == expected


def test_a_run_reached_twice_counts_once_as_its_later_copy():
    run = outcome("x", 0, 40)
    earlier = replace(run, status="stopped", final=None, actions=10)
    for copies in ([run, earlier, run], [earlier, run]):
        found = tables(copies)
        assert (counted(found), len(found["seeds"])) == ([(0, "finished", 0.5)], 1)


def test_a_seed_that_is_tried_again_counts_as_it_first_went():
    first = outcome("x", 0, None, status="failed")
    found = tables([outcome("x", 0, 80, started="2026-02-02"), first])
    assert counted(found) == [(0, "failed", 0)]
    assert "Set aside: 1 repeated or forked run" in warned(found)["repeated-seed"]


@pytest.mark.parametrize(
    ("passes", "status", "score"), [(8, "finished", 0.1), (None, "stopped", 0.5)]
)
def test_a_fork_can_finish_its_parent_but_not_resit_its_exam(passes, status, score):
    parent = outcome("x", 0, passes, status=status)
    forks = [outcome("x", 0, each, ancestors=(parent.run,)) for each in (40, 80)]
    assert counted(tables([*forks, parent])) == [(0, "finished", score)]


def test_forks_with_more_budget_are_not_tested_against_their_parents():
    parents, more = group("x", LOW), {"budget": {"actions": 2000}}
    forks = [outcome("x", p.seed, 70, more, digest="2", ancestors=(p.run,)) for p in parents]
    [pair] = tables(parents + forks)["pairs"]
    assert (pair["verdict"], pair["p_value"], pair["unequal"]) == (
        "not independent",
        None,
        "budget",
    )


def test_changed_declarations_are_never_pooled():
    found = tables(group("x", LOW) + group("x", HIGH, digest="2"))
    assert [row["seeds"] for row in found["groups"]] == [5, 5]
    assert len({row["group"] for row in found["groups"]}) == 2
    assert "runs of x differ in their settings" in warned(found)["changed-declaration"]
    edited = [replace(e, design=replace(e.design, source_sha256="2")) for e in group("x", HIGH)]
    found = tables(group("x", LOW) + edited)
    assert "runs of x differ in their source" in warned(found)["changed-declaration"]


def test_different_games_are_not_ranked_against_each_other():
    other = Game("f" * 64, "f" * 64, "CartPole-v1", (("a", "Success"),))
    found = tables(
        group("x", LOW)
        + [
            replace(e, design=replace(e.design, experiment="pole"))
            for e in group("default", [20, 10], game=other)
        ]
    )
    assert (found["pairs"], [row["rank"] for row in found["groups"]]) == ([], [1, 1])
    assert found["groups"][1]["iqm"] == 0.75
    assert "different-games" in warned(found)


def test_an_agent_without_exams_is_not_ranked_but_one_that_always_fails_is():
    runs = group("script", [None] * 2) + group("x", [None] * 2, status="failed")
    found = tables(runs + group("y", [40, None]))
    ranks = [(row["group"], row["rank"], row["iqm"]) for row in found["groups"]]
    assert ranks == [("y", 1, 0.25), ("x", 2, 0), ("script", None, None)]
    assert "script" in warned(found)["no-exams"]


@pytest.mark.parametrize(
    ("term", "declared"),
    [
        ("budget", {"budget": {"actions": 5000}}),
        ("sight", {"sees": ["pixels", "position"]}),
        ("assistance", {"assistance": ["restores"]}),
        ("exam-rules", {"exams": {"attempts": 10, "pass": 1, "shorten": 20_000}}),
    ],
)
def test_unequal_terms_are_pointed_out(term, declared):
    runs = group("x", LOW) + group("y", HIGH, declared=declared)
    assert [rule for rule in warned(tables(runs)) if "unequal" in rule] == [f"unequal-{term}"]
    assert said(runs) == "y is better than x, but not on equal terms."


def test_equal_minutes_that_bought_unequal_actions_are_pointed_out():
    timed = {"budget": {"minutes": 5}}
    runs = group("x", LOW, declared=timed) + group("y", HIGH, declared=timed, actions=9000)
    assert "y 9,000; x 1,000" in warned(tables(runs))["unequal-actions"]


def test_runs_that_never_got_there_are_censored():
    times = [{"a": 100, "b": 200}, {"a": 300}, {"a": 500}, {}, {}]
    runs = [outcome("x", seed, 0, discovered=each) for seed, each in enumerate(times)]
    first, second, *_ = tables(runs)["milestones"]
    assert (first["reached"], first["actions_median"], first["actions_q3"]) == (3, 500, None)
    assert (second["reached"], second["actions_median"]) == (1, None)


def test_among_many_groups_the_leader_pays_for_every_pair_and_a_baseline_does_not():
    runs = group("best", HIGH) + [run for name in "tuvwxy" for run in group(name, LOW)]
    pairs = tables(runs)["pairs"]
    assert [pair["p_value"] for pair in pairs][:1] == [pytest.approx(21 * 2 / 252)]
    assert {pair["verdict"] for pair in pairs} == {"not distinguishable"}
    assert {pair["verdict"] for pair in tables(runs, baseline="best")["pairs"]} == {"worse"}
    with pytest.raises(InputError, match="no group with exams is called 'bets'"):
        tables(runs, baseline="bets")


def test_what_a_publisher_left_out_is_counted_or_named():
    hidden = Account("study", "1" * 64, "x", 7, "finished", run="7" * 64)
    found = tables([outcome("x", 0, 80, {"variants": {"x": {}, "y": {}}})], accounts=[hidden])
    assert counted(found) == [(0, "finished", 1), (7, "left out", 0)]
    assert "study/y" in warned(found)["absent-variant"]
    assert "1 run" in warned(found)["left-out"]
