import json
from dataclasses import replace
from pathlib import Path

import pytest

from audit.envs.gameboy.profile import shipped_profile
from audit.envs.gameboy.rom import EMBEDDED
from audit.exams.results import Attempt, Sitting
from audit.exams.run_record import read_record
from audit.record.folder import RunFolder
from audit.studies.benchmarks.tiers import pace, score, tier_result, way_to
from tests.runs import declare, execute
from tests.studies.small import TINY

EXAMS = {"attempts": 5, "shorten": 0}


def test_single_saves_its_results_and_a_declaration_that_run_takes(audit):
    rom = EMBEDDED / "practice-1.gb"
    command = "benchmark", "single", rom, "--tier", "bronze", "--max-steps", 48, *TINY
    results = audit(*command, "--json").json
    (run,) = results["runs"]
    assert (run["status"], run["actions"], run["claims"]["activity"]) == ("finished", 48, True)
    assert (run["discovered"], run["actions_to_tier"]) == (False, None)
    assert json.loads(Path(results["results"]).read_text())["runs"] == [run]
    assert "done by a frozen policy" in Path(results["path"], "results.md").read_text()
    again = audit("run", results["declaration"], "--json")
    assert (again.json["runs"][0]["path"], "already finished" in again.err) == (run["path"], True)
    assert "bronze discovered  done by a frozen policy" in audit(*command).out
    assert audit("verify", "runs").code == 0


def test_a_failed_run_stays_in_the_denominator_and_twins_are_pointed_out(audit):
    Path("b.yaml").write_text(
        "benchmark: {max_steps: 32, seeds: [1]}\n"
        "configs: {a: {}, b: {n_steps: 8}, wild: {vf_coef: 1e39}, far: {device: 'cuda:99'}}\n"
    )
    result = audit("benchmark", "run", "b.yaml", *TINY, "--json")
    assert (result.code, "a and b have the same settings" in result.err) == (1, True)
    assert [run["status"] for run in result.json["runs"]][1:] == ["finished", "failed", "missing"]
    counts = [(each["runs"], each["finished"]) for each in result.json["variants"]]
    assert counts == [(1, 1), (1, 1), (1, 0), (1, 0)]


def test_a_declaration_is_run_with_its_options_as_deviations(audit, tmp_path):
    declaration = declare(tmp_path, "script", budget={"actions": 5, "until": "bronze"}, exams=EXAMS)
    options = "--tier", "silver", "--max-steps", 900, "--json"
    (run,) = audit("benchmark", "run", declaration, *options).json["runs"]
    record = read_record(RunFolder(Path(run["path"])))
    assert [tuple(each.values()) for each in record.deviations] == [
        (5, "budget.actions", 900),
        ("bronze", "budget.until", "silver"),
    ]
    companion = next(skill for skill in record.skills if "companion" in skill.milestones)
    assert (run["actions_to_tier"], run["done_by_frozen_policy"]) == (companion.actions, False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["single", "--tier", "bronce"], "did you mean 'bronze'?"),
        (["single", "--max-steps", "0"], "--max-steps"),
        (["single", "missing.gb"], "cannot read missing.gb"),
        (["single", "--game", "pokemon-red"], "needs your own copy of its ROM"),
        (["single", "--name", "a/b"], "has the wrong form"),
        (["single", "--set", "agent.gama=1"], "did you mean 'gamma'?"),
        (["single", "--set", "agent={kind: random}"], "for the ppo agent"),
        (["single", "--set", "game=pokemon-red"], "use --game"),
        (["run", "missing.yaml"], "cannot read missing.yaml"),
        (["search", "--config", "missing.yaml"], "cannot read missing.yaml"),
        (["search", "--set", "budget={minutes: 1}"], "needs a budget of actions"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(audit, arguments, words):
    result = audit("benchmark", *arguments)
    assert (result.code, words in result.err, "hint:" in result.err) == (2, True, True)
    assert not Path("runs").exists()


@pytest.mark.parametrize("game", ["pokemon-red", "pokemon-blue"])
def test_the_tiers_of_red_and_blue(game):
    profile = shipped_profile(game)
    ends = {tier: way_to(profile, tier)[-1] for tier in profile.tiers}
    assert ends == {
        "bronze": "boulder_badge",
        "silver": "rainbow_badge",
        "gold": "earth_badge",
        "champion": "lance",
    }


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The way to bronze, discovered at 100, 200, 300 and 400 actions."""
    folder = tmp_path_factory.mktemp("found")
    record = read_record(execute(declare(folder, "script", exams=EXAMS)))
    skills = (replace(each, actions=100 * n) for n, each in enumerate(record.skills[:4], 1))
    return replace(record, skills=tuple(skills))


def examined(record, chain=None, chance=0, kind="final"):
    """Every skill is passed. `chain` is the last skill of a chain, and its passes of 10."""
    tasks = [("skill", skill.key, 10) for skill in record.skills]
    attempts = tuple(
        Attempt(task, key, player, number, 0, 0, 64, "", number < passes)
        for task, key, own in [*tasks, *([("chain", *chain)] if chain else [])]
        for player, passes in (("policy", own), ("chance", chance))
        for number in range(10)
    )
    sitting = Sitting(0, kind, kind, 1000, len(record.skills), None, {}, attempts)
    return replace(record, sittings=(sitting,))


def test_only_the_whole_way_in_the_final_sitting_counts_as_done(found):
    def done(**how):
        return tier_result(examined(found, **how), "bronze").done

    assert tier_result(found, "bronze").discovered_at == 400
    assert done(chain=("met_postie", 8))
    assert not done(chain=("met_postie", 7))
    assert not done(chain=("outside", 10))
    assert not done()
    assert not done(chain=("met_postie", 10), chance=9)
    assert not done(chain=("met_postie", 10), kind="further")


def test_the_score_depends_on_the_tier(found):
    done = examined(found, chain=("met_postie", 10))
    short = examined(replace(found, skills=found.skills[:3]))
    assert pace(found, "bronze", 1000, 250) == (150 + 50) / 4 / 1000
    assert score(short, "bronze", 1000) == pytest.approx((0.6 + 0.75) / 2)
    assert score(found, "bronze", 1000) == pytest.approx(1 + 0.75 / 2)
    assert score(done, "bronze", 1000) == pytest.approx(2 + (0.75 + 1) / 2)
    assert score(done, "silver", 1000) == pytest.approx((3 / 7 + 4 / 7) / 2)
