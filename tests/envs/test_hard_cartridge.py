"""practice-hard has Red's difficulties, and shortening copes with them."""

import random

import pytest

from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.console import Console
from audit.envs.gameboy.reading import Mode
from audit.envs.gameboy.route_map import DIRECTIONS, START, A
from audit.envs.gameboy.shorten import shorten
from audit.envs.gameboy.steps import BUTTONS, idle
from audit.exams.reasons import DEFAULT_SHORTEN
from tests.envs import hard_player


@pytest.fixture(scope="module")
def console():
    return Console(choose_game("practice-hard", None))


@pytest.fixture(scope="module")
def game(console):
    """By milestone: the state before its skill, and a competent player's route from there."""
    skills = {}
    console.restore(console.power_on)
    for key in console.profile.milestones:
        skills[key] = console.snapshot(), hard_player.play(console, key)
    return skills


def press(console, buttons):
    for button in buttons:
        console.play(console.profile.timing.steps[button], draw=False)
    return console.referee.reading()


def test_the_image_is_frozen_and_has_reds_timing(console):
    assert console.profile.identity_sha256.startswith("245aa39b180bb95c2b3c042940c9618b")
    assert (console.profile.timing.hold, console.profile.timing.release) == (8, 16)


def test_the_opening_and_the_scenes_are_as_long_as_reds(console, game):
    lengths = {key: len(route) for key, (_, route) in game.items()}
    assert 130 <= lengths["started"] <= 170
    assert all(100 <= lengths[key] <= 300 for key in ("beat_rival", "delivered"))
    console.restore(console.power_on)
    assert "started" in console.follow(console.profile.opening.route)


def test_start_opens_a_menu_that_a_holds_open(console, game):
    console.restore(game["hilltop"][0])
    before = press(console, [0] * 4)
    trapped = press(console, [START, *[A, DIRECTIONS[0]] * 3])
    assert (before.mode, trapped.mode, trapped.tile) == (Mode.WALK, Mode.TEXT, before.tile)


def test_a_fixed_list_of_buttons_fails_under_other_luck(console, game):
    start, route = game["delivered"]
    wins = 0
    for frames in range(1, 250, 25):
        console.restore(start)
        wins += "delivered" in console.follow(idle(frames) + route)
    assert wins <= 5


def wander(console, goal, seed):
    """A route to the goal by a player who is competent now and then."""
    generator, route = random.Random(seed), []
    while goal not in console.referee.latched:
        is_lost = len(route) % 60 < 52 and console.referee.reading().mode is Mode.WALK
        button = BUTTONS.index(hard_player.next_button(console))
        route.append(
            console.profile.timing.steps[generator.choice(DIRECTIONS) if is_lost else button]
        )
        console.play(route[-1], draw=False)
        assert len(route) < 8000
    return tuple(route)


def test_a_wandering_route_through_wild_battles_shortens(console, game):
    goal, competent = "hilltop", 74
    start = game[goal][0]
    console.restore(start)
    route = wander(console, goal, 1)
    short, spent = shorten(console, start, route, [goal], DEFAULT_SHORTEN)
    assert len(short) <= min(3 * competent, 0.7 * len(route))
    assert spent <= DEFAULT_SHORTEN + len(route)
    console.restore(start)
    assert console.follow(short)[goal] == len(short)
