"""Admission, shortening and sittings, on the real emulator."""

import random

import pytest

from audit.declare.declaration import ExamSettings
from audit.envs.gameboy.console import Console, Game
from audit.envs.gameboy.environment import GameBoyEnvironment
from audit.envs.gameboy.profile import load_profile
from audit.envs.gameboy.rom import load_rom
from audit.envs.gameboy.script import read_script
from audit.envs.gameboy.steps import decode
from audit.envs.routes import length
from audit.exams.admission import admit
from audit.exams.costs import cost
from audit.exams.examiner import Examiner
from audit.exams.rules import ExamInputs, current_version, rules_of
from audit.exams.run_record import read_record
from audit.policies.actors import Examinee
from tests.runs import ROUTE, declare, ending, execute

RULES = rules_of(current_version())
SETTINGS = ExamSettings(every=1, attempts=3, pass_mark=3, share=0.5, shorten=20_000)


@pytest.fixture(scope="module")
def game():
    profile = load_profile("practice")
    return Game(profile, load_rom(profile))


def skills_along(game, route, count, shortening=0):
    skills = []
    for key, taken in list(Console(game).follow(route).items())[:count]:
        earlier = [skill.key for skill in skills]
        skills.append(
            admit(
                GameBoyEnvironment(game),
                "",
                route[:taken],
                [key],
                earlier,
                skills,
                taken,
                shortening,
            )
        )
    return skills


@pytest.fixture(scope="module")
def skills(game):
    return skills_along(game, game.profile.timing.spell(read_script(ROUTE)), 4)


def test_a_route_that_does_not_end_at_the_milestone_is_not_admitted(game, skills):
    route = decode(f"{skills[1].start} {skills[1].recorded}")

    def admitted(moves):
        environment = GameBoyEnvironment(game)
        return admit(environment, "", moves, ["downstairs"], ["started"], skills[:1], 0, 0)

    assert admitted(route).source == "started"
    assert admitted(route[:-1]) is admitted(route + route[:1]) is None


def final_sitting(game, sees, skills, policy):
    inputs = ExamInputs(1, SETTINGS, game.profile, 0, False, "", 0, 0, {})
    exam = RULES.exam("final", "final", inputs)
    examiner = Examiner(game.profile, lambda: GameBoyEnvironment(game).episode(sees))
    attempts = examiner.hold(RULES, exam, skills, Examinee(policy))
    return attempts, {(g.kind, g.skill): g for g in RULES.grade(skills, exam, attempts)}


def test_thousands_of_random_actions_shorten_to_nearly_the_best(game, skills):
    generator = random.Random(2)
    route = tuple(generator.choices(game.profile.timing.steps[:8], k=3000))
    found = skills_along(game, route, 4, SETTINGS.shorten)
    assert max(length(skill.recorded) for skill in found) > 1000
    for skill, best in zip(found, skills, strict=True):
        assert length(skill.shortened) <= 2 * length(best.recorded)
        assert skill.key in Console(game).follow(decode(f"{skill.start} {skill.shortened}"))


def test_milestones_that_fall_together_make_one_skill(tmp_path):
    (tmp_path / "game.yaml").write_text(
        "extends: practice\nname: twins\ntiers: {}\nmilestones:\n"
        "- {key: started, label: Started, when: {started: 1}}\n"
        "- {key: bedroom, label: Bedroom, when: {map: 38}}\n"
        "- {key: house, label: House, when: {map: 37}, after: bedroom}\n"
    )
    first, second = read_record(execute(declare(tmp_path, "script", game="game.yaml"))).skills
    assert first.milestones == ("started", "bedroom")
    assert (second.source, second.prerequisite) == ("bedroom", "started")


def test_a_policy_that_sees_passes_where_its_controls_do_not(game, skills):
    """The policy walks the stored way by its position."""
    console, way = Console(game), {}
    for step in decode(f"{skills[2].start} {skills[2].recorded}"):
        if console.referee.ready():
            way[tuple(map(console.referee.value, ("map", "x", "y")))] = step.button
        console.play(step)
    begun = []

    def policy(seed):
        begun.append(seed)
        turn = iter(range(10**6))
        return lambda seen: way.get(tuple(seen["position"].tolist()), 7 * (next(turn) % 2))

    attempts, grades = final_sitting(game, ["position"], skills, policy)
    assert grades["skill", "started"].trivial
    assert grades["skill", "outside"].earned
    assert grades["skill", "outside"].passes["rote"] == 6
    assert grades["skill", "met_postie"].passes["rote"] < 6
    assert not grades["skill", "met_postie"].competent
    assert grades["chain", "outside"].earned
    assert len(set(begun)) == len(begun)
    assert {a.allowed for a in attempts if a.kind == "skill"} == {64}
    chain = 2 * sum(length(skill.shortened) for skill in skills[:3])
    assert {a.allowed for a in attempts if a.kind == "chain"} == {chain}
    idles = {a.idle for a in attempts}
    assert len(idles) > 20
    assert idles <= set(range(256))


def test_the_blind_control_is_shown_another_attempts_observations(game, skills):
    shown = {}

    def policy(seed):
        generator, seen = random.Random(seed), shown.setdefault(seed, [])
        return lambda observation: (
            seen.append(observation["pixels"].tobytes()) or generator.randrange(8)
        )

    final_sitting(game, ["pixels"], skills[:1], policy)
    seeing, blind = list(shown.values())[:6], list(shown.values())[6:]
    assert len({tuple(frames) for frames in seeing}) > 1
    for ours, theirs in zip(blind, seeing[1:] + seeing[:1], strict=True):
        assert ours == (theirs + theirs[-1:] * len(ours))[: len(ours)]


def test_sittings_keep_within_their_share_and_leave_training_alone(tmp_path):
    def run(name, share):
        exams = {"every": 100, "attempts": 1, "share": share, "shorten": 500}
        return execute(declare(tmp_path / name, "ppo", 1200, exams=exams))

    examined, left_alone = run("some", 0.3), run("none", 0)
    held = [each for each in read_record(examined).sittings if each.kind == "training"]
    assert 1 < len(held) < 11
    for count, sitting in enumerate(held, 1):
        spent = cost(each.attempts for each in held[:count])
        assert spent <= 0.3 * (spent + sitting.actions)
        assert sum(a.skill == "started" for a in sitting.attempts) == 3
    ours, theirs = ending(examined), ending(left_alone)
    assert [each["kind"] for each in theirs.pop("sittings")] == ["final"]
    final = ours.pop("sittings")[-1]
    assert ours == theirs
    assert sum(a["skill"] == "started" for a in final["attempts"]) == 5 * 2
    assert not {a["seed"] for a in final["attempts"]} & {a.seed for a in held[0].attempts}
