"""`audit replay`: the GIF shows what was played, and leaves the run sealed."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from audit.cli import invoke
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.steps import decode, idle
from audit.envs.routes import length
from audit.exams import run_record as records
from audit.record.folder import one_run
from audit.report.clips import Scene, attempt_scene
from audit.report.gif import MAX_FRAMES, SCALE, SCREEN, shoot
from tests.envs import samples

SHORT_EXAMS = ("exams.attempts=2", "exams.pass=1", "exams.shorten=200")


def make_run(runs, template, *overrides):
    options = [part for override in overrides for part in ("--set", override)]
    declaration = samples.ROUTE_FILE.parents[1] / template
    assert invoke(["run", str(declaration), "--runs", str(runs), *options]) == 0
    return one_run(runs)


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """A run that dawdles in the bedroom, so that its second skill can be shortened."""
    folder = tmp_path_factory.mktemp("script")
    buttons = samples.ROUTE_FILE.read_text().split()
    (folder / "route.txt").write_text("\n".join(buttons[:20] + ["noop"] * 16 + buttons[20:40]))
    settings = f"agent.file={folder / 'route.txt'}", "exams.shorten=1000"
    return make_run(folder / "runs", "practice-script", *settings)


@pytest.fixture(scope="module")
def examined(tmp_path_factory):
    runs = tmp_path_factory.mktemp("random")
    return make_run(runs, "practice-random", "budget.actions=200", *SHORT_EXAMS)


def screen_in(gif, frame=-1):
    with Image.open(gif) as image:
        image.seek(frame % image.n_frames)
        return np.asarray(image.convert("RGB"))[: SCREEN[1] : SCALE, ::SCALE]


def screen_after(route, game=None):
    console = Console(game or samples.practice())
    console.follow(route)
    return console.emulator.screen[:, :, :3].copy()


def test_by_default_it_shows_the_whole_way_to_the_last_milestone(audit, scripted):
    skill = records.read_record(scripted).skills[-1]
    route = decode(f"{skill.start} {skill.recorded}")
    result = audit("replay", scripted.path)
    gif = scripted.unsealed / f"{skill.key}.gif"
    assert (result.code, result.out) == (0, f"{gif}\n")
    with Image.open(gif) as image:
        assert image.n_frames == len(route) + 1
    for action in (10, 25, len(route)):
        assert np.array_equal(screen_in(gif, action), screen_after(route[:action]))
    assert audit("verify", scripted.path).code == 0


@pytest.mark.parametrize("kind", ["recorded", "shortened"])
def test_a_skill_alone_starts_at_its_source(audit, scripted, tmp_path, kind):
    skill = records.read_record(scripted).skills[1]
    assert length(skill.shortened) < length(skill.recorded)
    options = "--milestone", skill.key.upper(), "--route", kind, "--out", tmp_path, "--json"
    shown = audit("replay", scripted.path, *options).json
    assert Path(shown["path"]) == tmp_path / f"{skill.key}-{kind}.gif"
    assert (shown["actions"], shown["reached"]) == (length(getattr(skill, kind)), True)
    assert np.array_equal(screen_in(shown["path"], 0), screen_after(decode(skill.start)))


@pytest.mark.parametrize("player", ["policy", "chance", "rote", "blind"])
def test_any_attempt_can_be_shown(audit, examined, tmp_path, player):
    record, gif = records.read_record(examined), tmp_path / "new" / "attempt.gif"
    attempt = [each for each in record.final.attempts if each.player == player][-1]
    options = "--attempt", attempt.number, "--player", player, "--out", gif, "--json"
    assert audit("replay", examined.path, *options).json["reached"] == attempt.passed
    start = decode(record.task_of(attempt).start) + idle(attempt.idle)
    assert np.array_equal(screen_in(gif), screen_after(start + decode(attempt.steps)))


def test_an_attempt_at_a_chain_starts_at_power_on(scripted, examined):
    record, final = records.read_record(scripted), records.read_record(examined).final
    attempt = replace(final.attempts[0], kind="chain", skill="downstairs")
    sitting = replace(final, skills=len(record.skills), attempts=(*final.attempts, attempt))
    scene = attempt_scene(replace(record, sittings=(sitting,)), 0, chain=True)
    assert scene.lead_in == idle(attempt.idle)
    assert scene.goals == {"started", "downstairs"}


def test_a_long_route_has_few_frames_and_its_true_end():
    game = samples.practice()
    route = samples.winning_route()[:30] + game.profile.timing.spell("LLURRD" * 700)
    film = shoot(game, Scene("long", "long", (), route, frozenset({"started"}), True), 40)
    assert film.frames <= 40 < MAX_FRAMES
    assert len(film.gif) < 400_000
    assert np.array_equal(screen_in(io.BytesIO(film.gif)), screen_after(route))


def test_colours_are_kept(tmp_path):
    game = samples.own_game(tmp_path, samples.practice().rom, emulator={"cgb": True})
    route = (*idle(300), *game.profile.timing.spell("S..."))
    film = shoot(game, Scene("colour", "colour", route, (), frozenset(), True))
    screen = screen_after(route, game)
    assert (screen[:, :, 0] != screen[:, :, 1]).any()
    assert np.array_equal(screen_in(io.BytesIO(film.gif)), screen)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--milestone", "startd"), "did you mean 'started'?"),
        (("--milestone", "badge"), "did not discover 'badge'"),
        (("--attempt", 4), "give 0 to 3"),
        (("--sitting", 9), "no sitting 9"),
        (("--player", "human"), "choose from: policy, chance, rote, blind"),
        (("--chain",), "examined no chain"),
        (("--attempt", 0, "--route", "shortened"), "leave out --route"),
        (("--out", "notes.txt"), "end it with .gif"),
        (("--rom", samples.ROUTE_FILE), "no Game Boy header"),
    ],
)
def test_a_refusal_says_what_there_is(audit, examined, options, said):
    result = audit("replay", examined.path, *options)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


def test_a_script_has_no_attempts(audit, scripted):
    assert "sat no exam" in audit("replay", scripted.path, "--attempt", 0).err


def test_a_run_with_no_discovery_has_nothing_to_show(audit, tmp_path):
    run = make_run(tmp_path, "practice-script", "budget.actions=2")
    assert "discovered no milestone" in audit("replay", run.path).err


def test_the_sealed_part_of_a_run_is_not_written_to(audit, scripted):
    result = audit("replay", scripted.path, "--out", scripted.path / "a.gif")
    assert result.code == 2
    assert not (scripted.path / "a.gif").exists()


@pytest.mark.parametrize(
    ("pyboy", "code", "said"), [(None, 1, "does not end"), ("2.4.0", 0, "2.4")]
)
def test_a_play_that_ends_otherwise_is_pointed_out(audit, scripted, monkeypatch, pyboy, code, said):
    record = records.read_record(scripted)
    settings = record.binding["emulator"] | ({"pyboy": pyboy} if pyboy else {})
    skills = (replace(record.skills[0], recorded="2+2:..."),)
    other = replace(record, skills=skills, binding={"emulator": settings})
    monkeypatch.setattr(records, "read_record", lambda folder: other)
    result = audit("replay", scripted.path)
    assert result.code == code
    assert said in result.err
