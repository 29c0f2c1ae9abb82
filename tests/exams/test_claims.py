"""The rules of evidence, on players whose pass rates are known."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest
from scipy import stats

from audit.exams.claims import verdict
from audit.exams.labels import labels
from audit.exams.reasons import reasons, shortcomings
from audit.exams.results import Attempt, Sitting, Skill
from audit.exams.run_record import read_record
from audit.exams.statistics import fisher, holm, wilson
from tests.runs import declare, execute


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    """A record whose weights changed, under the default exam rules."""
    record = read_record(execute(declare(tmp_path_factory.mktemp("run"), actions=1, exams={})))
    return replace(record, updates=10, first_model_sha256="a", model_sha256="b", sittings=())


def skills_in_a_row(count):
    keys = [None, *(f"s{n}" for n in range(1, count + 1))]
    return tuple(
        Skill((key,), before, before, "", "2+2:UUU", "2+2:UUU", "", 0, 0)
        for before, key in pairwise(keys)
    )


def sat(record, skills, passes, kind="final", model="b"):
    """Adds a sitting in which `passes(task, player, number)` decides each attempt."""
    exam = record.exam(kind, kind)

    def sit(task):
        return [
            Attempt(task.kind, task.skill, who, n, 0, 0, task.allowed, "", passes(task, who, n))
            for who in (player.name for player in exam.players)
            for n in range(exam.attempts)
        ]

    attempts = record.rulebook.conduct(skills, exam, sit)
    sitting = Sitting(len(record.sittings), kind, kind, 0, len(skills), model, {}, attempts)
    return replace(record, skills=skills, sittings=(*record.sittings, sitting))


def scores(**table):
    """Passes out of the attempts, by `kind_skill_player`; by default all for the policy alone."""

    def passes(task, player, number):
        return number < table.get(f"{task.kind}_{task.skill}_{player}", 99 * (player == "policy"))

    return passes


def test_v12_had_activity_and_discovery_and_nothing_more(learner):
    """As published: 4,021 updates and seven discoveries. Skill 1 was competent twice and ended at 1
    of 10, skill 2 passed none, five skills stayed locked, and the final exam was lost."""
    v12, skills = replace(learner, updates=4021, actions=8_236_144), skills_in_a_row(7)
    for passed in (3, 8, 2, 4, 3, 8, 5, 3, 3, 3, 3, 3, 2, 2, 2, 1):  # 55 of 160
        v12 = sat(v12, skills, scores(skill_s1_policy=passed, skill_s2_policy=0), "training")
    expected = {"activity": True, "discovery": True, "retention": False, "composition": False}
    assert verdict(v12).claims == expected
    assert sum(v12.grades(each)[0].competent for each in v12.sittings) == 2
    assert all(g.standing == "locked" for s in v12.sittings for g in v12.grades(s)[2:])
    closed = sat(v12, skills, lambda task, player, number: number < 2 and task.skill == "s1")
    assert verdict(closed).claims == expected
    assert {attempt.kind for attempt in closed.final.attempts} == {"skill"}


@pytest.mark.parametrize(("skills", "rate"), [(1, 0.7), (1, 0.8), (7, 0.75), (7, 0.9), (14, 0.85)])
def test_a_chance_level_policy_earns_retention_in_at_most_5_percent(skills, rate, learner):
    """Rates near the pass mark are the worst case: below it, the policy is seldom competent."""
    generator, row = random.Random(skills), skills_in_a_row(skills)
    trials = [sat(learner, row, lambda *_: generator.random() < rate) for _ in range(400)]
    assert sum(each.grades(each.final)[0].competent for each in trials) > 60
    assert sum(verdict(each).claims["retention"] for each in trials) <= 20


def test_retention_and_composition(learner):
    found = verdict(sat(learner, skills_in_a_row(4), scores(skill_s4_policy=15)))
    assert found.retained == found.composed == ("s1", "s2", "s3")


def test_a_trivial_skill_opens_the_gate_and_is_not_retained(learner):
    record = sat(learner, skills_in_a_row(2), scores(skill_s1_chance=19))
    assert [g.standing for g in record.grades(record.final)] == [
        "competent, trivial",
        "competent, beats chance and untrained",
    ]
    assert (verdict(record).retained, verdict(record).composed) == (("s2",), ())


def test_a_weak_early_skill_locks_nothing_in_the_final_sitting(learner):
    row, weak = skills_in_a_row(3), scores(skill_s1_policy=7)
    assert verdict(sat(learner, row, weak)).retained == ("s2", "s3")
    (during,) = sat(learner, row, weak, "training").sittings
    assert {attempt.skill for attempt in during.attempts} == {"s1"}


def test_under_version_1_it_did_and_there_was_no_untrained_control(learner):
    record = sat(replace(learner, rules=1), skills_in_a_row(3), scores(skill_s1_policy=15))
    assert {attempt.skill for attempt in record.final.attempts} == {"s1"}
    assert "untrained" not in {attempt.player for attempt in record.final.attempts}
    assert verdict(record).retained == ()
    assert "no untrained control" in shortcomings(record)


def test_a_skill_that_the_untrained_policy_has_too_is_not_retained(learner):
    record = sat(learner, skills_in_a_row(1), scores(skill_s1_untrained=17))
    assert verdict(record).retained == ()
    assert "no better than its untrained self: 20/20 against 17/20" in reasons(record)["retention"]


@pytest.mark.parametrize("control", ["rote", "blind"])
def test_a_skill_that_a_sightless_control_passes_is_marked(control, learner):
    record = sat(learner, skills_in_a_row(2), scores(**{f"skill_s1_{control}": 16}))
    assert [g.needs_no_sight for g in record.grades(record.final)[:2]] == [True, False]
    assert "2 skills (1 needed no sight)" in reasons(record)["retention"]


def test_composition_needs_the_chain_itself(learner):
    row = skills_in_a_row(3)
    assert verdict(sat(learner, row, scores(chain_s3_policy=15))).composed == ("s1", "s2")
    assert verdict(sat(learner, row, scores(chain_s3_policy=0, chain_s2_chance=19))).composed == ()


def test_competence_without_activity_is_not_retention(learner):
    for still in (replace(learner, updates=0, rules=1), replace(learner, first_model_sha256="b")):
        record = sat(still, skills_in_a_row(2), scores())
        assert record.grades(record.final)[0].earned
        assert [name for name, holds in verdict(record).claims.items() if holds] == ["discovery"]


def test_only_the_final_sitting_of_the_final_checkpoint_counts(learner):
    row = skills_in_a_row(2)
    assert not verdict(sat(learner, row, scores(), "training")).retained
    assert not verdict(sat(learner, row, scores(), model="an earlier one")).retained
    failed = sat(learner, row, scores(skill_s1_policy=0, skill_s2_policy=0))
    assert not verdict(sat(failed, row, scores(), "further")).retained


@pytest.mark.parametrize(
    ("kind", "more", "refuted"),
    [
        ("random", {}, set()),
        ("random", {"sees": ["position"]}, {"pixels_only training", "pixels_only exams"}),
        ("archive", {}, {"pixels_only training", "no_save_state_start training"}),
        ("script", {}, {"no_scripted_play training", "from_scratch training"}),
    ],
)
def test_labels_come_from_the_record(kind, more, refuted, tmp_path):
    found = labels(read_record(execute(declare(tmp_path, kind, 100, **more))))
    assert {f"{x.key} {x.phase}" for x in found if x.standing == "refuted"} == refuted
    assert {x.phase for x in found} == ({"training"} if kind == "script" else {"training", "exams"})


def test_the_statistics_agree_with_scipy():
    for attempts in (1, 10, 20):
        for passes in range(attempts + 1):
            interval = stats.binomtest(passes, attempts).proportion_ci(method="wilson")
            assert wilson(passes, attempts) == pytest.approx(tuple(interval), abs=1e-12)
            for chance in range(0, attempts + 1, 3):
                table = [[passes, attempts - passes], [chance, attempts - chance]]
                expected = stats.fisher_exact(table, alternative="greater").pvalue
                assert fisher(passes, chance, attempts) == pytest.approx(expected)
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
