"""The evidence that is committed under experiments/, and what the docs say of it."""

from functools import cache

import pytest

from audit.agents.families import family, setup_of
from audit.base.document import read_document
from audit.base.files import shipped
from audit.bundle.layout import RUN_TABLES, weights_file
from audit.bundle.rows import to_records
from audit.bundle.tables import read_rows
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.shorten import shorten
from audit.envs.gameboy.steps import decode, idle
from audit.envs.opening import open_environment
from audit.exams.labels import labels
from audit.studies.variants import load_variants

EXPERIMENTS = shipped("experiments")
MASTERY = ["practice-mastery", "long-mastery", "hard-mastery"]
STUDIES = ["practice-families", "practice-leaders"]
PUBLISHED = MASTERY + STUDIES


@cache
def records(name):
    return to_records({t: read_rows(EXPERIMENTS / name / "evidence", t) for t in RUN_TABLES})


def whole_game(record, player):
    key = "chain", "hall_of_fame", player
    return [each for each in record.final.attempts if (each.kind, each.skill, each.player) == key]


def test_every_bundle_is_listed_here():
    assert {path.parent.name for path in EXPERIMENTS.glob("*/evidence")} == set(PUBLISHED)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_bundle_verifies_and_holds_every_declared_run(name, audit):
    verified = audit("verify", EXPERIMENTS / name / "evidence", "--hashes-only", "--json")
    assert (verified.code, verified.json["findings"]) == (0, [])
    variants = load_variants(EXPERIMENTS / name)
    declared = {(v.variant, seed): v.declaration for v in variants for seed in v.declaration.seeds}
    assert {(run.variant, run.seed) for run in records(name)} == declared.keys()
    for run in records(name):
        assert (run.status, run.committed, run.deviations) == ("finished", True, ())
        theirs = declared[run.variant, run.seed]
        assert (run.declaration.agent, run.declaration.budget) == (theirs.agent, theirs.budget)


@pytest.mark.parametrize("name", MASTERY)
def test_mastery_reaches_the_hall_of_fame_where_the_controls_do_not(name):
    for run in records(name):
        wins = [each for each in whole_game(run, "policy") if each.passed]
        assert len(wins) >= 18
        for control in ("chance", "untrained", "rote", "blind"):
            assert [each.passed for each in whole_game(run, control)].count(False) >= 19
        console = Console(Game(run.profile, load_rom(run.profile)))
        for win in wins if name == "practice-mastery" else wins[:1]:
            console.restore(console.power_on)
            assert "hall_of_fame" in console.follow(idle(win.idle) + decode(win.steps))
        refuted = {(each.key, each.phase) for each in labels(run) if each.standing != "supported"}
        assert refuted == {("no_save_state_start", "training"), ("pixels_only", "training")}


def test_a_skill_that_begins_too_weak_for_any_battle_is_shortened_by_avoiding_them():
    run = records("hard-mastery")[0]
    (skill,) = (each for each in run.skills if each.key == "summit")
    console = Console(Game(run.profile, load_rom(run.profile)))
    console.follow(decode(skill.start), draw=False)
    assert console.referee.reading().health == 1
    route, _ = shorten(console, console.snapshot(), decode(skill.recorded), ["summit"], 20_000)
    assert len(route) <= 100  # a competent player takes 80


def test_the_published_weights_win_from_starts_that_no_exam_used():
    run = records("practice-mastery")[0]
    file = EXPERIMENTS / "practice-mastery/evidence" / weights_file(run.model_sha256)
    policy = family(run.declaration.agent).frozen(
        setup_of(run.declaration, run.seed), file.read_bytes()
    )
    episode = open_environment(run.profile).episode(run.declaration.sees)
    task, wins = run.task_of(whole_game(run, "policy")[0]), 0
    for seed in range(5):
        episode.begin(task.start, seed, 256 + seed)
        actor = policy(seed)
        while episode.taken < task.allowed and "hall_of_fame" not in episode.reached:
            episode.play(episode.move(actor(episode.observe())))
        wins += "hall_of_fame" in episode.reached
    assert wins >= 4


@pytest.mark.parametrize("name", ["long-mastery", "hard-mastery", "red-mastery"])
def test_mastery_elsewhere_changes_only_the_game_and_the_budget(name):
    ours, theirs = (
        read_document(EXPERIMENTS / each / "experiment.yaml").value
        for each in ("practice-mastery", name)
    )
    assert ours.keys() == theirs.keys()
    assert {key for key in ours if ours[key] != theirs[key]} == {"name", "game", "budget"}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_gave_no_run_more_work_than_another_could_have(name):
    runs = records(name)
    (work,) = {run.declaration.budget.work for run in runs}
    for run in runs:
        assert run.reason == "work budget"
        assert run.actions + sum(skill.replayed for skill in run.skills) <= work


def test_the_readmes_table_is_that_of_the_example_studys_bundle(audit):
    root = EXPERIMENTS.parent
    bundle = root / "examples/study/evidence"
    assert audit("verify", bundle, "--hashes-only").code == 0
    told = audit("compare", bundle, "--markdown").out
    assert told.split("\n\n")[2] in (root / "README.md").read_text()
    assert "## Across environments\n\nThe groups are not distinguishable" in told
