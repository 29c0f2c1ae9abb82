"""Maps that are learned from routes: made-up ones, and the recording of Red."""

import json
from itertools import pairwise

import pytest

from audit.envs.gameboy.profile import shipped_profile
from audit.envs.gameboy.reading import Mode, Reading
from audit.envs.gameboy.referee import Referee
from audit.envs.gameboy.route_map import DOWN, LEFT, RIGHT, UP, A, Ground, RouteMap, map_of
from audit.envs.gameboy.steps import BUTTONS
from tests.envs import samples
from tests.envs.test_referee import RECORDED

STEPS = {UP: (0, -1), DOWN: (0, 1), LEFT: (-1, 0), RIGHT: (1, 0)}


def at(x, y, area=0):
    return Reading(Mode.WALK, (area, x, y))


def walk(start, buttons):
    readings = [start]
    for button in buttons:
        (area, x, y), (dx, dy) = readings[-1].tile, STEPS[button]
        readings.append(at(x + dx, y + dy, area))
    return readings


@pytest.fixture
def hairpin():
    """Three tiles right, one down, and three back. The last step, down, is the goal."""
    buttons = [RIGHT] * 3 + [DOWN] + [LEFT] * 3 + [DOWN]
    return map_of(Ground(), walk(at(0, 0), buttons), buttons)


def test_a_shortcut_between_visited_tiles_is_guessed(hairpin):
    assert hairpin.advice(at(0, 0), hairpin.goal) == [DOWN]
    assert hairpin.advice(at(9, 9), hairpin.goal) == []


def test_a_wall_is_found_by_walking_into_it(hairpin):
    for x in range(3):
        hairpin.learn_route([at(x, 0)] * 4, [DOWN] * 3, won=False)
    hairpin.replan()
    assert [hairpin.advice(at(x, 0), 0) for x in range(4)] == [[RIGHT]] * 3 + [[DOWN]]
    assert hairpin.distances(0)[0, 0, 0] == 8


def test_waiting_for_a_passer_by_costs_the_way_nothing():
    readings = [at(0, 0)] * 30 + [at(1, 0), at(2, 0)]
    assert map_of(Ground(), readings, [RIGHT] * 31).distances(0)[0, 0, 0] == 2


def test_a_goal_that_a_dialogue_ends_in_belongs_to_the_press_that_opened_it():
    talking = at(1, 0)._replace(mode=Mode.TEXT)
    found = map_of(Ground(), [at(0, 0), at(1, 0), talking, talking, talking], [RIGHT, A, UP, A])
    assert (found.advice(at(0, 0), 0), found.advice(at(1, 0), 0)) == ([RIGHT], [A])


@pytest.mark.parametrize("midway", [at(0, 1), at(0, 9, 1)], ids=["coordinates first", "map first"])
def test_a_tile_that_shows_in_the_middle_of_a_warp_leads_nowhere(midway):
    """The way crosses (0, 1) of map 0 and (0, 9) of map 1, which the warp between them names."""
    before = [DOWN] * 9
    after = [DOWN] * 9
    readings = [*walk(at(0, 0), before), midway, midway, *walk(at(0, 1, 1), after)]
    found = map_of(Ground(), readings, [*before, DOWN, UP, UP, *after])
    assert found.distances(0)[0, 0, 1] == 8 + 1 + 9
    assert found.advice(at(0, 1), 0) == found.advice(at(0, 9, 1), 0) == [DOWN]
    assert {to for _, to in found.ground.edges[1, 0, 9]} == set()


def test_stairs_that_keep_the_coordinates_are_real():
    readings = [at(0, 0), at(1, 0), *walk(at(1, 0, 1), [DOWN] * 2)]
    found = map_of(Ground(), readings, [RIGHT, UP, DOWN, DOWN])
    assert [found.advice(each, 0) for each in readings[:-1]] == [[RIGHT], [UP], [DOWN], [DOWN]]


@pytest.fixture(scope="module")
def red():
    """The reading before each action of the recording and after its last, and the buttons."""
    ram = bytearray(0x10000)
    referee = Referee(shipped_profile("pokemon-red"), ram.__getitem__)
    readings, buttons = [referee.reading()], []
    for action in samples.recording():
        for address, value in action.get("ram", {}).items():
            ram[int(address, 16)] = value
        readings.append(referee.reading())
        buttons.append(BUTTONS.index(action["press"]))
    return readings, buttons


@pytest.mark.parametrize(("start", "end"), [*pairwise(sorted(set(RECORDED.values())))])
def test_in_red_the_advice_leads_to_every_goal_within_the_recorded_length(red, start, end):
    readings, buttons = red[0][start : end + 1], red[1][start:end]
    found = map_of(Ground(), readings, buttons)
    free = [each for each in readings[:-1] if each.mode is Mode.WALK]
    free = [each for each in free if each.tile != readings[0].tile]  # which may be in a warp
    advised = [each for each in free if found.advice(each, found.next_waypoint(each))]
    assert len(advised) >= 0.8 * len(free)
    for each in advised:
        assert found.distances(found.next_waypoint(each))[each.tile] <= len(buttons)
    ground = Ground.from_json(json.loads(json.dumps(found.ground.as_json())))
    loaded = RouteMap.from_json(ground, json.loads(json.dumps(found.as_json())))
    assert loaded.distances(loaded.goal) == found.distances(found.goal)
