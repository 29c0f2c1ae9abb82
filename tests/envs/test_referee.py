"""The referee of Red and Blue, on a recording of Red's memory and on memory made up here."""

import random

import pytest

from audit.envs.gameboy.profile import read_profile, shipped_profile
from audit.envs.gameboy.referee import Referee
from audit.envs.gameboy.steps import BUTTONS
from tests.envs import samples

STARTED, MAP, BADGES, EVENTS, BAG = 0xD732, 0xD35E, 0xD356, 0xD747, 0xD31D

RECORDED = {
    "started": 152,
    "downstairs": 169,
    "outside": 183,
    "lab": 243,
    "followed_oak": 256,
    "starter": 373,
    "rival": 658,
    "route_1": 707,
    "viridian_city": 853,
    "viridian_mart": 884,
    "parcel": 910,
    "parcel_delivered": 1312,
    "pokedex": 1312,
    "route_2": 1548,
    "forest_south_gate": 1593,
    "viridian_forest": 1604,
    "forest_north_gate": 2079,
    "pewter_city": 2111,
    "pewter_gym": 2222,
    "brock": 2757,
    "boulder_badge": 2795,
}

# The rest of the game, as what happens in memory and the milestone that each change earns.
TO_CERULEAN = [
    ("map", 59, "mt_moon"),
    ("event", 1401, "mt_moon_fossils"),
    ("map", 3, "cerulean_city"),
]
ERRANDS = {
    "cerulean": [
        ("event", 152, "cerulean_rival"), ("event", 1360, "bill"), ("event", 1372, "ss_ticket"),
    ],
    "cascade": [("badge", 1, "cascade_badge")],
    "thunder": [
        ("map", 5, "vermilion_city"), ("map", 95, "ss_anne"), ("event", 1504, "cut"),
        ("badge", 2, "thunder_badge"),
    ],
    "rainbow": [
        ("map", 6, "celadon_city"), ("badge", 3, "rainbow_badge"), ("map", 199, "rocket_hideout"),
        ("item", 74, "lift_key"), ("event", 1703, "hideout_giovanni"), ("item", 72, "silph_scope"),
    ],
    "tower": [
        ("map", 82, "rock_tunnel"), ("map", 4, "lavender_town"), ("map", 142, "pokemon_tower"),
        ("event", 271, "marowak"), ("event", 1231, "mr_fuji"), ("event", 296, "poke_flute"),
    ],
    "marsh": [
        ("map", 10, "saffron_city"), ("map", 181, "silph_co"), ("item", 48, "card_key"),
        ("event", 1935, "silph_giovanni"), ("badge", 5, "marsh_badge"),
    ],
    "soul and volcano": [
        ("map", 7, "fuchsia_city"), ("badge", 4, "soul_badge"), ("map", 220, "safari_zone"),
        ("item", 64, "gold_teeth"), ("event", 2176, "surf"), ("event", 568, "strength"),
        ("map", 8, "cinnabar_island"), ("item", 43, "secret_key"), ("badge", 6, "volcano_badge"),
    ],
}  # fmt: skip
TO_THE_LEAGUE = [
    ("badge", 7, "earth_badge"), ("map", 34, "route_23"), ("map", 108, "victory_road"),
    ("map", 9, "indigo_plateau"),
]  # fmt: skip
LEAGUE = [
    ("event", 2273, "lorelei"), ("event", 2281, "bruno"), ("event", 2289, "agatha"),
    ("event", 2302, "lance"), ("event", 2305, "champion"), ("map", 118, "hall_of_fame"),
]  # fmt: skip


class Memory:
    """A Game Boy's address space with no Game Boy, and the referee who watches it."""

    def __init__(self, profile):
        self.profile, self.bytes = profile, bytearray(0x10000)
        self.referee = Referee(profile, self.bytes.__getitem__)

    def replay(self, actions):
        reached = {}
        for action in actions:
            for address, byte in action.get("ram", {}).items():
                self.bytes[int(address, 16)] = byte
            reached |= dict.fromkeys(self.referee.observe(), action["n"])
        return reached

    def change(self, what, number):
        if what == "map":
            self.bytes[MAP] = number
        elif what == "item":
            end = BAG + 1 + 2 * self.bytes[BAG]
            self.bytes[end : end + 3] = number, 1, 0xFF
            self.bytes[BAG] += 1
        else:
            self.bytes[(EVENTS if what == "event" else BADGES) + number // 8] |= 1 << number % 8
        return self.referee.observe()

    def earn(self, changes):
        for what, number, key in changes:
            assert self.change(what, number) == (key,)

    def tiers(self):
        return self.profile.tiers_reached(self.referee.latched)


@pytest.fixture(scope="module")
def actions():
    return samples.recording()


@pytest.fixture(params=["pokemon-red", "pokemon-blue"])
def memory(request):
    return Memory(shipped_profile(request.param))


def test_each_milestone_falls_at_its_recorded_action(memory, actions):
    assert memory.replay(actions) == RECORDED
    assert memory.referee.latched == tuple(RECORDED)
    assert memory.tiers() == ["bronze"]


def test_the_final_values_are_the_recorded_ones(memory, actions):
    memory.replay(actions)
    expected = {
        "map": 54,
        "x": 4,
        "y": 2,
        "party_size": 1,
        "party_species": (177,),
        "party_levels": (13,),
        "party_hp": (13,),
        "party_max_hp": (38,),
        "money": 4871,
        "items": (234,),
        "badges": 1,
        "battle": 0,
        "hall_of_fame_count": 0,
    }
    assert {name: memory.referee.value(name) for name in expected} == expected
    assert memory.referee.value("events").bit_count() == 13


def test_the_introduction_counts_for_nothing(memory, actions):
    memory.replay(actions[:151])
    assert memory.bytes[MAP] == 38
    assert (memory.referee.latched, memory.referee.cell()) == ((), (0,))


def test_a_party_member_exists_before_its_record_does(memory, actions):
    memory.replay(actions[:343])
    assert (memory.referee.value("party_size"), memory.referee.value("party_max_hp")) == (1, (0,))


def test_the_opening_is_the_recordings(memory, actions):
    opening = memory.profile.opening
    pressed = [BUTTONS[step.button] for step in opening.route] + [opening.then]
    assert pressed == [action["press"] for action in actions[: len(pressed)]]
    assert list(memory.replay(actions[: len(opening.route)])) == [opening.reaches]
    before = memory.referee.cell()
    memory.replay([actions[len(opening.route)]])
    assert memory.referee.cell() != before


@pytest.mark.parametrize("seed", range(6))
def test_badges_in_any_order_lead_to_the_hall_of_fame(memory, actions, seed):
    memory.replay(actions)
    memory.earn(TO_CERULEAN)
    for errand in random.Random(seed).sample(sorted(ERRANDS), len(ERRANDS)):
        memory.earn(ERRANDS[errand])
        assert ("silver" in memory.tiers()) == (memory.bytes[BADGES].bit_count() >= 4)
    assert "gold" not in memory.tiers()
    memory.earn(TO_THE_LEAGUE + LEAGUE)
    assert set(memory.referee.latched) == set(memory.profile.milestones)
    assert memory.tiers() == ["bronze", "silver", "gold", "champion"]


def test_a_failed_try_at_the_league_keeps_its_milestones(memory):
    memory.bytes[STARTED] = 1
    keys = list(memory.profile.milestones)
    memory.referee.restore(keys[: keys.index("lorelei")])
    memory.earn(LEAGUE[:2])
    memory.bytes[EVENTS : EVENTS + 320] = bytes(320)
    assert memory.referee.observe() == ()
    assert memory.referee.latched[-2:] == ("lorelei", "bruno")
    assert memory.change("event", 2273) == ()
    memory.earn(LEAGUE[2:])


def test_a_milestone_waits_for_those_before_it(memory):
    memory.bytes[STARTED] = 1
    assert memory.change("map", 118) == ("started",)
    assert memory.change("map", 0) == ()
    assert memory.change("map", 37) == ("downstairs",)


def test_what_lies_past_the_end_of_the_bag_is_not_in_it(memory):
    memory.bytes[BAG : BAG + 5] = 1, 70, 74, 74, 1
    assert memory.referee.value("items") == (70,)
    memory.bytes[BAG] = 0xFF
    assert len(memory.referee.value("items")) == 20


@pytest.mark.parametrize(
    ("field", "stored", "holds", "fails"),
    [
        ({"bytes": 2}, "0102", 258, 513),
        ({"bytes": 2, "encoding": "little"}, "0102", 513, 258),
        ({"bytes": 2, "encoding": "bcd"}, "1234", 1234, 0x1234),
        ({"encoding": "bcd"}, "42", 42, 0x42),
        ({"bit": 3}, "08", 1, 8),
        ({}, "05", {"at_least": 5, "at_most": 5}, {"at_least": 1, "at_most": 4}),
        ({}, "05", {"one_of": [4, 5]}, {"one_of": [4, 6]}),
        ({"kind": "flags", "bytes": 2}, "0180", {"has": [0, 15]}, {"has": [0, 8]}),
        ({"kind": "flags", "bytes": 2}, "0180", 2, {"at_least": 3}),
        ({"kind": "list", "capacity": 2, "stride": 2}, "030904", 7, {"has": [9]}),
    ],
)
def test_each_kind_of_field_and_test(tmp_path, field, stored, holds, fails):
    path, _ = samples.write_game(
        tmp_path,
        bytes(0x8000),
        memory={"it": {"at": 0xC000} | field},
        cell={"it": 1},
        milestones=[
            {"key": "holds", "label": "Holds", "when": {"it": holds}},
            {"key": "fails", "label": "Fails", "when": {"it": fails}},
        ],
        **dict.fromkeys(("ready", "lost", "tiers", "opening")),
    )
    memory = Memory(read_profile(path))
    memory.bytes[0xC000 : 0xC000 + len(stored) // 2] = bytes.fromhex(stored)
    assert memory.referee.observe() == ("holds",)
